#include <CLI/CLI.hpp>
#include <cstdio>
#include <map>

#include "cli/commands.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace vktune::cli {
namespace {

constexpr int kFailed = 1;
constexpr int kBadUsage = 2;

void add_selection_flags(CLI::App& command, Options& options) {
  command.add_option("--device", options.device, "The device's number in `vktune devices` (default 0)")->type_name("N");
  command
      .add_option("--workload", options.workloads,
                  "A workload file, or one of: " + join(builtin_workload_names(), ", "))
      ->type_name("FILE|NAME")
      ->allow_extra_args(false);
  command.add_option("--problem", options.problems, "One problem, such as gemm:m=64,n=64,k=64")
      ->type_name("SPEC")
      ->allow_extra_args(false);
  command.add_option("--op", options.ops, "Only the problems of these ops, such as gemm,reduce")
      ->type_name("LIST")
      ->delimiter(',')
      ->allow_extra_args(false);
  command.add_option("--dtype", options.dtypes, "Such as f32,f16,bf16 (default f32; with no workload, f32,f16)")
      ->type_name("LIST");
  command
      .add_option_function<std::string>(
          "--db", [&options](const std::string& path) { options.database = path; },
          "The database (default $VKTUNE_DB, or vktune/tuned.db in the XDG data folder)")
      ->type_name("PATH");
}

void add_time_flags(CLI::App& command, Options& options, const char* budget_help) {
  command.add_option("--budget", options.budget, budget_help)->type_name("TIME");
  command
      .add_option("--time-limit", options.time_limit,
                  "When a config counts as hung (default 10s, more for large problems)")
      ->type_name("TIME");
}

void add_tune_flags(CLI::App& command, Options& options) {
  add_selection_flags(command, options);
  add_time_flags(command, options, "How long to tune, such as 30s or 1h (default 2m)");
  command.add_option("--only", options.only, "Search only these templates, such as gemm/tiled")
      ->type_name("LIST")
      ->delimiter(',')
      ->allow_extra_args(false);
}

void add_config_flag(CLI::App& command, Options& options) {
  command
      .add_option("--config", options.config, "This config, not the one that dispatch picks, such as gemm/tiled:BM=32")
      ->type_name("CONFIG");
}

int run(int argc, char** argv) {
  Options options;
  CLI::App app("Tunes Vulkan kernels for your GPU. With no command, it runs `tune`.", "vktune");
  app.set_version_flag("--version", "vktune " VKTUNE_VERSION);
  app.require_subcommand(0, 1);
  add_tune_flags(app, options);
  add_tune_flags(*app.add_subcommand("tune", "Find the fastest configs and store them"), options);

  CLI::App& bench = *app.add_subcommand("bench", "Verify and time what dispatch picks; stores nothing");
  add_selection_flags(bench, options);
  add_time_flags(bench, options, "The time for timing, over all problems (default 0.3s each)");
  add_config_flag(bench, options);
  CLI::App& devices = *app.add_subcommand("devices", "List the Vulkan devices and what they offer");
  CLI::App& explain = *app.add_subcommand("explain", "Say which config dispatch picks, and why");
  add_selection_flags(explain, options);
  for (CLI::App* command : {&bench, &devices, &explain}) command->add_flag("--json", options.json, "Print JSON");

  CLI::App& emit = *app.add_subcommand("emit", "Write a config's GLSL, SPIR-V or MSL");
  add_selection_flags(emit, options);
  add_config_flag(emit, options);
  emit.add_option("--format", options.format, "The language (default glsl)")
      ->transform(CLI::IsMember({"glsl", "spirv", "msl"}, CLI::ignore_case));
  emit.add_option("--pass", options.pass, "Which of the plan's passes, from 1 (default: the template's own shader)")
      ->type_name("N");
  emit.add_option("--out", options.out, "The file to write (default: stdout)")->type_name("FILE");

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kBadUsage;
  }
  if (bench.parsed()) return run_bench(options);
  if (devices.parsed()) return run_devices(options);
  if (explain.parsed()) return run_explain(options);
  if (emit.parsed()) return run_emit(options);
  return run_tune(options);
}

}  // namespace
}  // namespace vktune::cli

int main(int argc, char** argv) {
  try {
    const int status = vktune::cli::run(argc, argv);
    if (std::fflush(stdout) != 0) vktune::fail("cannot write to stdout");
    return status;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "vktune: error: %s\n", error.what());
    return dynamic_cast<const vktune::InputError*>(&error) != nullptr ? vktune::cli::kBadUsage : vktune::cli::kFailed;
  }
}
