#include <cstdio>

#include "cli/options.hpp"
#include "support/fail.hpp"

namespace vktune::cli {

int run_program(const char* name, int (*run)(int, char**), int argc, char** argv) noexcept {
  try {
    const int status = run(argc, argv);
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) fail("cannot write to stdout");
    return status;
  } catch (const std::exception& error) {
    std::fflush(stdout);
    std::fprintf(stderr, "%s: error: %s\n", name, error.what());
    return dynamic_cast<const InputError*>(&error) != nullptr ? kBadUsage : kFailed;
  }
}

}  // namespace vktune::cli
