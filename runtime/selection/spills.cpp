#include "runtime/selection/spills.hpp"

#include "support/fail.hpp"

namespace vktune {
namespace {

// Another template may be several times slower, as one without matrix units is.
constexpr std::int64_t kSpillsToLeaveTemplate = 16 * kHarmlessSpills;

constexpr int kMostRivals = 4;  // each costs a compilation

}  // namespace

std::optional<std::int64_t> tolerated_spills(const Choice& choice, const DeviceInfo& device) {
  if (!device.has_statistics || (choice.selection.source == Source::exact && !choice.selection.stale))
    return std::nullopt;
  // A cost model has timed such configs with their spills, and the preset that has none may be half as fast.
  return choice.is_well_founded ? kSpillsToLeaveTemplate : kHarmlessSpills;
}

Choice avoid_spills(Choice choice, const SearchSpace& space, const TrackRecord& record, Engine& engine,
                    const std::function<void(const Pipeline&)>& on_compiled) {
  const std::optional<std::int64_t> tolerated = tolerated_spills(choice, space.device());
  if (!tolerated) return choice;
  const auto spills_of = [&](const Config& config) {
    std::int64_t most = 0;
    for (const Dispatch& pass : space.plan(config).dispatches) {
      const std::shared_ptr<const Pipeline> pipeline = engine.compile(pass.shader);
      if (on_compiled) on_compiled(*pipeline);
      most = std::max(most, pipeline->statistics().spills.value_or(0));
    }
    return most;
  };
  const Config first = choice.config;
  const std::int64_t first_spills = spills_of(first);
  if (first_spills <= *tolerated) return choice;

  Screen screen(record, space, choice.refusals);
  std::int64_t least = first_spills;
  Config last = first;
  int rivals = 0;
  for (const Config& preset : space.presets()) {
    const bool is_kin = preset.kernel == first.kernel;
    if (!is_kin && least < kSpillsToLeaveTemplate) continue;
    const std::optional<std::int64_t> bar = preset.kernel == last.kernel ? space.register_percent(last) : std::nullopt;
    if (preset == first || (bar && space.register_percent(preset) >= bar) || !screen.admits(preset)) continue;
    last = preset;
    try {
      if (const std::int64_t spills = spills_of(preset); spills < least)
        std::tie(choice.config, least) = std::tie(preset, spills);
    } catch (const CompileError&) {
      continue;
    }
    if (least <= kHarmlessSpills || ++rivals == kMostRivals) break;
  }
  if (choice.config == first) return choice;
  choice.standing = record.judge(space, choice.config).standing;
  choice.selection.source = Source::default_rule;
  choice.selection.stale = choice.is_well_founded = false;
  choice.selection.config = choice.config.text();
  choice.selection.reasons.push_back(
      fmt::format("{} spills {} registers on this driver, so a preset that spills {} takes its place.", first.text(),
                  first_spills, least));
  return choice;
}

}  // namespace vktune
