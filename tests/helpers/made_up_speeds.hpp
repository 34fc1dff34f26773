#pragma once

// A GPU whose times follow a law, and on which the default rule is far from the best.

#include <cmath>

#include "generator/cost/fit.hpp"
#include "generator/workload.hpp"

namespace vktune::test {

/// For gemm/tiled: whole waves of tiles, which run at twice the speed with BK=8, and a second pass after a split.
/// Every other template is slow.
inline double made_up_ns(const SearchSpace& space, const Config& config) {
  const auto cores = static_cast<double>(space.device().cores);
  const double even_ns = space.call().problem->flops() / cores / 100;
  if (config.kernel->name != "gemm/tiled") return 20'000 + (20 * even_ns);
  const Plan plan = space.plan(config);
  const auto value = [&](const char* name) {
    return static_cast<double>(plan.dispatches[0].scope.find(Symbol(name)).value());
  };
  const double tile_ns = value("BM") * value("BN") * value("split_length") / (value("BK") == 8 ? 100 : 50);
  return (2000 * static_cast<double>(plan.dispatches.size())) +
         (std::ceil(static_cast<double>(plan.dispatches[0].groups) / cores) * tile_ns);
}

/// The default, and tiles of three sizes with each BK and some splits.
inline Lesson made_up_lesson(const TemplateLibrary& library, const DeviceInfo& device, const std::string& key) {
  Lesson lesson{.problem = parse_problem(key)};
  const SearchSpace space(library, device, lesson.problem->dense_call());
  std::vector configs = {space.default_config()};
  for (const int tile : {32, 64, 128}) {
    for (const int depth : {8, 16}) {
      for (const int split : {1, 4, 16})
        configs.push_back(
            library.parse_config(fmt::format("gemm/tiled:BM={0},BN=64,TM=8,BK={1},SPLIT_K={2}", tile, depth, split)));
    }
  }
  for (const Config& config : configs) {
    if (config == configs[0] || !space.objection(config, Admit::worthwhile))
      lesson.timings.push_back({config, made_up_ns(space, config)});
  }
  return lesson;
}

}  // namespace vktune::test
