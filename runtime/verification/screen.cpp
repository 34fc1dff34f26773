#include "runtime/verification/screen.hpp"

#include <algorithm>
#include <random>

#include "support/fail.hpp"

namespace vktune {
namespace {

// Each costs a compilation, which a shader that is wrong throughout would repeat for hours. The presets of a built-in
// family already cover its templates.
constexpr std::size_t kMostOwnSamples = 128;
constexpr std::size_t kMostBuiltInSamples = 16;

}  // namespace

bool Screen::admits(const Config& config) {
  if (std::ranges::count(refusals_, config, &Refusal::config) > 0) return false;
  Judgement judgement = record_->judge(*space_, config);
  if (judgement.standing <= Standing::unproven) return true;
  refusals_.push_back({.config = config, .judgement = std::move(judgement)});
  return false;
}

/// The templates take turns, as one of them may be wrong throughout. Every process meets the configs in one order, and
/// so comes to the one that an earlier process has checked.
std::optional<Config> Screen::sample() {
  constexpr std::size_t kMostSteps = 100000;
  const std::size_t most =
      std::ranges::any_of(space_->templates(), &Template::is_users) ? kMostOwnSamples : kMostBuiltInSamples;
  std::mt19937_64 random(0);
  std::vector<Config> seen;
  const auto is_new = [&](const Config& config) { return std::ranges::count(seen, config) == 0; };
  for (const Admit admit : {Admit::worthwhile, Admit::legal}) {
    std::vector<const Template*> left = space_->templates();
    for (std::size_t turn = 0; !left.empty() && seen.size() < most; ++turn) {
      const Template* kernel = left[turn % left.size()];
      const std::optional<Config> config = space_->find_random(*kernel, admit, random, is_new, kMostSteps);
      if (!config) {
        std::erase(left, kernel);
      } else if (admits(seen.emplace_back(*config))) {
        return config;
      }
    }
  }
  return std::nullopt;
}

Config Screen::find_other(const std::vector<Config>& proven) {
  std::vector<Config> likely = space_->presets();
  likely.insert(likely.end(), proven.begin(), proven.end());
  for (const Config& config : likely) {
    if (!space_->objection(config) && admits(config)) return config;
  }
  if (const std::optional<Config> config = sample()) return *config;
  for (const auto& [config, judgement] : refusals_) {
    if (judgement.standing == Standing::suspect) return config;
  }
  fail<NoRightConfigError>("none of the {} configs tried is right for {} on {}. {}", refusals_.size(),
                           space_->call().problem->key(), space_->device().identity.name, refusals_.front().sentence());
}

}  // namespace vktune
