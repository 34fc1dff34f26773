// Usage: vktune-bench-kernels [the flags of `vktune bench` that choose problems] [Google Benchmark's flags]
// Times each problem's tuned and default config by GPU timestamps, once it has passed verification.

#include <benchmark/benchmark.h>

#include <cmath>
#include <set>

#include "benchmarks/kernels/epilogue.hpp"
#include "cli/flags.hpp"
#include "runtime/selection/spills.hpp"
#include "runtime/timing/gpu_clock.hpp"
#include "runtime/timing/peak.hpp"
#include "runtime/verification/fixture.hpp"
#include "support/fail.hpp"

namespace vktune {
namespace {

constexpr double kBatchNs = 2e6;

class KernelBench {
 public:
  explicit KernelBench(const cli::Options& options)
      : library_(cli::load_library(options)),
        target_(cli::resolve_target(options, library_)),
        ceilings_(load_ceilings(cli::database_path(options), target_.device.identity)),
        selector_(library_, target_.device, load_tuning_data(cli::database_path(options), target_.device.identity)) {
    for (const Workload& workload : target_.workloads) check_device_can_run(workload, library_, target_.device);
  }

  int device() const { return target_.indices.front(); }

  void register_all() {
    benchmark::AddCustomContext("device", target_.device.identity.name);
    benchmark::AddCustomContext("driver", target_.device.identity.driver);
    std::set<std::string> keys;
    for (const WorkloadEntry& entry : cli::entries_of(target_)) {
      if (!keys.insert(entry.problem->key()).second) continue;
      for (const bool is_tuned : {true, false}) {
        const std::string name = entry.problem->key() + (is_tuned ? "/tuned" : "/default");
        // NOLINTBEGIN(readability-redundant-string-cstr): Google Benchmark 1.7 takes no string
        benchmark::RegisterBenchmark(
            name.c_str(), [this, entry, is_tuned](benchmark::State& state) { time(state, *entry.problem, is_tuned); })
            ->UseManualTime()
            ->Unit(benchmark::kMicrosecond);
        // NOLINTEND(readability-redundant-string-cstr)
      }
    }
  }

  bool has_failed() const { return has_failed_; }

 private:
  void open() {
    engine_ = open_for_timing(target_.indices.front());
    if (target_.device.kind != DeviceKind::cpu) gauge_.emplace(make_clock_probe(engine_, library_)).await_full_speed();
  }

  void time(benchmark::State& state, const Problem& problem, bool is_tuned) try {
    const SearchSpace space(library_, target_.device, problem.dense_call());
    if (!engine_) open();
    const Config config = is_tuned ? avoid_spills(selector_.choose(space), space, selector_.record(), *engine_).config
                                   : space.default_config();
    state.SetLabel(config.text());
    if (!fixture_ || fixture_->problem().key() != problem.key()) {
      fixture_.reset();
      fixture_ = std::make_unique<Fixture>(engine_, library_, problem);
    }
    const auto executable = engine_->prepare(space, config);
    if (const Trial trial = fixture_->verify(*executable); trial.outcome != Outcome::ok) fail("{}", trial.message);

    if (gauge_) gauge_->await_full_speed();
    const Sampler sampler = timestamp_sampler(*engine_, [&](std::size_t) { fixture_->run(*executable); });
    const double once_ns = std::max(sampler({Sample()}).front(), 1e3);
    const auto repeats =
        static_cast<int>(std::min(std::ceil(kBatchNs / once_ns), static_cast<double>(state.max_iterations)));
    double total_ns = 0;
    while (state.KeepRunningBatch(repeats)) {
      const double batch_ns = sampler({{.repeats = repeats}}).front();
      state.SetIterationTime(batch_ns / 1e9);
      total_ns += batch_ns;
    }
    state.counters["FLOP/s"] = benchmark::Counter(problem.flops(), benchmark::Counter::kIsIterationInvariantRate);
    state.counters["bytes/s"] = benchmark::Counter(problem.bytes(), benchmark::Counter::kIsIterationInvariantRate);
    if (ceilings_.is_known())
      state.counters["roofline"] =
          ceilings_.roofline(problem).time_ns() * static_cast<double>(state.iterations()) / total_ns;
  } catch (const Error& error) {
    fixture_.reset();
    has_failed_ = true;
    state.SkipWithError(error.what());
  }

  TemplateLibrary library_;
  Team target_;
  Ceilings ceilings_;
  Selector selector_;
  std::shared_ptr<Engine> engine_;
  std::optional<ClockGauge> gauge_;
  std::unique_ptr<Fixture> fixture_;
  bool has_failed_ = false;
};

int run(int argc, char** argv) {
  static CLI::App app("Times kernels on the GPU. It also takes Google Benchmark's flags, which follow.");
  cli::Options options;
  bool times_epilogues = false;
  cli::add_selection_flags(app, options);
  app.add_flag("--epilogues", times_epilogues, "Time a linear layer with and without a fused bias and GELU instead");
  benchmark::Initialize(&argc, argv, [] {
    fmt::print("{}\n", app.help());
    benchmark::PrintDefaultHelp();
  });
  if (const std::optional<int> status = cli::parse_flags(app, argc, argv)) return *status;
  KernelBench bench(options);
  times_epilogues ? register_linear_layers(bench.device()) : bench.register_all();
  const std::size_t matched = benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
  return matched == 0 || bench.has_failed() ? cli::kFailed : 0;
}

}  // namespace
}  // namespace vktune

int main(int argc, char** argv) {
  return vktune::cli::run_program("vktune-bench-kernels", vktune::run, argc, argv);
}
