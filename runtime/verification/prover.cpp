#include "runtime/verification/prover.hpp"

#include <algorithm>
#include <random>

#include "runtime/dispatch/dispatcher.hpp"
#include "runtime/verification/fixture.hpp"
#include "support/fail.hpp"

namespace vktune {
namespace {

using Kind = Verdict::Kind;

std::optional<Config> config_for(const SearchSpace& space, const Template& kernel, const std::optional<Config>& pick) {
  if (pick && !space.objection(*pick)) return pick;
  for (const Config& preset : space.presets()) {
    if (preset.kernel == &kernel) return preset;
  }
  constexpr std::size_t kMostSteps = 100000;
  std::mt19937_64 random(0);
  return space.find_random(kernel, Admit::worthwhile, random, [](const Config&) { return true; }, kMostSteps);
}

Verdict prove_template(Dispatcher& dispatcher, const Proof& proof, const std::optional<Config>& pick) {
  Engine& engine = dispatcher.engine();
  const std::shared_ptr<const TemplateLibrary> library = dispatcher.library();
  const SearchSpace space(*library, engine.info(), proof.sample->dense_call());
  const std::optional<Config> config = config_for(space, *proof.kernel, pick);
  if (!config) return {.kind = Kind::skipped};
  for (const Dispatch& pass : space.plan(*config).dispatches)
    engine.pipelines().request(pass.shader, PipelineStore::Place::next);  // they compile beside the reference
  Fixture fixture(engine.shared_from_this(), *library, *proof.sample, {.is_timed = false});
  std::shared_ptr<const Executable> executable;
  try {
    executable = engine.prepare(space, *config);
  } catch (const CompileError& error) {
    return {
        .kind = Kind::wrong, .message = fmt::format("it does not compile: {}", error.what()), .config = config->text()};
  }
  const Trial trial = fixture.verify(*executable);
  if (trial.outcome == Outcome::ok) return {};
  return {.kind = Kind::wrong, .message = trial.message, .config = config->text()};
}

}  // namespace

Verdict prove(Dispatcher& dispatcher, const Proof& proof, const std::optional<Config>& pick) {
  const Backstage backstage;
  if (proof.sample) return prove_template(dispatcher, proof, pick);
  TestBench bench(dispatcher);
  if (proof.function != nullptr) return prove_function(bench, *proof.function, proof.dtype);
  const auto is_lacking = [&](DType dtype) { return dispatcher.engine().info().lacks(dtype).has_value(); };
  if (std::ranges::any_of(proof.test->dtypes, is_lacking)) return {.kind = Kind::skipped};
  try {
    proof.test->run(bench);
    return {};
  } catch (const WrongResultError& error) {
    return {.kind = Kind::wrong, .message = error.what()};
  }
}

Verdict prove_again(Dispatcher& dispatcher, const Proof& proof, const Verdict& earlier) {
  if (!proof.sample) return prove(dispatcher, proof);
  const std::shared_ptr<const TemplateLibrary> library = dispatcher.library();
  const DeviceInfo& device = dispatcher.engine().info();
  std::vector<Config> configs = SearchSpace(*library, device, proof.sample->dense_call()).presets();
  std::erase_if(configs, [&](const Config& each) { return each.kernel->name != proof.subject; });
  const std::size_t most_presets = device.kind == DeviceKind::cpu ? 1 : 3;  // a CPU driver compiles slowly
  configs.resize(std::min(configs.size(), most_presets));
  if (const auto failed = library->adapt_config(earlier.config)) configs.insert(configs.begin(), *failed);
  if (configs.empty()) return prove(dispatcher, proof);
  for (const Config& config : configs) {
    if (Verdict verdict = prove(dispatcher, proof, config); verdict.kind != Kind::right) return verdict;
  }
  return {};
}

}  // namespace vktune
