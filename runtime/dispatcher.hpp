#pragma once

#include <concepts>
#include <memory>
#include <mutex>
#include <span>
#include <string_view>

#include "generator/template_library.hpp"
#include "runtime/engine.hpp"
#include "runtime/plan_cache.hpp"
#include "runtime/selector.hpp"
#include "vktune/gemm.hpp"

namespace vktune {

/// From a call of any family to recorded work: select, compile, cache, run.
class Dispatcher {
 public:
  Dispatcher(std::shared_ptr<Engine> engine, const std::vector<Winner>& winners) : engine_(std::move(engine)) {
    set_winners(winners);
  }

  void set_winners(const std::vector<Winner>& winners);

  /// Of the problems that can be tuned.
  std::vector<ProblemUsage> usage() const;

  Engine& engine() const { return *engine_; }

  Selection explain(Call call) const;

  /// Null if the key has not been seen.
  std::shared_ptr<const Executable> cached(CallKey key) {
    engine_->check_not_forked();
    return plans_.find(key);
  }

  /// `describe` gives the Call. It runs only the first time that a key is seen. `kernel` names the template of a call
  /// that has no problem, and so is not tuned.
  template <std::invocable Describe>
  std::shared_ptr<const Executable> executable(CallKey key, const Describe& describe, std::string_view kernel = {}) {
    if (auto known = cached(key)) return known;
    auto executable = build(describe(), kernel);
    plans_.insert(key, executable);
    return executable;
  }

 private:
  SearchSpace space(Call call) const { return {library_, engine_->info(), std::move(call)}; }

  std::shared_ptr<const Executable> build(Call call, std::string_view kernel);
  std::shared_ptr<const Selector> selector() const;

  std::shared_ptr<Engine> engine_;
  TemplateLibrary library_;
  mutable std::mutex selector_mutex_;
  std::shared_ptr<const Selector> selector_;
  UsageLog usage_;
  PlanCache plans_;
};

/// Throws InputError.
void dispatch_gemm(Dispatcher& dispatcher, const Gemm& gemm);

}  // namespace vktune
