#pragma once

#include <stdexcept>

namespace vktune {

/// The base of every exception that vktune throws.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// An argument or a file is wrong. Nothing was changed.
class InputError : public Error {
 public:
  using Error::Error;
};

/// A kernel met a position that is out of range. It comes from a download of the results or from a wait, and the
/// device stays usable.
class IndexError : public Error {
 public:
  using Error::Error;
};

/// The device cannot hold an allocation. It stays usable.
class OutOfMemoryError : public Error {
 public:
  using Error::Error;
};

/// The driver gave up on the device. Its buffers are gone; open a new `Device`.
class DeviceLostError : public Error {
 public:
  using Error::Error;
};

}  // namespace vktune
