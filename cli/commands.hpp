#pragma once

#include "cli/options.hpp"

namespace vktune::cli {

// Each prints its results on stdout and returns the exit status.
int run_tune(const Options& options);
int run_bench(const Options& options);
int run_devices(const Options& options);
int run_explain(const Options& options);
int run_emit(const Options& options);

}  // namespace vktune::cli
