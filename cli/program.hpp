#pragma once

// How the command and the benchmarks end.

namespace vktune::cli {

constexpr int kFailed = 1;
constexpr int kBadUsage = 2;

/// The exit status of `run`. An exception, or output that cannot be written, becomes a message that begins with `name`.
int run_program(const char* name, int (*run)(int, char**), int argc, char** argv) noexcept;

}  // namespace vktune::cli
