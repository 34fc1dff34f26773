#pragma once

#include <gtest/gtest.h>

#include <cstddef>
#include <functional>
#include <memory>
#include <vector>

#include "generator/view.hpp"
#include "runtime/dispatch/operation.hpp"
#include "tests/helpers/dice.hpp"
#include "vktune/device.hpp"

namespace vktune::test {

using Values = std::vector<double>;

/// A tensor in a buffer of its own, with NaN in its gaps and margins. Values go in row-major order of the shape.
class TestTensor {
 public:
  /// `lead` elements misalign it.
  TestTensor(std::shared_ptr<Engine> engine, View view, std::int64_t lead = 0);

  const Tensor& tensor() const { return tensor_; }
  operator const Tensor&() const { return tensor_; }

  /// Rounds to the dtype.
  void fill(const std::function<Scalar(std::size_t index)>& value);

  /// Also expects that nothing around the elements has changed.
  Values read() const;
  std::vector<Scalar> read_exactly() const;

 private:
  std::size_t byte_of(std::size_t index) const;

  std::shared_ptr<Engine> engine_;
  Buffer buffer_;
  Tensor tensor_;
  std::vector<std::byte> blank_;
};

/// Sizes whose product is at most about `most`. Multiples of 8 come often, because only they make wide vectors legal.
Sizes random_shape(Dice& dice, std::int64_t rank, std::int64_t most);

/// Often dense; else permuted, padded, stepped or reversed.
View random_view(Dice& dice, DType dtype, const Sizes& shape);

/// An element's position in a tensor that is broadcast to `shape`, or that has size 1 on the axes it lacks.
std::size_t broadcast_index(std::size_t index, const Sizes& shape, const Sizes& own);

/// NaN equals NaN.
testing::AssertionResult are_close(const Values& actual, const Values& expected, Tolerance tolerance = {});

/// Runs operations through real dispatch, on configs that a test picks.
class TensorTest : public testing::Test {
 protected:
  TestTensor make(DType dtype, const Sizes& shape, const Values& values = {}) const;

  /// A random legal config of one template, or of any. Only those that take long to compile are left out.
  Config random_config(Dice& dice, const Call& call, std::string_view only = {}) const;

  /// With the default config if none is given. Returns the number of dispatches.
  template <typename Fields>
  std::uint64_t run(const Fields& operation, const Call& call, const std::string& config) const {
    std::vector<Winner> winners;
    if (!config.empty()) {
      const SearchSpace space(library_, engine_->info(), call);
      space.require_legal(library_.parse_config(config));
      engine_->prepare(space, library_.parse_config(config));  // dispatch would take the default if it did not compile
      winners.push_back({.device = engine_->info().identity, .problem = call.problem->key(), .config = config});
    }
    Dispatcher dispatcher(engine_, {.winners = winners});
    const Backstage backstage;  // a proof's launches would count
    const std::uint64_t before = engine_->counters().dispatches;
    if constexpr (std::derived_from<Fields, Operation>) {
      run_operation(dispatcher, "test", operation);
    } else {
      detail::Entry<Fields>::run(dispatcher, operation);
    }
    engine_->synchronize();  // before the dispatcher goes
    return engine_->counters().dispatches - before;
  }

  template <typename Fields>
  std::uint64_t run(const Fields& operation, const std::string& config = {}) const {
    return run(operation, call_of(operation), config);
  }

  template <typename Fields>
  Call call_of(const Fields& operation) const {
    return detail::Entry<Fields>::call(engine_->info(), operation);
  }

  const std::shared_ptr<Engine>& engine() const { return engine_; }
  const TemplateLibrary& library() const { return library_; }

 private:
  std::shared_ptr<Engine> engine_ = Engine::open(0);
  TemplateLibrary library_;
};

}  // namespace vktune::test
