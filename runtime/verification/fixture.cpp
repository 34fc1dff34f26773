#include "runtime/verification/fixture.hpp"

#include <algorithm>
#include <random>

#include "runtime/verification/reference.hpp"
#include "support/arithmetic.hpp"
#include "support/fail.hpp"
#include "support/number.hpp"
#include "support/text.hpp"

namespace vktune {
namespace {

constexpr std::uint64_t kMargin = 64 * kKiB;
constexpr std::uint64_t kGap = 4 * kBufferAlignment;  // of poison, between two copies of an input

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

/// An output as it starts out if the kernel reads it. Floats are eighths, which every dtype holds exactly.
Operand before_run(Operand output, DType dtype) {
  output.dtype = dtype;
  if (is_floating(dtype)) output.distribution = {.step = 0.125};
  return output;
}

}  // namespace

void check_fixture_fits(const Problem& problem, const DeviceInfo& device) {
  const Call call = problem.dense_call();
  const std::uint64_t copies = input_copies(call, device);
  const std::vector<std::size_t> with_outliers = problem.outliers().operands;
  double total = 0;
  double largest = 0;
  for (const Operand& operand : call.operands) {
    const auto bytes = static_cast<double>(buffer_bytes(operand, copies));
    const auto expected = static_cast<double>(expected_bytes(operand));
    total += bytes + (with_outliers.empty() ? expected : 2 * expected);
    largest = std::max({largest, bytes, expected});
  }
  for (const std::size_t i : with_outliers) total += static_cast<double>(buffer_bytes(call.operands[i], 1));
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

Fixture::Fixture(std::shared_ptr<Engine> engine, const TemplateLibrary& library, const Problem& problem,
                 const FixtureOptions& options)
    : engine_(std::move(engine)),
      library_(&library),
      inspector_(engine_, library),
      call_(problem.dense_call()),
      copies_(options.is_timed ? input_copies(call_, engine_->info()) : 1),
      outliers_(options.has_outliers ? problem.outliers() : Outliers()),
      given_(options.inputs) {
  given_.resize(call_.operands.size());
  for (const Operand& operand : call_.operands) {
    storage_.push_back({.buffer = engine_->allocate(buffer_bytes(operand, copies_)),
                        .pitch = operand.is_output ? 0 : pitch_of(operand)});
  }
  const MadeInputs made = problem.make_inputs(inputs_on_host(call_, MadeInputs()));
  upload(made);
  write_inputs();
  expected_ = compute_expected(operands(0));
  problem.has_host_result() ? check_built_in_reference(made, options.host_flops)
                            : check_users_reference(!options.is_timed);
  std::erase_if(outliers_.operands, [&](std::size_t i) { return call_.operands[i].bytes == 0; });
  if (outliers_.operands.empty()) return;
  write_outliers();
  expected_with_outliers_ = compute_expected(operands_with_outliers());
}

std::vector<Span> Fixture::operands(std::uint64_t copy) const {
  std::vector<Span> spans;
  for (std::size_t i = 0; i < storage_.size(); ++i) {
    spans.push_back(storage_[i].buffer.subspan(kMargin + (copy * storage_[i].pitch), call_.operands[i].bytes));
  }
  return spans;
}

std::vector<Span> Fixture::operands_with_outliers() const {
  std::vector<Span> spans = operands(0);
  for (const std::size_t i : outliers_.operands) spans[i] = storage_[i].with_outliers.subspan(kMargin, spans[i].size());
  return spans;
}

/// A power of two, so that the results scale exactly. f16 has no room for it.
float Fixture::scale() const {
  return outliers_.is_linear && problem().dtype() != DType::f16 ? 0x1p-30F : 1;
}

Span Fixture::workspace(const Executable& executable) {
  const std::uint64_t bytes = executable.workspace_bytes() + (2 * kMargin);
  if (workspace_.size() < bytes) {
    workspace_ = {};
    workspace_ = engine_->allocate(bytes);
  }
  return workspace_.subspan(0, bytes);
}

void Fixture::upload(const MadeInputs& made) {
  for (const auto& [i, values] : made) {
    if (values.empty()) continue;
    const std::vector<std::byte> bytes = to_bytes(call_.operands[i].dtype, values);
    given_[i] = storage_[i].made = engine_->allocate(bytes.size());
    engine_->upload(given_[i], bytes.data(), bytes.size());
  }
}

void Fixture::write_inputs() {
  const std::vector<Span> first = operands(0);
  for (std::size_t i = 0; i < storage_.size(); ++i) {
    const auto& [buffer, pitch, with_outliers, original] = storage_[i];
    if (call_.operands[i].is_output || call_.operands[i].bytes == 0) continue;
    engine_->fill(buffer, kPoison);
    if (given_[i].size() > 0) {
      engine_->copy(first[i], given_[i]);
    } else {
      inspector_.fill_random(first[i], call_.operands[i], seed_of(i));
    }
    for (std::uint64_t made = 1; made < copies_; made *= 2) {
      engine_->copy(buffer.subspan(kMargin + (made * pitch)),
                    buffer.subspan(kMargin, std::min(made, copies_ - made) * pitch));
    }
  }
}

/// Few, so that most windows have none. The later inputs get one each: two products of outliers might cancel, and leave
/// an error that neither the result nor one outlier accounts for.
void Fixture::write_outliers() {
  constexpr std::uint64_t kMostOutliers = 4;
  for (const std::size_t i : outliers_.operands) {
    Operand input = call_.operands[i];
    const bool is_first = i == outliers_.operands.front();
    const float factor = is_first ? scale() : 1;
    input.distribution.radius *= factor;
    const Buffer& buffer = storage_[i].with_outliers = engine_->allocate(buffer_bytes(input, 1));
    engine_->fill(buffer, kPoison);
    inspector_.fill_random(buffer.subspan(kMargin, input.bytes), input, seed_of(i));
    std::mt19937_64 random(input.elements() + i);
    const std::uint64_t count = is_first ? std::min(ceil_div<std::uint64_t>(input.elements(), 64), kMostOutliers) : 1;
    for (std::uint64_t made = 0; made < count; ++made) {
      const double share = 0.5 + (static_cast<double>(random() >> 40U) / 0x1p25);
      const std::uint64_t bits = to_bits(
          input.dtype, (made % 2 == 0 ? share : -share) * factor * (is_first ? outliers_.size : outliers_.later_size));
      const std::uint64_t size = size_of(input.dtype);
      engine_->upload(buffer.subspan(kMargin + (random() % input.elements() * size), size), &bits, size);
    }
  }
}

std::vector<Buffer> Fixture::compute_expected(std::vector<Span> spans) {
  std::vector<Buffer> expected;
  for (std::size_t i = 0; i < spans.size(); ++i) {
    const Operand& operand = call_.operands[i];
    const Buffer& results = expected.emplace_back(engine_->allocate(expected_bytes(operand)));
    if (!operand.is_output) continue;
    spans[i] = results;
    engine_->fill(results.subspan(0, results.size() / 4 * 4), kPoison);
    if (reads_outputs_) inspector_.fill_random(results, before_run(operand, expected_dtype(operand.dtype)), seed_of(i));
  }
  run_reference(*engine_, *library_, problem(), spans);
  return expected;
}

void Fixture::check_built_in_reference(const MadeInputs& made, double host_flops) {
  if (const ProblemPtr miniature = problem().miniature()) {
    const Fixture checked(engine_, *library_, *miniature,
                          {.is_timed = false, .has_outliers = false, .host_flops = host_flops});
    return;
  }
  for (std::size_t i = 0; i < expected_.size(); ++i) {
    if (expected_[i].size() > 0)
      check_on_host(*engine_, call_, inputs_on_host(call_, made), i, expected_[i], host_flops);
  }
}

/// A second run shows whether what the outputs held matters: because the reference reads them, or leaves elements out.
/// The tuner refuses the latter, as a kernel that left the same ones out would pass.
void Fixture::check_users_reference(bool may_leave_elements) {
  reads_outputs_ = true;
  std::vector<Buffer> from_values = compute_expected(operands(0));
  std::vector<Dependence> found;
  for (std::size_t i = 0; i < expected_.size(); ++i) {
    const Operand output = before_run(call_.operands[i], expected_dtype(call_.operands[i].dtype));
    found.push_back(find_dependence(*engine_, expected_[i], from_values[i], output, seed_of(i)));
  }
  reads_outputs_ = std::ranges::any_of(found, &Dependence::differs);
  expected_ = std::move(from_values);
  if (may_leave_elements || std::ranges::any_of(found, &Dependence::is_computed)) return;
  for (std::size_t i = 0; i < found.size(); ++i) {
    if (const auto element = found[i].first_poisoned)
      fail("the reference does not write element {} of {}, or reads outside its inputs", *element,
           call_.operands[i].name);
  }
}

void Fixture::check_margins(Span whole, std::uint64_t used_bytes, DType dtype) {
  inspector_.check_margin(whole.subspan(0, kMargin), dtype);
  inspector_.check_margin(whole.subspan(kMargin + used_bytes), dtype);
}

Expectation Fixture::expectation(std::size_t output, Inputs inputs) const {
  const Tolerance tolerance = problem().tolerance(output, call_.operands[output].dtype);
  if (inputs == Inputs::plain) return {.results = expected_[output], .tolerance = tolerance};
  return {.results = expected_with_outliers_[output],
          .tolerance = tolerance,
          .plain = expected_[output],
          .scale = scale(),
          .growth = outliers_.size};
}

Trial Fixture::verify(const Executable& executable) {
  Trial plain = verify_on(executable, Inputs::plain);
  if (plain.outcome != Outcome::ok || outliers_.operands.empty()) return plain;
  Trial second = verify_on(executable, Inputs::with_outliers);
  second.max_error = std::max(second.max_error, plain.max_error);
  if (second.outcome != Outcome::ok) second.message.insert(0, "with outliers among its inputs, ");
  return second;
}

Trial Fixture::verify_on(const Executable& executable, Inputs inputs) {
  const Span scratch = workspace(executable);
  const std::vector<Span> spans = inputs == Inputs::plain ? operands(0) : operands_with_outliers();
  engine_->fill(scratch, kPoison);
  for (std::size_t i = 0; i < spans.size(); ++i) {
    const Operand& operand = call_.operands[i];
    if (!operand.is_output) continue;
    engine_->fill(storage_[i].buffer, kPoison);
    if (reads_outputs_) inspector_.fill_random(spans[i], before_run(operand, operand.dtype), seed_of(i));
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
      inspector_.check_results(spans[i], operand.dtype, expectation(i, inputs));
      check_margins(storage_[i].buffer, operand.bytes, operand.dtype);
    } else if (given_[i].size() > 0) {
      inspector_.check_copy(spans[i], operand.dtype, given_[i]);
    } else if (inputs == Inputs::plain) {
      inspector_.check_inputs(spans[i], operand, seed_of(i));
    }
  }

  const auto [wrong, changed, strayed] = inspector_.collect();
  is_damaged_ = is_damaged_ || changed.failures > 0 || strayed.failures > 0;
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
