#include "generator/cost/router.hpp"

#include <algorithm>
#include <bit>

#include "generator/cost/outline.hpp"

namespace vktune {
namespace {

constexpr std::string_view kAlignmentOf = "alignment of ";
constexpr std::uint64_t kMostAlignment = 64;

}  // namespace

std::array<InputScale, 2> RouterInputs::of_variable(const std::string& name) {
  return {InputScale{.name = name}, InputScale{.name = std::string(kAlignmentOf) + name}};
}

RouterInputs::RouterInputs(std::span<const InputScale> inputs) {
  for (const InputScale& input : inputs) {
    const bool is_alignment = input.name.starts_with(kAlignmentOf);
    sources_.push_back({Symbol(input.name.substr(is_alignment ? kAlignmentOf.size() : 0)), is_alignment});
  }
}

std::vector<float> RouterInputs::read(const Scope& scope) const {
  std::vector<float> values;
  values.reserve(sources_.size());
  for (const auto& [variable, is_alignment] : sources_) {
    const std::int64_t value = scope.find(variable).value_or(0);
    values.push_back(is_alignment
                         ? static_cast<float>(std::countr_zero(static_cast<std::uint64_t>(value) | kMostAlignment))
                         : magnitude(value));
  }
  return values;
}

Guide::Guide(const TemplateLibrary& library, Router router) : router_(std::move(router)), inputs_(router_.inputs) {
  for (const std::string& text : router_.configs) configs_.push_back(library.adapt_config(text));
}

std::vector<Guide::Guess> Guide::guess(const Scope& scope, std::size_t most) const {
  std::vector<float> inputs = inputs_.read(scope);
  standardize(router_.inputs, inputs);
  std::vector<float> scores(configs_.size());
  Perceptron::Trace trace;
  router_.shape().run(router_.weights, inputs, trace, scores);
  std::vector<std::pair<float, std::size_t>> ranking(scores.size());
  for (std::size_t i = 0; i < scores.size(); ++i) ranking[i] = {-scores[i], i};
  const auto best = std::span(ranking).first(std::min(most, ranking.size()));
  std::ranges::partial_sort(ranking, ranking.begin() + std::ssize(best));
  std::vector<Guess> guesses;
  guesses.reserve(best.size());
  for (const auto& [score, i] : best) {
    const std::optional<Config>& config = configs_[i];
    if (config)
      guesses.push_back({&*config, magnitude(static_cast<std::int64_t>(i)) / magnitude(std::ssize(configs_))});
  }
  return guesses;
}

}  // namespace vktune
