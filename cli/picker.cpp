#include "cli/picker.hpp"

#include "db/locations.hpp"
#include "runtime/selection/spills.hpp"

namespace vktune::cli {

Picker::Picker(const Options& options, const Team& target, const TemplateLibrary& library)
    : selector_(library, target.device, load_tuning_data(database_path(options), target.device.identity)),
      device_(target.indices.front()) {}

Engine& Picker::engine() const {
  std::call_once(opening_, [this] { engine_ = Engine::open(device_); });
  return *engine_;
}

Picker::Pick Picker::settle(const SearchSpace& space, const Choice& first) const {
  if (!tolerated_spills(first, space.device())) return {.choice = first};
  double slowest = 0;
  const auto note = [&](const Pipeline& pipeline) { slowest = std::max(slowest, pipeline.compile_seconds()); };
  Choice choice = avoid_spills(first, space, selector_.record(), engine(), note);
  return {.choice = std::move(choice), .slowest_compile_seconds = slowest};
}

std::vector<std::shared_ptr<const Pipeline>> Picker::compile(const Plan& plan) const {
  std::vector<std::shared_ptr<const Pipeline>> pipelines;
  for (const Dispatch& pass : plan.dispatches) pipelines.push_back(engine().compile(pass.shader));
  return pipelines;
}

}  // namespace vktune::cli
