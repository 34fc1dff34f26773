#include "cli/flags.hpp"

#include "support/text.hpp"

namespace vktune::cli {

CLI::Option* add_list_flag(CLI::App& command, const char* name, const char* type, std::vector<std::string>& values,
                           const std::string& help) {
  return command.add_option(name, values, help)->type_name(type)->allow_extra_args(false);
}

void add_database_flag(CLI::App& command, Options& options) {
  command
      .add_option_function<std::string>(
          "--db", [&options](const std::string& path) { options.database = path; },
          "The database (default $VKTUNE_DB, or vktune/tuned.db in the XDG data folder)")
      ->type_name("PATH");
}

void add_source_flags(CLI::App& command, Options& options) {
  add_database_flag(command, options);
  add_list_flag(command, "--template", "FILE", options.templates, "The manifest of a kernel of your own");
}

void add_device_flag(CLI::App& command, Options& options) {
  command
      .add_option("--device", options.device,
                  "The device's number in `vktune devices` (default 0); for `tune`, `warm` and `peak` also all")
      ->type_name("N");
}

void add_selection_flags(CLI::App& command, Options& options) {
  add_device_flag(command, options);
  add_list_flag(command, "--workload", "FILE|NAME", options.workloads,
                "A workload file, or one of: " + join(builtin_workload_names(), ", "));
  add_list_flag(command, "--problem", "SPEC", options.problems, "One problem, such as gemm:m=64,n=64,k=64");
  add_list_flag(command, "--op", "LIST", options.ops, "Only the problems of these ops, such as gemm,reduce")
      ->delimiter(',');
  command.add_option("--dtype", options.dtypes, "Such as f32,f16,bf16 (default f32; with no workload, all)")
      ->type_name("LIST");
  add_source_flags(command, options);
}

std::optional<int> parse_flags(CLI::App& app, int argc, char** argv) {
  try {
    app.parse(argc, argv);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kBadUsage;
  }
}

}  // namespace vktune::cli
