#include <CLI/CLI.hpp>
#include <map>

#include "cli/commands.hpp"
#include "cli/flags.hpp"
#include "cli/options.hpp"

namespace vktune::cli {
namespace {

constexpr const char* kExamples = R"(Examples:
  vktune --device 0                         Learn what is fast on this GPU, in two minutes
  vktune --budget 10m --dtype f16,bf16      Learn more, for half precision alone
  vktune --workload resnet50 --budget 5m    Find the best config for each problem of a model
  vktune --problem gemm:m=512,n=768,k=768   The same for one problem
  vktune explain --problem gemm:m=500,n=768,k=768
                                            See which config would run, and why
  vktune report --out report.html           See all results
  vktune db export --out my-gpu.json        Share them
)";

/// A footer would be reflowed.
struct WithExamples : CLI::Formatter {
  std::string make_help(const CLI::App* app, std::string name, CLI::AppFormatMode mode) const override {
    return CLI::Formatter::make_help(app, std::move(name), mode) + '\n' + kExamples;
  }
};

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
  add_list_flag(command, "--only", "LIST", options.only, "Search only these templates, such as gemm/tiled")
      ->delimiter(',');
  add_list_flag(command, "--fix", "LIST", options.fixed, "Search only configs with these values, such as BK=16,PAD=1");
  const std::map<std::string, Strategy> strategies = {
      {"guided", Strategy::guided}, {"random", Strategy::random}, {"exhaustive", Strategy::exhaustive}};
  command
      .add_option_function<std::string>(
          "--search", [&options, strategies](const std::string& name) { options.strategy = strategies.at(name); },
          "How to choose the configs to measure (default guided)")
      ->transform(CLI::IsMember(strategies, CLI::ignore_case));
  command.add_option("--shard", options.shard, "Tune only this share of the problems, such as 3/8")->type_name("I/N");
  command.add_option("--candidates", options.candidates, "Stop a problem's search once it has so many")
      ->type_name("N")
      ->check(CLI::Range(1, 1'000'000'000).description(""));
  command.add_flag("--verbose", options.is_verbose, "Print whole problems and configs");
  command.add_flag("--json", options.json, "Print JSON");
}

using Command = int (*)(const Options&);

/// Returns each with its function.
std::map<CLI::App*, Command> add_database_commands(CLI::App& app, Options& options) {
  CLI::App& db = *app.add_subcommand("db", "List, export, merge, check or prune databases");
  db.require_subcommand(1);
  add_source_flags(db, options);
  CLI::App& list = *db.add_subcommand("list", "The devices of the database and of the shipped ones, or of these files");
  CLI::App& write = *db.add_subcommand("export", "Write the winners as JSON");
  CLI::App& merge = *db.add_subcommand("merge", "Add databases and exports to the database");
  CLI::App& check =
      *db.add_subcommand("check", "Check the database, or these files, for damage and against the manifests");
  CLI::App& prune = *db.add_subcommand("prune", "Remove what can no longer be used");
  for (CLI::App* command : {&list, &write, &merge, &check, &prune}) add_source_flags(*command, options);
  for (CLI::App* command : {&list, &merge, &check})
    command->add_option("FILE", options.files, "Databases or exports, or results of vktune.versus")
        ->required(command == &merge)
        ->type_name("");
  list.add_flag("--winners", options.lists_winners, "List each winner");
  list.add_flag("--json", options.json, "Print JSON");
  write.add_option("--out", options.out, "The file to write (default: stdout)")->type_name("FILE");
  write.add_option("--gpu", options.gpu, "Only the devices with this in their name or driver")->type_name("TEXT");
  prune.add_flag("--old-drivers", options.pruning.old_drivers, "Also what a GPU's later driver has tuned again");
  prune.add_flag("--measurements", options.pruning.measurements, "Also all measurements; the winners stay");
  prune.add_flag("--dry-run", options.pruning.is_dry_run, "Only count");
  return {{&list, run_db_list},
          {&write, run_db_export},
          {&merge, run_db_merge},
          {&check, run_db_check},
          {&prune, run_db_prune}};
}

std::map<CLI::App*, Command> add_result_commands(CLI::App& app, Options& options) {
  CLI::App& peak = *app.add_subcommand("peak", "Measure and store what the device can do through Vulkan");
  add_device_flag(peak, options);
  add_database_flag(peak, options);
  CLI::App& report = *app.add_subcommand("report", "Write a report on the database");
  add_source_flags(report, options);
  report.add_option("--out", options.out, "The file to write (default: stdout)")->type_name("FILE");
  report.add_option("--format", options.format, "Default: that of the file's extension, or html; md on stdout")
      ->transform(CLI::IsMember({"html", "md", "csv", "json"}, CLI::ignore_case));
  CLI::App& compare = *app.add_subcommand("compare", "Show what is slower in B than in A, and fail if anything is");
  compare.add_option("FILE", options.files, "A and B: databases, exports, or the JSON of benchmark runs")
      ->expected(2)
      ->required()
      ->type_name("");
  compare.add_option("--threshold", options.threshold, "The least change that counts (default 5%)")
      ->type_name("PERCENT");
  compare.add_flag("--strict", options.is_strict, "Also fail if B lacks a result that A has");
  for (CLI::App* command : {&report, &compare})
    command->add_option("--gpu", options.gpu, "Only the devices with this in their name or driver")->type_name("TEXT");
  for (CLI::App* command : {&peak, &compare}) command->add_flag("--json", options.json, "Print JSON");
  return {{&peak, run_peak}, {&report, run_report}, {&compare, run_compare}};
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
  CLI::App& tune = *app.add_subcommand("tune", "Find the fastest configs and store them");
  add_tune_flags(tune, options);

  CLI::App& bench = *app.add_subcommand("bench", "Verify and time what dispatch picks; stores nothing");
  add_selection_flags(bench, options);
  add_time_flags(bench, options, "The time for timing, over all problems (default 0.3s each)");
  add_config_flag(bench, options);
  CLI::App& warm = *app.add_subcommand("warm", "Compile and prove ahead of time, so that a program starts at once");
  add_selection_flags(warm, options);
  CLI::App& devices = *app.add_subcommand("devices", "List the Vulkan devices and what they offer");
  CLI::App& explain = *app.add_subcommand("explain", "Say which config dispatch picks, and why");
  add_selection_flags(explain, options);
  explain.add_flag("--statistics", options.shows_statistics,
                   "Compile the pick, and show the driver's registers and spills");
  CLI::App& check = *app.add_subcommand("check", "Test the device and its driver, and say what is wrong or slow");
  add_device_flag(check, options);
  add_database_flag(check, options);
  add_list_flag(check, "--only", "LIST", options.only, "Test only these, such as gemm/tiled,exp,barriers")
      ->delimiter(',');
  for (CLI::App* command : {&bench, &check, &devices, &explain})
    command->add_flag("--json", options.json, "Print JSON");

  CLI::App& emit = *app.add_subcommand("emit", "Write a config's GLSL, SPIR-V or MSL");
  add_selection_flags(emit, options);
  add_config_flag(emit, options);
  emit.add_option("--format", options.format, "The language (default glsl)")
      ->transform(CLI::IsMember({"glsl", "spirv", "msl"}, CLI::ignore_case));
  emit.add_option("--pass", options.pass, "Which of the plan's passes, from 1 (default: the template's own shader)")
      ->type_name("N");
  emit.add_option("--out", options.out, "The file to write (default: stdout)")->type_name("FILE");

  std::map<CLI::App*, Command> commands = add_result_commands(app, options);
  commands.merge(add_database_commands(app, options));
  commands.insert({{&bench, run_bench},
                   {&warm, run_warm},
                   {&check, run_check},
                   {&devices, run_devices},
                   {&explain, run_explain},
                   {&emit, run_emit}});
  // Last, or every command would inherit it.
  for (CLI::App* command : {&app, &tune}) command->formatter(std::make_shared<WithExamples>());
  if (const std::optional<int> status = parse_flags(app, argc, argv)) return *status;
  for (const auto& [command, function] : commands) {
    if (command->parsed()) return function(options);
  }
  return run_tune(options);
}

}  // namespace
}  // namespace vktune::cli

int main(int argc, char** argv) {
  return vktune::cli::run_program("vktune", vktune::cli::run, argc, argv);
}
