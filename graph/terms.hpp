#pragma once

#include <compare>
#include <cstddef>
#include <functional>
#include <map>
#include <vector>

#include "graph/nodes.hpp"

namespace vktune::graph {

using BufferId = std::size_t;

/// Stands for the tensor that a formula shares with the kernel that it is fused into.
constexpr BufferId kJoint = kNone - 1;

/// The element of a buffer for each index.
struct Place {
  BufferId buffer = kNone;
  DType dtype = DType::f32;
  Layout layout{};

  /// The layout must have strides on the shape. It has no span.
  Tensor tensor(const Sizes& shape) const;

  auto operator<=>(const Place&) const = default;
};

/// A formula that is being put together, for each index from 0 to `count`, with the places of its inputs and outputs.
class Terms {
 public:
  using Id = StepId;

  struct Output {
    Id term = 0;
    Place place;
  };

  Terms(DType compute, std::int64_t count) : compute_(compute), count_(count) {}

  Id leaf(const Place& place);
  Id literal(Scalar value);
  Id apply(const Primitive* primitive, std::vector<Id> operands);

  /// As if it had been stored and read again, so that fusion changes no result. The compute type must hold the dtype.
  Id rounded(Id term, DType dtype);

  /// Appends the formula that comes after it. What that reads of this one's outputs, it takes from their terms.
  void append(const Terms& later);

  /// With only some outputs, and only what they need. A leaf that is kJoint comes first.
  Terms with_outputs(const std::function<bool(const Output&)>& is_kept) const;

  DType compute() const { return compute_; }
  std::int64_t count() const { return count_; }
  double cost() const { return steps_.cost(); }
  const std::vector<Place>& leaves() const { return leaves_; }

  /// Of the leaves, then of the outputs.
  std::vector<Layout> layouts() const;

  bool is_copy() const { return steps_.size() == 1 && leaves_.size() == 1 && outputs.size() == 1; }

  Formula formula() const;

  std::vector<Output> outputs;

 private:
  /// `copies` has the terms of `other` that are already here.
  Id import(const Terms& other, Id id, std::map<Id, Id>& copies);

  DType compute_;
  std::int64_t count_;
  std::vector<Place> leaves_;
  FormulaSteps steps_;
};

}  // namespace vktune::graph
