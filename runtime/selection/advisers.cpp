#include "runtime/selection/advisers.hpp"

#include <algorithm>
#include <ranges>

#include "db/lessons.hpp"
#include "generator/cost/fit.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace vktune {

Advisers::Advisers(const TemplateLibrary& library, DeviceInfo device, const TuningData& data)
    : library_(&library), device_(std::move(device)) {
  for (const DeviceCeilings& each : data.ceilings) {
    if (each.size.kind == device_.kind && each.ceilings.agree_with(device_)) alike_.push_back(each.device.key());
  }
  // A model that was made with other features on has measured other kernels.
  for (const StoredModel& model : data.models) {
    if (device_.identity.same_setup(model.device) || std::ranges::count(alike_, model.device.key()) > 0)
      shelves_[model.subject].models.push_back(model);
  }
}

bool Advisers::may_learn_from(const DeviceIdentity& other) const {
  return device_.identity.inherits_from(other) || std::ranges::count(alike_, other.key()) > 0;
}

void Advisers::add_winner(const Problem& problem, const Winner& winner) {
  shelves_[Subject::of(problem)].winners.push_back(winner);
}

const Adviser* Advisers::find(const Subject& subject, const std::function<bool(const Adviser&)>& accept) const {
  const auto shelf = shelves_.find(subject);
  if (shelf == shelves_.end()) return nullptr;
  for (const bool is_own : {true, false}) {
    Rack& rack = is_own ? shelf->second.own : shelf->second.similar;
    std::call_once(rack.reading, [&] { rack.advisers = read(shelf->second, is_own); });
    if (const auto found = std::ranges::find_if(rack.advisers, accept); found != rack.advisers.end()) return &*found;
  }
  return nullptr;
}

std::vector<Adviser> Advisers::read(const Shelf& shelf, bool is_own) const {
  const auto is_wanted = [&](const StoredModel& each) { return device_.identity.same_setup(each.device) == is_own; };
  std::vector<Adviser> advisers;
  for (const StoredModel& stored : shelf.models | std::views::filter(is_wanted)) {
    try {
      CostModel model = stored.parse();
      const bool is_outdated = model.is_outdated(*library_);
      const bool knows_both = !is_own && model.flops_per_byte > 0 && device_.traits.flops_per_byte > 0;
      const double memory_slowness = knows_both ? device_.traits.flops_per_byte / model.flops_per_byte : 1;
      advisers.push_back({stored.device, is_own, is_outdated, Predictor(*library_, std::move(model), memory_slowness)});
    } catch (const InputError& error) {
      warn(fmt::format("{}; going on without it", error.what()));
    }
  }
  if (is_own ? std::ranges::none_of(shelf.models, is_wanted) : shelf.models.empty()) {
    if (std::optional<Adviser> small = learn_from_winners(shelf, is_own)) advisers.push_back(std::move(*small));
  }
  std::ranges::stable_sort(advisers, {}, [](const Adviser& each) {
    return std::tuple(each.is_outdated, -each.predictor.model().measurements);
  });
  return advisers;
}

std::optional<Adviser> Advisers::learn_from_winners(const Shelf& shelf, bool is_own) const {
  // A program waits for this.
  constexpr std::size_t kEffort = 30'000;
  constexpr std::size_t kMostWinners = 512;
  std::vector<Lesson> lessons;
  const Winner* first = nullptr;
  bool is_outdated = false;
  for (const Winner& winner : shelf.winners) {
    std::optional<Lesson> lesson =
        device_.identity.inherits_from(winner.device) == is_own ? lesson_of(winner, *library_) : std::nullopt;
    if (!lesson) continue;
    if (first == nullptr) first = &winner;
    if (winner.device.key() != first->device.key() && !is_own) continue;  // two devices' times do not compare
    is_outdated = is_outdated || winner.template_hash != lesson->timings.front().config.kernel->hash;
    lessons.push_back(std::move(*lesson));
    if (lessons.size() == kMostWinners) break;
  }
  if (first == nullptr) return std::nullopt;
  CostModel model = fit_cost_model(*library_, device_, std::move(lessons), {.effort = kEffort, .routes = false});
  return Adviser{first->device, is_own, is_outdated, Predictor(*library_, std::move(model))};
}

}  // namespace vktune
