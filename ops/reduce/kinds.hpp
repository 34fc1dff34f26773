#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace vktune {

/// What is written: a result for each row; the rows, transformed; or running results. Shaders have it as FORM.
enum class Form : std::uint8_t { reduce, normalize, scan };

/// What a kind does with integers.
enum class Integers : std::uint8_t {
  convert,  // to floats
  keep,
  widen,  // to i64, as sums do
  test,   // against zero, for a boolean result
  bits,   // to i64; and a float becomes the i64 that has its bits as an f64
};

/// The axes that weight and bias follow.
enum class Affine : std::uint8_t { none, reduced, kept, channels };

/// See templates/reduce/fold.glsl.
enum class Shortcut : std::uint8_t { none, moments, exponentials };

/// What verification must fill the input with for a wrong result to show.
enum class Sample : std::uint8_t { uniform, near_one, nearly_all_zero, nearly_none_zero };

/// In GLSL. templates/reduce/state.glsl has the names that it may use.
struct Accumulator {
  std::string_view state;  // Real, Real2, Real3, Real4 or Ranked
  std::string_view identity;
  std::string_view map;      // of an element
  std::string_view combine;  // of the states a and b; associative and commutative
  Shortcut shortcut = Shortcut::none;
};

/// A row in float64. For a scan it ends with the element that is asked for.
struct HostRow {
  std::vector<double> x{};
  std::vector<double> dy{};
  std::vector<double> weight{};
  std::vector<double> bias{};
  double mean = 0;
  double rstd = 1;
  double parameter = 0;
  std::size_t at = 0;  // the element that is asked for
  bool has_floats = true;
};

struct HostResults {
  double first = 0;
  double second = 0;
  double y = 0;
};

/// A row of the table of reductions.
struct Kind {
  std::string_view name;
  Form form = Form::reduce;
  bool is_backward = false;
  Accumulator accumulator;

  // GLSL. `a` is the row's state.
  std::string_view constants = "Real3(0)";  // c, computed once for a row
  std::string_view apply = "x";             // an element of a normalisation's output
  std::string_view first{};
  std::string_view second{};

  Integers integers = Integers::convert;
  Affine affine = Affine::none;
  bool needs_elements = false;  // an empty row has no result
  double growth = 0;            // its absolute error grows with this power of the row's length
  Sample sample = Sample::uniform;
  double parameter = 0;  // epsilon, p or the correction, as it is tuned
  HostResults (*host)(const HostRow& row) = nullptr;

  bool is_indexed() const { return accumulator.state == "Ranked"; }

  /// Whether a backward pass takes the mean that its forward pass wrote.
  bool is_centred() const { return affine != Affine::none && name != "rms_norm"; }
};

std::span<const Kind> reduce_kinds();

/// In any letter case. Throws InputError, with the kinds that `forms` have.
const Kind& find_kind(std::string_view name, bool is_backward, std::span<const Form> forms);

/// The part of a backward pass that sums the gradients of weight and bias. It has rstd as weight, and mean as bias.
const Kind& gradients_kind();

}  // namespace vktune
