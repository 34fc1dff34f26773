#pragma once

// The flags that several commands and the benchmarks share.

#include <CLI/CLI.hpp>

#include "cli/options.hpp"

namespace vktune::cli {

/// A flag that takes one value, and may be given again. `type` names the value in the help.
CLI::Option* add_list_flag(CLI::App& command, const char* name, const char* type, std::vector<std::string>& values,
                           const std::string& help);

void add_database_flag(CLI::App& command, Options& options);
void add_device_flag(CLI::App& command, Options& options);

/// --db and --template.
void add_source_flags(CLI::App& command, Options& options);

/// Those, --device, and the flags that choose problems.
void add_selection_flags(CLI::App& command, Options& options);

/// The exit status, if the program ends here: after --help, or with a message on bad usage.
std::optional<int> parse_flags(CLI::App& app, int argc, char** argv);

}  // namespace vktune::cli
