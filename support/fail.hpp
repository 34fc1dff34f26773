#pragma once

#include <fmt/format.h>

#include <cstdio>
#include <string_view>
#include <utility>

#include "vktune/error.hpp"

namespace vktune {

template <typename Exception = Error, typename... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) {
  throw Exception(fmt::format(format, std::forward<Args>(args)...));
}

/// Runs `action`, and puts `place()` in front of the message of an InputError from it. Only an error makes the label.
template <typename Place, typename Action>
decltype(auto) with_lazy_context(const Place& place, const Action& action) {
  try {
    return action();
  } catch (const InputError& error) {
    fail<InputError>("{}: {}", place(), error.what());
  }
}

template <typename Action>
decltype(auto) with_context(std::string_view place, const Action& action) {
  return with_lazy_context([place] { return place; }, action);
}

/// To stderr. Unlike fmt::print, it does not throw where that is closed or on a full disk.
template <typename... Args>
void tell(fmt::format_string<Args...> format, Args&&... args) {
  std::fflush(stdout);  // or, in a log of both, this would cut into a line that is still buffered
  std::fputs(fmt::format(format, std::forward<Args>(args)...).c_str(), stderr);
}

inline void warn(std::string_view message) {
  tell("vktune: warning: {}\n", message);
}

}  // namespace vktune
