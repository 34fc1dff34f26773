#include "runtime/verification/reference.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <random>

#include "runtime/verification/inspector.hpp"
#include "support/arithmetic.hpp"
#include "support/fail.hpp"
#include "support/number.hpp"

namespace vktune {
namespace {

constexpr std::uint64_t kPieceBytes = 16 * kMiB;

std::vector<std::byte> download_piece(Engine& engine, Span whole, std::uint64_t offset) {
  std::vector<std::byte> bytes(std::min(whole.size() - offset, kPieceBytes));
  engine.download(bytes.data(), whole.subspan(offset), bytes.size());
  return bytes;
}

}  // namespace

void prepare_references(Engine& engine, const TemplateLibrary& library, const Problem& problem) {
  for (const ReferenceStage& stage : problem.reference_stages())
    engine.prepare_fixed(library, stage.kernel, stage.call);
  if (const ProblemPtr miniature = problem.miniature()) prepare_references(engine, library, *miniature);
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
    const auto executable = engine.prepare_fixed(library, stage.kernel, stage.call);
    engine.run(*executable, own, executable->default_scalars());
  }
}

InputReader inputs_on_host(const Call& call, const MadeInputs& made) {
  return [&](std::size_t index, std::uint64_t element) {
    const Operand& input = call.operands[index];
    const auto own = made.find(index);
    return own == made.end() ? random_input(input, seed_of(index), element)
                             : to_double(cast(input.dtype, own->second[element]));
  };
}

void check_on_host(Engine& engine, const Call& call, const InputReader& input, std::size_t operand, Span expected,
                   double flops) {
  // The first and the last result are among them.
  constexpr std::uint64_t kStretches = 8;
  const std::uint64_t elements = call.operands[operand].elements();
  const auto outputs = static_cast<double>(std::ranges::count(call.operands, true, &Operand::is_output));
  const double affordable = flops / kStretches / outputs / std::max(call.problem->host_flops(operand), 1.0);
  const std::uint64_t length = std::clamp<std::uint64_t>(static_cast<std::uint64_t>(affordable), 1, elements);
  const DType dtype = expected_dtype(call.operands[operand].dtype);
  const Tolerance tolerance = call.problem->tolerance(operand, dtype);
  std::mt19937_64 random(elements);
  std::vector<std::byte> bytes(length * size_of(dtype));
  for (std::uint64_t stretch = 0; stretch < std::min(kStretches, elements - length + 1); ++stretch) {
    const std::uint64_t first = stretch < 2 ? stretch * (elements - length) : random() % (elements - length + 1);
    engine.download(bytes.data(), expected.subspan(first * size_of(dtype)), bytes.size());
    for (std::uint64_t i = 0; i < length; ++i) {
      const double given = to_double(element_of(bytes, dtype, i));
      const double wanted = call.problem->host_result(operand, first + i, input);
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

Dependence find_dependence(Engine& engine, Span from_poison, Span from_values, const Operand& output,
                           std::uint32_t seed) {
  const std::size_t size = size_of(output.dtype);
  Dependence found;
  for (std::uint64_t done = 0; done < from_values.size() && !found.is_computed; done += kPieceBytes) {
    const std::vector<std::byte> one = download_piece(engine, from_poison, done);
    const std::vector<std::byte> other = download_piece(engine, from_values, done);
    if (one == other) continue;
    found.differs = true;
    for (std::size_t at = 0; at < other.size() && !found.is_computed; at += size) {
      if (std::memcmp(&one[at], &other[at], size) == 0) continue;
      const std::uint64_t element = (done + at) / size;
      found.is_computed = to_double(element_of(other, output.dtype, at / size)) != random_input(output, seed, element);
      const bool is_poison = at + 4 <= one.size() && std::memcmp(&one[at], &kPoison, 4) == 0;
      if (is_poison && !found.first_poisoned) found.first_poisoned = element;
    }
  }
  return found;
}

}  // namespace vktune
