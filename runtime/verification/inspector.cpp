#include "runtime/verification/inspector.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "generator/shader_types.hpp"
#include "support/number.hpp"

namespace vktune {
namespace {

std::vector<std::pair<std::string, Scalar>> scalars_of(const Expectation& expected, const Distribution& distribution) {
  return {{"absolute", expected.tolerance.absolute},
          {"relative", expected.tolerance.relative},
          {"scale", expected.scale},
          {"growth", expected.growth},
          {"centre", distribution.centre},
          {"radius", distribution.radius},
          {"share", distribution.share},
          {"level", distribution.level},
          {"step", distribution.step}};
}

}  // namespace

double random_input(const Operand& input, std::uint32_t seed, std::uint64_t index) {
  std::uint32_t hash = (seed + static_cast<std::uint32_t>(index)) * 0x9e3779b1U;
  hash = (hash ^ (hash >> 16U)) * 0x85ebca6bU;
  hash = (hash ^ (hash >> 13U)) * 0xc2b2ae35U;
  const float value = static_cast<float>(std::bit_cast<std::int32_t>((hash ^ (hash >> 16U)) | 0x100U) >> 8) / 8388608;
  return to_double(cast(input.dtype, input.distribution.value_at(value)));
}

Inspector::Inspector(std::shared_ptr<Engine> engine, const TemplateLibrary& library)
    : engine_(std::move(engine)), library_(&library), reports_(engine_->allocate(3 * sizeof(Report))) {
  engine_->fill(reports_, 0);
}

void Inspector::fill_random(Span data, const Operand& input, std::uint32_t seed) {
  run({.kernel = "verify/fill", .data = data, .dtype = input.dtype, .seed = seed, .distribution = input.distribution});
}

void Inspector::check_results(Span data, DType dtype, const Expectation& expected) {
  run({.data = data, .dtype = dtype, .expected = expected});
}

void Inspector::check_inputs(Span data, const Operand& input, std::uint32_t seed) {
  run({.data = data,
       .dtype = input.dtype,
       .finding = Finding::inputs,
       .seed = seed,
       .distribution = input.distribution});
}

void Inspector::check_copy(Span data, DType dtype, Span original) {
  if (is_floating(dtype)) dtype = size_of(dtype) == 2 ? DType::i16 : DType::i32;  // so that bits are compared
  run({.data = data, .dtype = dtype, .finding = Finding::inputs, .expected = {.results = original}});
}

void Inspector::check_margin(Span data, DType dtype, std::uint32_t word) {
  run({.data = data, .dtype = size_of(dtype) == 8 ? DType::f32 : dtype, .finding = Finding::margins, .seed = word});
}

std::array<Inspector::Report, 3> Inspector::collect() {
  std::array<Report, 3> reports;
  engine_->download(reports.data(), reports_, sizeof reports);
  engine_->fill(reports_, 0);
  return reports;
}

void Inspector::run(const Job& job) {
  constexpr std::uint64_t kMostElements = std::uint64_t{1} << 28U;  // the kernels index in 32 bits
  const std::uint64_t element = size_of(job.dtype);
  const std::uint64_t wide = size_of(expected_dtype(job.dtype));
  const std::uint64_t elements = job.data.size() / element;
  const auto finding = static_cast<std::uint64_t>(job.finding);
  for (std::uint64_t first = 0; first < elements; first += kMostElements) {
    const std::uint64_t count = std::min(kMostElements, elements - first);
    const auto part_of = [&](Span all) { return all.size() > 0 ? all.subspan(first * wide, count * wide) : Span(); };
    const std::array spans = {job.data.subspan(first * element, count * element), part_of(job.expected.results),
                              part_of(job.expected.plain), reports_.subspan(finding * sizeof(Report), sizeof(Report))};
    const std::uint32_t seed = job.seed + (job.finding == Finding::margins ? 0 : static_cast<std::uint32_t>(first));
    auto& plan = plans_[{job.kernel, job.dtype, job.finding, seed, spans[0].size(), spans[1].size(), spans[2].size()}];
    if (!plan) plan = prepare(job, spans, seed);
    std::vector<Scalar> scalars;
    for (const auto& [name, value] : scalars_of(job.expected, job.distribution)) scalars.push_back(value);
    engine_->run(*plan, spans, scalars);
  }
}

std::shared_ptr<const Executable> Inspector::prepare(const Job& job, std::span<const Span> spans,
                                                     std::uint32_t seed) const {
  Call call{.problem = nullptr,
            .variables = {{"DTYPE", static_cast<std::int64_t>(job.dtype)},
                          {"POISON", kPoison},
                          {"count", spans[0].size() / size_of(job.dtype)},
                          {"seed", seed}},
            .operands = {{.name = "data", .dtype = job.dtype, .bytes = spans[0].size()},
                         {.name = "expected", .bytes = spans[1].size()},
                         {.name = "plain", .bytes = spans[2].size()},
                         {.name = "report", .bytes = spans[3].size()}},
            .scalars = scalars_of(job.expected, job.distribution)};
  declare_choice(call, "AGAINST", job.expected.results.size() > 0 ? Finding::results : job.finding,
                 {"expected", "random_inputs", "seed_words"});
  declare_types(call, arithmetic_type(job.dtype));
  declare_operand(call, call.operands[0]);
  return engine_->prepare_fixed(*library_, job.kernel, call);
}

}  // namespace vktune
