#include "db/records.hpp"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "generator/cost/cost_model.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace vktune {
namespace {

constexpr std::array<std::string_view, 6> kOutcomes = {"ok",      "wrong",     "compile_failed",
                                                       "crashed", "timed_out", "out_of_memory"};

}  // namespace

std::string_view to_string(Outcome outcome) {
  return kOutcomes.at(static_cast<std::size_t>(outcome));
}

Outcome parse_outcome(std::string_view name) {
  const auto* const found = std::ranges::find(kOutcomes, name);
  if (found == kOutcomes.end()) fail<InputError>("unknown outcome {}", quote(name));
  return static_cast<Outcome>(found - kOutcomes.begin());
}

CostModel StoredModel::parse() const {
  return with_context(fmt::format("the cost model for {} on {}", printable(subject.text()), printable(device.name)),
                      [&] { return parse_cost_model(parse_json(body)); });
}

}  // namespace vktune
