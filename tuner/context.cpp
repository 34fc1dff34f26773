#include "tuner/context.hpp"

#include <algorithm>

namespace vktune {

TuningData TuningContext::known() const {
  TuningData data{.winners = store.winners(), .ceilings = store.ceilings(), .models = store.models()};
  std::ranges::copy(shipped.winners, std::back_inserter(data.winners));
  std::ranges::copy(shipped.ceilings, std::back_inserter(data.ceilings));
  std::ranges::copy(shipped.models, std::back_inserter(data.models));
  return data;
}

void TuningContext::report_progress(const std::string& problem) const {
  int candidates = 0;
  for (const auto& [outcome, count] : outcomes) candidates += count;
  if (on_progress) on_progress(candidates, problem);
}

}  // namespace vktune
