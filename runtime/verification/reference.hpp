#pragma once

// A problem's expected results: running its reference kernels, and checking those in turn.

#include <cstdint>
#include <optional>
#include <span>

#include "generator/template_library.hpp"
#include "runtime/engine.hpp"

namespace vktune {

/// Of the random values of an operand.
constexpr std::uint32_t seed_of(std::size_t operand) {
  return 0x632be5abU * static_cast<std::uint32_t>(operand + 1);
}

/// Compiles the reference kernels that a fixture will run.
void prepare_references(Engine& engine, const TemplateLibrary& library, const Problem& problem);

/// `spans` are the dense call's, but the outputs hold their `expected_dtype`.
void run_reference(Engine& engine, const TemplateLibrary& library, const Problem& problem, std::span<const Span> spans);

/// Reads the inputs of a fixture: the made ones, and else the random ones. Both arguments must outlive it.
InputReader inputs_on_host(const Call& call, const MadeInputs& made);

/// Throws Error unless stretches of an output's expected results match float64 on the host. They are as long as `flops`
/// allow for all outputs.
void check_on_host(Engine& engine, const Call& call, const InputReader& input, std::size_t operand, Span expected,
                   double flops);

/// How a reference's results follow what an output held before.
struct Dependence {
  bool differs = false;
  bool is_computed = false;  // rather than left as it was
  std::optional<std::uint64_t> first_poisoned{};
};

/// The reference wrote `from_poison` over poison, and `from_values` over the random values of `output`.
Dependence find_dependence(Engine& engine, Span from_poison, Span from_values, const Operand& output,
                           std::uint32_t seed);

}  // namespace vktune
