#pragma once

#include <cstdint>
#include <map>
#include <memory>

#include "generator/problem.hpp"
#include "generator/template_library.hpp"
#include "runtime/engine.hpp"

namespace vktune {

/// A NaN whether it is read as f32, f16 or bf16, and one that no arithmetic produces. As f64 it is about 6e307.
constexpr std::uint32_t kPoison = 0x7fd57fd5;

/// The element that Inspector::fill_random writes at an index.
double random_input(const Operand& input, std::uint32_t seed, std::uint64_t index);

/// What an output should be. The spans hold its `expected_dtype`.
struct Expectation {
  Span results{};
  Tolerance tolerance{};
  Span plain = results;  // the results without the outliers, and before the scale
  double scale = 1;
  double growth = 1;  // of the tolerance, where an outlier moves a result
};

/// Makes inputs and checks results on the device, so that a candidate costs one small download however large it is.
class Inspector {
 public:
  enum class Finding : std::uint8_t { results, inputs, margins };

  struct Report {
    std::uint32_t failures = 0;
    float worst_error = 0;  // in tolerances
  };

  Inspector(std::shared_ptr<Engine> engine, const TemplateLibrary& library);

  void fill_random(Span data, const Operand& input, std::uint32_t seed);

  void check_results(Span data, DType dtype, const Expectation& expected);
  void check_inputs(Span data, const Operand& input, std::uint32_t seed);
  void check_copy(Span data, DType dtype, Span original);
  void check_margin(Span data, DType dtype, std::uint32_t word = kPoison);

  /// Waits for the checks since the last call, and returns their reports by Finding.
  std::array<Report, 3> collect();

 private:
  struct Job {
    const char* kernel = "verify/check";
    Span data;
    DType dtype = DType::f32;
    Finding finding = Finding::results;
    std::uint32_t seed = 0;
    Expectation expected{};
    Distribution distribution{};
  };

  /// All that decides a job's plan: its kernel, dtype, finding and seed, and the bytes of its first three spans.
  using PlanKey =
      std::tuple<std::string_view, DType, Finding, std::uint32_t, std::uint64_t, std::uint64_t, std::uint64_t>;

  void run(const Job& job);
  std::shared_ptr<const Executable> prepare(const Job& job, std::span<const Span> spans, std::uint32_t seed) const;

  std::shared_ptr<Engine> engine_;
  const TemplateLibrary* library_;
  Buffer reports_;
  std::map<PlanKey, std::shared_ptr<const Executable>> plans_;  // every candidate needs the same dozen
};

}  // namespace vktune
