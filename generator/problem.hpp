#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "generator/expression.hpp"
#include "vktune/dtype.hpp"

namespace vktune {

class Problem;
using ProblemPtr = std::shared_ptr<const Problem>;

/// A part of a tuning key, named as in a workload file.
struct Field {
  std::string name;
  std::variant<std::int64_t, std::string> value;
  bool is_default = false;  // left out of the key, so that a new field leaves old keys as they are
};

struct Operand {
  std::string name;
  DType dtype = DType::f32;
  std::uint64_t bytes = 0;  // from the first element to the end of the last; 0 if the call has no such operand
  bool is_output = false;

  std::uint64_t elements() const { return bytes / size_of(dtype); }
};

/// A problem with what its key leaves out: strides, alignment and the epilogue.
struct Call {
  ProblemPtr problem;
  Variables variables;
  std::vector<Operand> operands;
  std::vector<std::pair<std::string, float>> scalars;  // may change from one dispatch of a plan to the next
};

/// A result passes if |result - expected| <= absolute + relative * |expected|.
struct Tolerance {
  double absolute = 0;
  double relative = 0;
};

/// The relative error of rounding to a dtype, with a little to spare.
double storage_roundoff(DType dtype);

/// Gives an element of an operand.
using InputReader = std::function<double(std::size_t operand, std::uint64_t element)>;

/// What to compute. The tuner, the database and the selector see a family only through this and `Family`.
class Problem : public std::enable_shared_from_this<Problem> {
 public:
  virtual ~Problem() = default;

  virtual std::string_view family() const = 0;
  virtual DType dtype() const = 0;

  /// Without the dtype.
  virtual std::vector<Field> fields() const = 0;

  virtual double flops() const = 0;

  /// Each input and output counted once.
  virtual double bytes() const = 0;

  /// How unlike another problem of the family is, in doublings of a size. Nothing if its winner says nothing here.
  virtual std::optional<double> distance(const Problem& other) const = 0;

  /// The call that the tuner measures: dense, aligned operands.
  virtual Call dense_call() const = 0;

  /// An element of an output of the dense call, in float64.
  virtual double host_result(std::size_t operand, std::uint64_t element, const InputReader& input) const = 0;

  /// For the dense call on inputs that are uniform in [-1, 1], with results stored as `output`.
  virtual Tolerance tolerance(DType output) const = 0;

  /// Such as "gemm:m=64,n=64,k=64,dtype=f32". `parse_problem` reads it back.
  std::string key() const;

  /// Whether memory limits it on any GPU, so that GB/s says more than TFLOP/s.
  bool memory_bound() const { return flops() < 10 * bytes(); }
};

}  // namespace vktune
