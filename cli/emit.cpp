#include <algorithm>

#include "cli/commands.hpp"
#include "cli/picker.hpp"
#include "generator/shader_compiler.hpp"
#include "support/fail.hpp"
#include "support/files.hpp"

namespace vktune::cli {
namespace {

/// A shader depends on its problem's dtype and layout. With only --config, the first built-in problem that fits serves.
SearchSpace find_space(const Options& options, const Team& target, const TemplateLibrary& library,
                       const std::optional<Config>& config) {
  const std::vector<WorkloadEntry> entries = entries_of(target);
  const auto space_of = [&](const WorkloadEntry& entry) {
    return SearchSpace(library, target.device, entry.problem->dense_call());
  };
  if (config && options.problems.empty() && options.workloads.empty()) {
    const auto fitting =
        std::ranges::find_if(entries, [&](const WorkloadEntry& entry) { return !space_of(entry).objection(*config); });
    if (fitting != entries.end()) return space_of(*fitting);
    // Then one that at least suits the template, so that the error is about the config.
    const auto suiting = std::ranges::find_if(entries, [&](const WorkloadEntry& entry) {
      return std::ranges::count(space_of(entry).templates(), config->kernel) > 0;
    });
    return space_of(suiting == entries.end() ? entries.front() : *suiting);
  }
  if (entries.size() != 1) {
    fail<InputError>(
        "emit writes one shader, so give it one --problem in one dtype, or a --config; this selects {} problems",
        entries.size());
  }
  return space_of(entries.front());
}

std::size_t pick_pass(const Options& options, const Config& config, const Plan& plan) {
  const std::vector<Dispatch>& passes = plan.dispatches;
  if (options.pass) {
    if (*options.pass < 1 || *options.pass > std::ssize(passes)) {
      fail<InputError>("--pass is {}, but the plan's passes are 1 to {}", *options.pass, passes.size());
    }
    return static_cast<std::size_t>(*options.pass - 1);
  }
  const auto own = std::ranges::find(passes, config.kernel->name + ".comp",
                                     [](const Dispatch& pass) { return pass.shader.source->path(); });
  return own == passes.end() ? 0 : static_cast<std::size_t>(own - passes.begin());
}

std::string translate(const ShaderVariant& shader, const std::string& format) {
  const auto [glsl, spirv, interface] = compile_shader(shader);
  if (format.empty() || format == "glsl") return glsl;
  return format == "msl" ? translate_to_msl(spirv) : std::string(as_bytes(spirv));
}

}  // namespace

int run_emit(const Options& options) {
  const TemplateLibrary library = load_library(options);
  check_out(options);
  std::optional<Config> config;
  if (options.config) config = with_context("--config", [&] { return library.parse_config(*options.config); });
  const Team target = resolve_target(options, library);
  const SearchSpace space = find_space(options, target, library, config);
  if (!config) {
    const Picker picker(options, target, library);
    config = picker.settle(space, picker.choose(space)).choice.config;
  }
  space.require_legal(*config);

  const Plan plan = space.plan(*config);
  const std::size_t pass = pick_pass(options, *config, plan);
  const ShaderVariant& shader = plan.dispatches.at(pass).shader;
  const std::string bytes = translate(shader, options.format);
  tell("vktune: {} for {}: pass {} of {}, {}\n", config->text(), space.call().problem->key(), pass + 1,
       plan.dispatches.size(), shader.source->path());
  options.out ? write_file(*options.out, bytes) : fmt::print("{}", bytes);
  return 0;
}

}  // namespace vktune::cli
