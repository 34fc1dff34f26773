#pragma once

#include "cli/options.hpp"

namespace vktune::cli {

// Each prints its results on stdout and returns the exit status.
int run_tune(const Options& options);
int run_bench(const Options& options);
int run_warm(const Options& options);
int run_check(const Options& options);
int run_devices(const Options& options);
int run_explain(const Options& options);
int run_emit(const Options& options);
int run_peak(const Options& options);
int run_report(const Options& options);
int run_compare(const Options& options);
int run_db_list(const Options& options);
int run_db_export(const Options& options);
int run_db_merge(const Options& options);
int run_db_check(const Options& options);
int run_db_prune(const Options& options);

}  // namespace vktune::cli
