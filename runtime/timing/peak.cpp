#include "runtime/timing/peak.hpp"
#include <bit>
#include <random>

#include "runtime/timing/gpu_clock.hpp"
#include "runtime/verification/inspector.hpp"
#include "support/arithmetic.hpp"
#include "support/clock.hpp"
#include "support/fail.hpp"

namespace vktune {
namespace {

constexpr std::int64_t kThreads = 128;
constexpr std::int64_t kChains = 16;  // these two are of peak/arithmetic
constexpr std::int64_t kSteps = 16;

/// One of the kernels, with its buffers and its one scalar.
struct Probe {
  std::shared_ptr<const Executable> executable;
  std::array<Span, 2> spans;
  std::int64_t scalar = 1;
};

double rounded(double value) {
  return std::stod(fmt::format("{:.4g}", value));
}

struct Effort {
  double seconds = 0.05;  // of warming up, and again of timing, for each kernel
  std::uint64_t copied_bytes = kGiB;
  bool tries_every_shape = true;
};

class PeakMeter {
 public:
  PeakMeter(std::shared_ptr<Engine> engine, const TemplateLibrary& library, Effort effort = {})
      : engine_(std::move(engine)), library_(&library), effort_(effort) {}

  Ceilings rates() const {
    return {.copy_gb_per_s = rounded(copy_gb_per_s()),
            .f32_tflops = rounded(f32_tflops()),
            .f16_matrix_tflops = rounded(matrix_tflops(DType::f16)),
            .bf16_matrix_tflops = rounded(matrix_tflops(DType::bf16))};
  }

  /// Of buffers far larger than any cache.
  double copy_gb_per_s() const {
    const DeviceInfo& device = engine_->info();
    const std::uint64_t bytes = std::bit_floor(
        std::min({is_cpu() ? 64 * kMiB : effort_.copied_bytes, device.memory_bytes / 16, device.max_buffer_bytes}));
    const Buffer source = engine_->allocate(bytes);
    const Buffer target = engine_->allocate(bytes);
    const Operand values{.name = "source", .bytes = bytes};
    Inspector inspector(engine_, *library_);
    inspector.fill_random(source, values, 1);
    double best = 0;
    for (const std::int64_t chunks : {1, 4}) {
      engine_->fill(target, kPoison);
      const std::int64_t groups = static_cast<std::int64_t>(bytes) / (16 * kThreads * chunks);
      const Probe probe = prepare("copy", {{"CHUNKS", chunks}, {"groups", groups}}, source, target);
      best = std::max(best, 2 * static_cast<double>(bytes) / median_ns(probe));
      inspector.check_inputs(target, values, 1);
    }
    for (const Inspector::Report& report : inspector.collect()) require(report.failures == 0, "copy");
    return best;
  }

  std::function<double()> clock_probe() const {
    const auto source = std::make_shared<Buffer>(uploaded(std::vector{1.0F, 1.0F}));
    const auto target =
        std::make_shared<Buffer>(engine_->allocate(static_cast<std::uint64_t>(4 * groups() * kThreads)));
    Probe probe = prepare_arithmetic(*source, *target);
    probe.scalar = 32;
    return [meter = *this, probe, source, target] { return meter.sampler(probe)({Sample()}).front(); };
  }

  double f32_tflops() const {
    const Buffer source = uploaded(std::vector{1.0F, 1.0F});
    const Buffer target = engine_->allocate(static_cast<std::uint64_t>(4 * groups() * kThreads));
    Probe probe = prepare_arithmetic(source, target);
    const double time_ns = lengthen_and_time(probe);
    const std::int64_t additions = kChains * kSteps * probe.scalar;
    const std::int64_t starts = (kChains * (kThreads - 1)) + (kChains * (kChains - 1) / 2);
    require(last_floats(target, 1).front() == static_cast<float>(starts + additions), "arithmetic");
    return 2 * static_cast<double>(additions * groups() * kThreads) / time_ns / 1e3;
  }

  double matrix_tflops(DType dtype) const {
    const DeviceFeatures& features = engine_->info().features;
    double best = 0;
    for (const MatrixShape& shape : engine_->info().matrices) {
      if (best > 0 && !effort_.tries_every_shape) break;
      if (shape.dtype == dtype && std::min(shape.n, shape.k) >= 8 && features.cooperative_matrix &&
          features.fixed_subgroups)
        best = std::max(best, matrix_tflops(dtype, shape));
    }
    return best;
  }

  /// On the GPU's clock, from one dispatch to the next that must wait for it.
  double dispatch_us() const {
    const Buffer target = engine_->allocate(4);
    return median_ns(prepare("word", {{"groups", 1}}, {}, target)) / 1e3;
  }

  /// On the host's clock, from queueing a kernel to having its result.
  double round_trip_us() const {
    const Buffer target = engine_->allocate(4);
    Probe probe = prepare("word", {{"groups", 1}}, {}, target);
    const auto courier = engine_->prepare_fixed(*library_, "host/mail", Engine::mail_call());
    std::vector<double> times;
    for (probe.scalar = 1; probe.scalar <= 201; ++probe.scalar) {
      const Clock::time_point start = Clock::now();
      run(probe);
      std::int32_t word = 0;
      engine_->download_small(*courier, &word, target, sizeof word);
      times.push_back(1e6 * seconds_since(start));
      require(word == probe.scalar, "word");
    }
    return median(times);
  }

  /// Between two neighbours in bf16, one value lies just above the middle and one just below.
  bool rounds_to_bf16() const {
    const Buffer source = uploaded(std::vector<std::uint32_t>{0x3f808001, 0xbf807fff});
    const Buffer target = engine_->allocate(4);
    run(prepare("rounding", {{"DTYPE", static_cast<std::int64_t>(DType::bf16)}}, source, target));
    return std::bit_cast<std::uint32_t>(last_floats(target, 1).front()) == 0xbf803f81;
  }

 private:
  static void require(bool is_right, std::string_view kernel) {
    if (!is_right) fail("peak/{} gave a wrong result, so its time says nothing", kernel);
  }

  bool is_cpu() const { return engine_->info().kind == DeviceKind::cpu; }

  /// Enough that the last wave does not matter, even where the number of cores is a guess.
  std::int64_t groups() const {
    return is_cpu() ? 8 * engine_->info().cores : std::min<std::int64_t>(96 * engine_->info().cores, 65535);
  }

  double matrix_tflops(DType dtype, const MatrixShape& shape) const {
    constexpr std::size_t kSide = 2;
    const std::int64_t steps = is_cpu() ? 1 : 8;
    const auto m = static_cast<std::size_t>(shape.m);
    const auto n = static_cast<std::size_t>(shape.n);
    const auto k = static_cast<std::size_t>(shape.k);
    // Small whole numbers, whose sums are exact.
    std::mt19937 random(m + n + k);
    std::vector<float> values(kSide * (m + n) * k);
    std::vector<std::uint16_t> halves;
    for (float& value : values) {
      value = static_cast<float>(std::uniform_int_distribution(-3, 3)(random));
      halves.push_back(static_cast<std::uint16_t>(encode(dtype, value)));
    }
    const DeviceInfo& device = engine_->info();
    const std::int64_t subgroups =
        std::min(std::max<std::int64_t>(kThreads / device.subgroup_size, 1), device.max_subgroups);
    const Buffer source = uploaded(halves);
    const Buffer target = engine_->allocate(static_cast<std::uint64_t>(4 * groups() * subgroups) * m * n);
    Probe probe = prepare("matrix",
                          {{"DTYPE", static_cast<std::int64_t>(shape.dtype)},
                           {"FM", shape.m},
                           {"FN", shape.n},
                           {"FK", shape.k},
                           {"SIDE", kSide},
                           {"STEPS", steps},
                           {"SUBGROUP", device.subgroup_size},
                           {"THREADS", subgroups * device.subgroup_size},
                           {"groups", groups()}},
                          source, target);
    const double time_ns = lengthen_and_time(probe);
    const auto repeats = static_cast<double>(steps * probe.scalar);
    const std::vector<float> results = last_floats(target, m * n);
    for (std::size_t i = 0; i < results.size(); ++i) {
      double sum = 0;
      for (std::size_t term = 0; term < kSide * kSide * k; ++term) {
        const std::size_t row = (term / k / kSide * m) + (i / n);
        sum += values[(row * k) + (term % k)] * values[(kSide * m * k) + (term % (kSide * k) * n) + (i % n)];
      }
      require(results[i] == sum * repeats, "matrix");
    }
    return 2 * repeats * static_cast<double>(kSide * kSide * m * n * k) * static_cast<double>(groups() * subgroups) /
           time_ns / 1e3;
  }

  Probe prepare(const std::string& kernel, Variables variables, Span source, Span target) const {
    variables.insert(variables.begin(), {"THREADS", kThreads});
    const Call call{.problem = nullptr,
                    .variables = std::move(variables),
                    .operands = {{.name = "source", .bytes = source.size()},
                                 {.name = "target", .bytes = target.size(), .is_output = true}},
                    .scalars = {{kernel == "word" ? "word" : "turns", 1}}};
    return {.executable = engine_->prepare_fixed(*library_, "peak/" + kernel, call), .spans = {source, target}};
  }

  Probe prepare_arithmetic(Span source, Span target) const {
    return prepare("arithmetic", {{"CHAINS", kChains}, {"STEPS", kSteps}, {"groups", groups()}}, source, target);
  }

  void run(const Probe& probe) const {
    engine_->run(*probe.executable, probe.spans, std::array<Scalar, 1>{probe.scalar});
  }

  Sampler sampler(const Probe& probe) const {
    run(probe);  // some drivers finish compiling in the first run
    return timestamp_sampler(*engine_, [this, &probe](std::size_t) { run(probe); });
  }

  double median_ns(const Probe& probe) const {
    Race race(sampler(probe), 1);
    race.warm_up(effort_.seconds);
    race.run(effort_.seconds, 5, 200);
    Trial trial;
    race.report(0, trial);
    if (!trial.is_timed()) fail("the device's timestamps do not advance");
    return trial.time_ns;
  }

  /// Adds turns until starting and ending are a small part of the time. The limit keeps the sums exact.
  double lengthen_and_time(Probe& probe) const {
    constexpr std::int64_t kMostTurns = 2048;
    while (probe.scalar < kMostTurns && sampler(probe)({Sample()}).front() < 4e6) probe.scalar *= 2;
    return median_ns(probe);
  }

  template <typename Element>
  Buffer uploaded(const std::vector<Element>& values) const {
    Buffer buffer = engine_->allocate(values.size() * sizeof(Element));
    engine_->upload(buffer, values.data(), buffer.size());
    return buffer;
  }

  std::vector<float> last_floats(const Buffer& buffer, std::size_t count) const {
    std::vector<float> values(count);
    engine_->download(values.data(), buffer.subspan(buffer.size() - (4 * count)), 4 * count);
    return values;
  }

  std::shared_ptr<Engine> engine_;
  const TemplateLibrary* library_;
  Effort effort_;
};

}  // namespace

std::function<double()> make_clock_probe(const std::shared_ptr<Engine>& engine, const TemplateLibrary& library) {
  return PeakMeter(engine, library).clock_probe();
}

Ceilings measure_ceilings(const std::shared_ptr<Engine>& engine, const TemplateLibrary& library) {
  const PeakMeter meter(engine, library);
  Ceilings ceilings = meter.rates();
  ceilings.dispatch_us = rounded(meter.dispatch_us());
  ceilings.round_trip_us = rounded(meter.round_trip_us());
  ceilings.subgroup_threads = static_cast<double>(engine->info().min_subgroup_size);
  ceilings.shared_kib = static_cast<double>(engine->info().max_shared_bytes) / kKiB;
  return ceilings;
}

Ceilings probe_ceilings(const std::shared_ptr<Engine>& engine, const TemplateLibrary& library) {
  return PeakMeter(engine, library, {.seconds = 0.01, .copied_bytes = 256 * kMiB, .tries_every_shape = false}).rates();
}

bool probe_bf16_rounding(const std::shared_ptr<Engine>& engine, const TemplateLibrary& library) {
  return PeakMeter(engine, library).rounds_to_bf16();
}

}  // namespace vktune
