#pragma once

// Paths and facts about the process. This file and process.hpp hold all that depends on the operating system.

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <system_error>
#include <utility>

namespace vktune {

/// A variable's value, unless it is unset or empty.
std::optional<std::string> environment(const char* name);

/// Whether a variable is set to anything but 0.
bool environment_flag(const char* name);

/// vktune's folders in the user's XDG data and cache folders. A user with no home has none.
std::optional<std::filesystem::path> data_folder();
std::optional<std::filesystem::path> cache_folder();

/// An installed file or folder, found relative to the library so that an installation can move.
std::filesystem::path installed_path(const char* name);

/// Why this process may not make files in a folder, if it may not.
std::error_code find_write_error(const std::filesystem::path& folder);

/// Whether a file, or the folder in which it would be made, is on a file system that is known to be this machine's own.
bool is_on_local_disk(const std::filesystem::path& file);

/// Whether the limit on this process's address space leaves room for so many bytes.
bool has_address_space(std::size_t bytes);

bool is_main_thread();

/// Makes `exit` call it first, even before the handlers and destructors that are registered later. There is room for
/// one.
void before_exit_handlers(void (*action)());

/// Makes `exit` flush the C streams and end the process, without that or the handlers that have been registered so far.
void skip_exit_handlers();

/// The cores that this process may run on.
unsigned core_count();

/// The width of the terminal on stderr, if it is one.
std::optional<int> terminal_columns();

/// Turns the first SIGINT or SIGTERM into a flag. A second one ends the process.
void catch_interrupts();
bool interrupted();

/// Owns a file descriptor, or none.
class Descriptor {
 public:
  Descriptor() = default;
  Descriptor(Descriptor&& other) noexcept : number_(other.release()) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  /// Throws Error.
  static Descriptor copy_of(int number);

  int get() const { return number_; }
  int release() { return std::exchange(number_, -1); }

 private:
  int number_ = -1;
};

/// A new folder that only this user can enter. It goes with all that it holds.
class TemporaryFolder {
 public:
  /// Throws Error.
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(const std::string& name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};

/// Remembers the process that made it, cheaply enough to ask on every call.
class ForkGuard {
 public:
  ForkGuard();
  bool forked() const;

 private:
  unsigned generation_;
};

/// Takes ownership, but leaks the object in a forked child, where its destructor must not reach the driver.
template <typename Object>
std::shared_ptr<Object> share_until_fork(Object* object) {
  return {object, [guard = ForkGuard()](Object* owned) {
            if (!guard.forked()) delete owned;
          }};
}

}  // namespace vktune
