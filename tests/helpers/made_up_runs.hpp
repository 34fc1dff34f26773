#pragma once

#include <fmt/format.h>

#include "db/store.hpp"
#include "generator/template_library.hpp"
#include "tests/helpers/devices.hpp"

namespace vktune::test {

struct MadeUpResult {
  int m;               // of a GEMM with n = k = 64
  std::string config;  // the parameters of gemm/tiled
  double time_ns;
  Outcome outcome = Outcome::ok;
  double range_ns = 0;
  std::string message{};
  Statistics statistics{};
};

inline std::string made_up_problem(int m) {
  return fmt::format("gemm:m={},n=64,k=64,dtype=f32", m);
}

/// Writes databases as if a run had measured some results.
struct MadeUpRuns {
  /// The fastest right result of each problem wins, and the default took 1 µs.
  std::string write(const std::filesystem::path& path, const std::vector<MadeUpResult>& results) const {
    Workload workload{.name = workload_name};
    std::map<int, double> best;
    for (const MadeUpResult& each : results) {
      if (best.try_emplace(each.m, INFINITY).second)
        workload.entries.push_back({.problem = parse_problem(made_up_problem(each.m)), .count = count});
    }
    Store store(path, Store::Mode::write);
    const Store::Run run = store.begin_run(device, {workload}, 1);
    for (const MadeUpResult& each : results) {
      const Config config = library.parse_config("gemm/tiled:" + each.config);
      const std::string hash = template_hash.empty() ? config.kernel->hash : template_hash;
      const Trial trial{.outcome = each.outcome,
                        .time_ns = each.time_ns,
                        .min_ns = each.time_ns,
                        .max_ns = each.time_ns + each.range_ns,
                        .samples = 4,
                        .message = each.message,
                        .statistics = each.statistics};
      store.add_measurement(run, made_up_problem(each.m),
                            {.config = config.text(), .template_hash = hash, .trial = trial, .score_ns = each.time_ns});
      if (trial.outcome != Outcome::ok || each.time_ns >= best[each.m]) continue;
      best[each.m] = each.time_ns;
      store.set_winner(run, {.device = device.identity,
                             .problem = made_up_problem(each.m),
                             .config = config.text(),
                             .template_hash = hash,
                             .time_ns = trial.time_ns,
                             .default_config = config.text(),
                             .default_time_ns = 1000});
    }
    store.end_run(run, "finished");
    return path;
  }

  void write(const std::filesystem::path& path, const Ceilings& ceilings) const {
    Store(path, Store::Mode::write)
        .set_ceilings({.device = device.identity, .size = size_of(device), .ceilings = ceilings});
  }

  TemplateLibrary library;
  DeviceInfo device = hopper_device();
  std::string template_hash{};  // empty for the current one
  std::string workload_name = "model";
  std::int64_t count = 1;
};

}  // namespace vktune::test
