#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "generator/expression.hpp"
#include "generator/shader_source.hpp"
#include "support/number.hpp"
#include "vktune/precision.hpp"
#include "vktune/tensor.hpp"

namespace vktune {

class Problem;
struct Primitive;
using ProblemPtr = std::shared_ptr<const Problem>;

/// A part of a tuning key, named as in a workload file.
struct Field {
  std::string name;
  std::variant<std::int64_t, std::string, std::vector<std::int64_t>> value;
  bool is_default = false;  // left out of the key, so that a new field leaves old keys as they are

  std::string text() const;
};

/// A field that names an enum's value. The first is the default.
template <typename Enum, typename Names>
Field choice_field(std::string name, Enum value, const Names& names) {
  return {std::move(name), std::string(names.at(static_cast<std::size_t>(value))), value == Enum()};
}

/// How verification fills an input: uniformly, but for a share that have one `level`. Integers are truncated.
struct Distribution {
  float centre = 0;
  float radius = 1;  // a power of two, so that the host and the device round alike
  float share = 0;
  float level = 0;
  float step = 0;  // a share of the radius, and a power of two, that values are multiples of

  /// For a number from -1 up to 1.
  float value_at(float uniform) const;
};

/// Throws InputError.
Distribution uniform_between(double low, double high);

/// Neighbours with one name are the elements of an array argument.
struct Operand {
  std::string name;
  DType dtype = DType::f32;
  std::uint64_t bytes = 0;  // from the lowest element to the end of the highest; 0 if the call has no such operand
  bool is_output = false;
  std::uint64_t origin = 0;  // the bytes before the first element, where shaders point; only negative strides have any
  Distribution distribution{};

  std::uint64_t elements() const { return bytes / size_of(dtype); }
};

/// Integer arguments that are arrays.
using Arrays = std::map<std::string, std::vector<std::int64_t>>;

/// A problem with what its key leaves out: strides, alignment and the epilogue.
struct Call {
  ProblemPtr problem;
  Variables variables;
  std::vector<Operand> operands;
  std::vector<std::pair<std::string, Scalar>> scalars;  // may change from one dispatch of a plan to the next
  Arrays arrays{};
  Macros macros{};
  std::map<std::string, std::shared_ptr<const Call>> parts{};  // lesser calls that a template may hand work to
  std::optional<std::size_t> joint{};                          // the operand that a fused formula may take the place of
  bool is_formula = false;                                     // whether a fused formula is the whole kernel
  std::string kernel{};                             // the template of a call that has no problem, and so is not tuned
  double watchdog_flops = 0;                        // its cost in f32 operations, where that is more than its problem's
  std::vector<const Primitive*> functions{};        // of the maths library, which its formula calls
  std::uint64_t most_workspace_bytes = UINT64_MAX;  // less when memory is short
};

/// A result passes if |result - expected| <= absolute + relative * |expected|.
struct Tolerance {
  double absolute = 0;
  double relative = 0;
};

/// Verification's second inputs: the first ones again, but for a few elements that are far larger than the rest.
/// A result that those do not move keeps its tolerance, so no outlier may cost another window any precision.
struct Outliers {
  std::vector<std::size_t> operands{};  // the inputs that get them. With none, there are no second inputs.
  double size = 1;
  bool is_linear = false;    // in the first of those inputs, which can then be made tiny too
  double later_size = size;  // in the other inputs
};

/// Large enough to show in an f32 sum, and small enough that a few of them add up within the dtype.
constexpr double outlier_size(DType dtype) {
  return dtype == DType::f16 ? 0x1p13 : 0x1p24;
}

/// The relative error of rounding to a dtype, with a little to spare.
double storage_roundoff(DType dtype);

/// The dtype in which verification keeps the expected values of an output.
constexpr DType expected_dtype(DType output) {
  return computes_in_f32(output) ? DType::f32 : output;
}

/// How far apart two sizes are, for Problem::distance.
double doublings(std::int64_t one, std::int64_t other);

/// A kernel on the way to the expected results.
struct ReferenceStage {
  Call call;
  std::string kernel;
  std::vector<std::optional<std::size_t>> operands;  // those of the dense call; none is the tensor between two stages
};

/// Gives an element of an operand.
using InputReader = std::function<double(std::size_t operand, std::uint64_t element)>;

/// All the elements of some inputs, by operand.
using MadeInputs = std::map<std::size_t, std::vector<double>>;

/// What to compute. The tuner, the database and the selector see a family only through this and `Family`.
class Problem : public std::enable_shared_from_this<Problem> {
 public:
  virtual ~Problem() = default;

  virtual std::string_view family() const = 0;
  virtual DType dtype() const = 0;

  virtual Precision precision() const { return Precision::highest; }

  /// Without the dtype.
  virtual std::vector<Field> fields() const = 0;

  virtual double flops() const = 0;

  /// Each input and output counted once. By default, those of the dense call.
  virtual double bytes() const;

  /// How unlike another problem of the family is, in doublings of a size. Nothing if its results say nothing here.
  /// Problems that have a distance form classes.
  virtual std::optional<double> distance(const Problem& other) const = 0;

  /// The call that the tuner measures: dense, aligned operands.
  virtual Call dense_call() const = 0;

  /// The inputs of the dense call that random numbers cannot stand for, such as sorted rows or an earlier pass's
  /// results.
  virtual MadeInputs make_inputs(const InputReader& /*random*/) const { return {}; }

  /// The dense call for the family's reference kernel: its outputs have their `expected_dtype`.
  virtual Call reference_call() const;

  /// By default, the family's reference kernel on the reference call.
  virtual std::vector<ReferenceStage> reference_stages() const;

  /// The problem without its fused formula. Only such problems have a distance.
  virtual const Problem& unfused() const { return *this; }

  /// The fields that a workload must add to the key's, because the key has only their hash.
  virtual std::vector<Field> code() const { return {}; }

  /// Whether the host can check the reference kernel. It cannot for a user's.
  virtual bool has_host_result() const { return true; }

  /// An element of an output of the dense call, in float64. A problem whose miniature is checked needs none.
  virtual double host_result(std::size_t operand, std::uint64_t element, const InputReader& input) const;

  /// The operations that one `host_result` takes.
  virtual double host_flops(std::size_t /*operand*/) const { return 1; }

  /// A smaller problem to check the reference kernel on, where one `host_result` would take too long. Else null.
  virtual ProblemPtr miniature() const { return nullptr; }

  /// For an output of the dense call that is stored as `stored`.
  virtual Tolerance tolerance(std::size_t operand, DType stored) const = 0;

  virtual Outliers outliers() const { return {}; }

  /// Such as "gemm:m=64,n=64,k=64,dtype=f32". `parse_problem` reads it back.
  std::string key() const;

  /// For tables, such as "gemm 64x64x64 f32".
  std::string title() const;

  /// Whether memory limits it on any GPU, so that GB/s says more than TFLOP/s.
  bool memory_bound() const { return flops() < 10 * bytes(); }

 protected:
  /// The middle of the title. By default the fields, with no names where the values say enough.
  virtual std::string brief() const;

  /// For `distance`: f16 and bf16 are of one class.
  bool is_as_wide_as(const Problem& other) const { return size_of(other.dtype()) == size_of(dtype()); }
  double dtype_distance(const Problem& other) const { return other.dtype() == dtype() ? 0 : 0.25; }
};

}  // namespace vktune
