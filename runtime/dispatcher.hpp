#pragma once

#include <concepts>
#include <memory>
#include <span>

#include "generator/template_library.hpp"
#include "runtime/engine.hpp"
#include "runtime/plan_cache.hpp"
#include "runtime/selector.hpp"
#include "vktune/gemm.hpp"

namespace vktune {

/// From a call of any family to recorded work: select, compile, cache, run.
class Dispatcher {
 public:
  Dispatcher(std::shared_ptr<Engine> engine, const std::vector<Winner>& winners)
      : engine_(std::move(engine)), selector_(library_, engine_->info().identity, winners) {}

  Engine& engine() const { return *engine_; }

  Selection explain(Call call) const;

  /// Null if the key has not been seen.
  std::shared_ptr<const Executable> cached(CallKey key) {
    engine_->check_not_forked();
    return plans_.find(key);
  }

  /// `describe` gives the Call. It runs only the first time that a key is seen.
  template <std::invocable Describe>
  std::shared_ptr<const Executable> executable(CallKey key, const Describe& describe) {
    if (auto known = cached(key)) return known;
    auto executable = build(describe());
    plans_.insert(key, executable);
    return executable;
  }

 private:
  SearchSpace space(Call call) const { return {library_, engine_->info(), std::move(call)}; }

  std::shared_ptr<const Executable> build(Call call) const;

  std::shared_ptr<Engine> engine_;
  TemplateLibrary library_;
  Selector selector_;
  PlanCache plans_;
};

/// Throws InputError.
void dispatch_gemm(Dispatcher& dispatcher, const Gemm& gemm);

}  // namespace vktune
