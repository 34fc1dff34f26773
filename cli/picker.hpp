#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "cli/options.hpp"
#include "runtime/engine.hpp"
#include "runtime/selection/selector.hpp"

namespace vktune::cli {

/// Picks configs as dispatch would. It compiles them, but runs nothing. The team and the library must outlive it.
class Picker {
 public:
  struct Pick {
    Choice choice;
    double slowest_compile_seconds = 0;  // of a pipeline on the way, whether or not it gave way
  };

  Picker(const Options& options, const Team& target, const TemplateLibrary& library);

  /// The first choice, which may still give way to one that spills less.
  Choice choose(const SearchSpace& space) const { return selector_.choose(space); }

  std::vector<Prediction> predict(const SearchSpace& space) const { return selector_.predict(space); }

  /// The last word on a first choice. Threads may call it at once.
  Pick settle(const SearchSpace& space, const Choice& first) const;

  /// One for each pass.
  std::vector<std::shared_ptr<const Pipeline>> compile(const Plan& plan) const;

 private:
  Engine& engine() const;

  Selector selector_;
  int device_;
  mutable std::once_flag opening_;
  mutable std::shared_ptr<Engine> engine_;
};

}  // namespace vktune::cli
