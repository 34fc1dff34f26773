#pragma once

#include <compare>
#include <cstddef>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "generator/formula/primitives.hpp"
#include "graph/layout.hpp"
#include "graph/routine.hpp"

namespace vktune::graph {

using BufferId = std::size_t;

/// Stands for the tensor that a formula shares with the kernel that it is fused into.
constexpr BufferId kOwn = kNone - 1;

/// The element of a buffer for each index.
struct Place {
  BufferId buffer = kNone;
  DType dtype = DType::f32;
  Layout layout{};

  /// The layout must have strides on the shape. It has no span.
  Tensor tensor(const Sizes& shape) const;

  auto operator<=>(const Place&) const = default;
};

/// A formula that is being put together, for each index from 0 to `count`. Equal terms are one.
class Terms {
 public:
  using Id = std::size_t;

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

  /// With only some outputs, and only what they need. A leaf that is kOwn comes first.
  Terms with_outputs(const std::function<bool(const Output&)>& is_kept) const;

  DType compute() const { return compute_; }
  std::int64_t count() const { return count_; }
  double cost() const { return cost_; }
  const std::vector<Place>& leaves() const { return leaves_; }

  /// Of the leaves, then of the outputs.
  std::vector<Layout> layouts() const;

  bool is_copy() const { return terms_.size() == 1 && leaves_.size() == 1 && outputs.size() == 1; }

  /// A definition for `Formula`.
  std::string text() const;

  std::vector<Output> outputs;

 private:
  struct Term {
    std::size_t leaf = kNone;
    std::string literal{};
    const Primitive* primitive = nullptr;
    std::vector<Id> operands{};

    auto operator<=>(const Term&) const = default;
  };

  Id add(Term term);
  std::string name_of(Id id) const;

  /// `copies` has the terms of `other` that are already here.
  Id import(const Terms& other, Id id, std::map<Id, Id>& copies);

  DType compute_;
  std::int64_t count_;
  double cost_ = 0;
  std::vector<Place> leaves_;
  std::vector<Term> terms_;
  std::map<Term, Id> ids_;
};

}  // namespace vktune::graph
