#pragma once

#include "cli/options.hpp"

namespace vktune::cli {

/// Throws InputError if --out names a database, or a file that the command line has as an input.
void check_out(const Options& options);

}  // namespace vktune::cli
