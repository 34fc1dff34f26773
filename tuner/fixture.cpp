#include "tuner/fixture.hpp"

#include <algorithm>
#include <cmath>
#include <random>

#include "support/arithmetic.hpp"
#include "support/fail.hpp"
#include "support/number.hpp"
#include "support/text.hpp"

namespace vktune {
namespace {

constexpr std::uint64_t kMargin = 64 * kKiB;
constexpr std::uint64_t kGap = 4 * kBufferAlignment;  // of poison, between two copies of an input

std::uint32_t seed_of(std::size_t operand) {
  return 0x632be5abU * static_cast<std::uint32_t>(operand + 1);
}

std::uint64_t pitch_of(const Operand& input) {
  return round_up(input.bytes, kBufferAlignment) + kGap;
}

/// Enough copies to overflow the last-level cache. Vulkan does not tell its size, so these are upper bounds.
std::uint64_t input_copies(const Call& call, const DeviceInfo& device) {
  constexpr std::uint64_t kMostCopies = 16384;
  const std::uint64_t wanted = device.kind == DeviceKind::discrete ? 256 * kMiB : 32 * kMiB;
  std::uint64_t bytes = 1;
  for (const Operand& operand : call.operands) bytes += operand.is_output ? 0 : pitch_of(operand);
  const std::uint64_t affordable = std::min(device.memory_bytes / 16, device.max_buffer_bytes / 4);
  return std::min(ceil_div(std::min(wanted, affordable), bytes), kMostCopies);
}

std::uint64_t buffer_bytes(const Operand& operand, std::uint64_t copies) {
  return (2 * kMargin) + ((operand.is_output ? 1 : copies) * pitch_of(operand));
}

std::uint64_t expected_bytes(const Operand& operand) {
  return operand.is_output ? operand.elements() * size_of(expected_dtype(operand.dtype)) : 0;
}

std::shared_ptr<const Executable> prepare_stage(Engine& engine, const TemplateLibrary& library,
                                                const ReferenceStage& stage) {
  return engine.prepare(SearchSpace(library, engine.info(), stage.call),
                        Config::with_defaults(library.find(stage.kernel)));
}

void run_reference(Engine& engine, const TemplateLibrary& library, const Problem& problem,
                   std::span<const Span> spans) {
  Buffer between;
  for (const ReferenceStage& stage : problem.reference_stages()) {
    std::vector<Span> own;
    for (const std::optional<std::size_t>& operand : stage.operands) {
      if (!operand && between.size() == 0) between = engine.allocate(stage.call.operands[own.size()].bytes);
      own.push_back(operand ? spans[*operand] : between);
    }
    const auto executable = prepare_stage(engine, library, stage);
    engine.run(*executable, own, executable->default_scalars());
  }
}

}  // namespace

void prepare_references(Engine& engine, const TemplateLibrary& library, const Problem& problem) {
  for (const ReferenceStage& stage : problem.reference_stages()) prepare_stage(engine, library, stage);
  if (const ProblemPtr miniature = problem.miniature()) prepare_references(engine, library, *miniature);
}

void check_fixture_fits(const Problem& problem, const DeviceInfo& device) {
  const Call call = problem.dense_call();
  const std::uint64_t copies = input_copies(call, device);
  double total = 0;
  double largest = 0;
  for (const Operand& operand : call.operands) {
    const auto bytes = static_cast<double>(buffer_bytes(operand, copies));
    const auto expected = static_cast<double>(expected_bytes(operand));
    total += bytes + expected;
    largest = std::max({largest, bytes, expected});
  }
  const auto memory = static_cast<double>(device.memory_bytes);
  const auto per_buffer = static_cast<double>(device.max_buffer_bytes);
  if (total > memory || largest > per_buffer) {
    fail<InputError>(
        "{} is too large for {}: with its reference result it needs {} of memory, {} of it in one buffer, "
        "and the device has {}, at most {} in one buffer",
        problem.key(), device.identity.name, format_bytes(total), format_bytes(largest), format_bytes(memory),
        format_bytes(per_buffer));
  }
}

Fixture::Fixture(std::shared_ptr<Engine> engine, const TemplateLibrary& library, const Problem& problem)
    : engine_(std::move(engine)),
      inspector_(engine_, library),
      call_(problem.dense_call()),
      copies_(input_copies(call_, engine_->info())) {
  for (const Operand& operand : call_.operands) {
    storage_.push_back({.buffer = engine_->allocate(buffer_bytes(operand, copies_)),
                        .expected = engine_->allocate(expected_bytes(operand)),
                        .pitch = operand.is_output ? 0 : pitch_of(operand)});
  }
  write_inputs();
  compute_expected(library);
}

std::vector<Span> Fixture::operands(std::uint64_t copy) const {
  std::vector<Span> spans;
  for (std::size_t i = 0; i < storage_.size(); ++i) {
    spans.push_back(storage_[i].buffer.subspan(kMargin + (copy * storage_[i].pitch), call_.operands[i].bytes));
  }
  return spans;
}

Span Fixture::workspace(const Executable& executable) {
  const std::uint64_t bytes = executable.workspace_bytes() + (2 * kMargin);
  if (workspace_.size() < bytes) {
    workspace_ = {};
    workspace_ = engine_->allocate(bytes);
  }
  return workspace_.subspan(0, bytes);
}

void Fixture::write_inputs() {
  const std::vector<Span> first = operands(0);
  for (std::size_t i = 0; i < storage_.size(); ++i) {
    const auto& [buffer, expected, pitch] = storage_[i];
    if (call_.operands[i].is_output || call_.operands[i].bytes == 0) continue;
    engine_->fill(buffer, kPoison);
    inspector_.fill_random(first[i], call_.operands[i], seed_of(i));
    for (std::uint64_t made = 1; made < copies_; made *= 2) {
      engine_->copy(buffer.subspan(kMargin + (made * pitch)),
                    buffer.subspan(kMargin, std::min(made, copies_ - made) * pitch));
    }
  }
}

void Fixture::compute_expected(const TemplateLibrary& library) {
  std::vector<Span> spans = operands(0);
  for (std::size_t i = 0; i < spans.size(); ++i) {
    if (!call_.operands[i].is_output) continue;
    spans[i] = storage_[i].expected;
    engine_->fill(spans[i].subspan(0, spans[i].size() / 4 * 4), kPoison);
  }
  run_reference(*engine_, library, problem(), spans);
  if (const ProblemPtr miniature = problem().miniature()) {
    const Fixture checked(engine_, library, *miniature);
    return;
  }
  for (std::size_t i = 0; i < spans.size(); ++i) {
    if (!call_.operands[i].is_output || spans[i].size() == 0) continue;
    problem().has_host_result() ? check_expected_on_host(i) : check_expected_is_written(i);
  }
}

/// Otherwise a kernel that left the same elements out would pass.
void Fixture::check_expected_is_written(std::size_t operand) const {
  const Span expected = storage_[operand].expected;
  const std::uint64_t element = size_of(expected_dtype(call_.operands[operand].dtype));
  std::vector<std::uint32_t> words;
  for (std::uint64_t done = 0; done + 4 <= expected.size(); done += 4 * words.size()) {
    words.resize(std::min(expected.size() - done, 16 * kMiB) / 4);
    engine_->download(words.data(), expected.subspan(done), 4 * words.size());
    const auto poisoned = static_cast<std::uint64_t>(std::ranges::find(words, kPoison) - words.begin());
    if (poisoned < words.size())
      fail("the reference does not write element {} of {}, or reads outside its inputs",
           (done + (4 * poisoned)) / element, call_.operands[operand].name);
  }
}

void Fixture::check_expected_on_host(std::size_t operand) const {
  // Stretches of results, the first and the last among them, as many as the host can do in a few milliseconds.
  constexpr std::uint64_t kStretches = 8;
  constexpr double kHostFlops = 1e6;
  const std::uint64_t elements = call_.operands[operand].elements();
  const auto outputs = static_cast<double>(std::ranges::count(call_.operands, true, &Operand::is_output));
  const double affordable = kHostFlops / kStretches / outputs / problem().host_flops(operand);
  const std::uint64_t length = std::clamp<std::uint64_t>(static_cast<std::uint64_t>(affordable), 1, elements);
  const InputReader input = [&](std::size_t index, std::uint64_t element) {
    return random_input(call_.operands[index], seed_of(index), element);
  };
  const DType dtype = expected_dtype(call_.operands[operand].dtype);
  const Tolerance tolerance = problem().tolerance(operand, dtype);
  std::mt19937_64 random(elements);
  std::vector<std::byte> bytes(length * size_of(dtype));
  for (std::uint64_t stretch = 0; stretch < std::min(kStretches, elements - length + 1); ++stretch) {
    const std::uint64_t first = stretch < 2 ? stretch * (elements - length) : random() % (elements - length + 1);
    engine_->download(bytes.data(), storage_[operand].expected.subspan(first * size_of(dtype)), bytes.size());
    for (std::uint64_t i = 0; i < length; ++i) {
      const double given = to_double(element_of(bytes, dtype, i));
      const double wanted = problem().host_result(operand, first + i, input);
      if (given == wanted || (std::isnan(given) && std::isnan(wanted))) continue;
      // Half the tolerance, which leaves the other half to the candidates.
      const double allowed = (tolerance.absolute + (tolerance.relative * std::abs(wanted))) / 2;
      if (std::isfinite(wanted) && std::abs(given - wanted) <= allowed) continue;
      fail(
          "the reference kernel gives {} for element {}, but float64 gives {}, so nothing can be verified on this "
          "driver",
          given, first + i, wanted);
    }
  }
}

void Fixture::check_margins(Span whole, std::uint64_t used_bytes, DType dtype) {
  inspector_.check_margin(whole.subspan(0, kMargin), dtype);
  inspector_.check_margin(whole.subspan(kMargin + used_bytes), dtype);
}

Trial Fixture::verify(const Executable& executable) {
  const Span scratch = workspace(executable);
  const std::vector<Span> spans = operands(0);
  engine_->fill(scratch, kPoison);
  for (std::size_t i = 0; i < spans.size(); ++i) {
    if (call_.operands[i].is_output) engine_->fill(storage_[i].buffer, kPoison);
  }
  engine_->run(executable, spans, executable.default_scalars(), scratch.subspan(kMargin));

  inspector_.check_margin(engine_->arrival_counters(), DType::f32, 0);
  engine_->fill(engine_->arrival_counters(), 0);  // a faulty kernel must not take the next one with it
  check_margins(scratch, executable.workspace_bytes(), DType::f32);
  std::uint64_t results = 0;
  for (std::size_t i = 0; i < spans.size(); ++i) {
    const Operand& operand = call_.operands[i];
    if (operand.bytes == 0) continue;
    if (operand.is_output) {
      results += operand.elements();
      inspector_.check_results(spans[i], operand.dtype, storage_[i].expected, problem().tolerance(i, operand.dtype));
      check_margins(storage_[i].buffer, operand.bytes, operand.dtype);
    } else {
      inspector_.check_inputs(spans[i], operand, seed_of(i));
    }
  }

  const auto [wrong, changed, strayed] = inspector_.collect();
  std::vector<std::string> faults;
  if (wrong.failures > 0) {
    faults.push_back(fmt::format("{} of {} results are wrong, by up to {:.3g} tolerances", wrong.failures, results,
                                 wrong.worst_error));
  }
  if (changed.failures > 0) faults.push_back(fmt::format("it changed {} elements of its inputs", changed.failures));
  if (strayed.failures > 0) faults.push_back(fmt::format("it wrote {} elements outside its buffers", strayed.failures));
  return {.outcome = faults.empty() ? Outcome::ok : Outcome::wrong,
          .max_error = std::min(wrong.worst_error, std::numeric_limits<float>::max()),
          .message = join(faults, "; ")};
}

void Fixture::run(const Executable& executable) {
  next_copy_ = (next_copy_ + 1) % copies_;
  engine_->run(executable, operands(next_copy_), executable.default_scalars(), workspace(executable).subspan(kMargin));
}

}  // namespace vktune
