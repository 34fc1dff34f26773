#pragma once

#include <atomic>
#include <concepts>
#include <memory>
#include <mutex>
#include <set>
#include <span>
#include <string_view>

#include "generator/template_library.hpp"
#include "runtime/dispatch/plan_cache.hpp"
#include "runtime/engine.hpp"
#include "runtime/selection/selector.hpp"
#include "vktune/gemm.hpp"

namespace vktune {

struct CacheLimits {
  std::size_t plans = 4096;
  std::size_t spare_pipelines = 512;  // beyond those of the plans
};

/// From a call of any family to recorded work: select, compile, cache, run.
class Dispatcher {
 public:
  Dispatcher(std::shared_ptr<Engine> engine, const TuningData& data, CacheLimits limits = {})
      : engine_(std::move(engine)), spare_pipelines_(limits.spare_pipelines), plans_(limits.plans / 2) {
    replace_catalogue(TemplateLibrary(), data);
  }

  void set_data(const TuningData& data);

  /// Returns its name. Throws InputError.
  std::string load_kernel(const std::filesystem::path& manifest, const TuningData& data);

  std::shared_ptr<const TemplateLibrary> library() const;

  /// Of the problems that can be tuned.
  std::vector<ProblemUsage> usage() const;

  /// It changes with the winners and the templates.
  std::uint64_t generation() const { return generation_; }

  Engine& engine() const { return *engine_; }

  Selection explain(Call call) const;

  /// Null if the key has not been seen.
  std::shared_ptr<const Executable> cached(CallKey key) {
    engine_->check_not_forked();
    return plans_.find(key);
  }

  /// `describe` gives the Call. It runs only the first time that a key is seen. `kernel` names the template of a call
  /// that has no problem, and so is not tuned. `inputs` are for a check, as in FixtureOptions.
  template <std::invocable Describe>
  std::shared_ptr<const Executable> executable(CallKey key, const Describe& describe, std::string_view kernel = {},
                                               std::span<const Span> inputs = {}) {
    if (auto known = cached(key)) return known;
    auto executable = build(describe(), kernel, inputs);
    plans_.insert(key, executable);
    return executable;
  }

 private:
  /// Replaced whole, so that a call in flight keeps the one that it began with.
  struct Catalogue {
    Catalogue(TemplateLibrary templates, const DeviceInfo& device, const TuningData& data)
        : library(std::move(templates)), selector(library, device, data) {}

    TemplateLibrary library;
    Selector selector;
  };

  std::shared_ptr<const Executable> build(Call call, std::string_view kernel, std::span<const Span> inputs);
  void warn_of_refusals(const Choice& choice);
  void drop_spare_pipelines();
  std::shared_ptr<const Catalogue> catalogue() const;
  void replace_catalogue(TemplateLibrary library, const TuningData& data);

  std::shared_ptr<Engine> engine_;
  std::mutex replacing_;  // taken before the next
  mutable std::mutex catalogue_mutex_;
  std::shared_ptr<const Catalogue> catalogue_;
  std::atomic<std::uint64_t> generation_ = 0;
  UsageLog usage_;
  std::mutex warned_mutex_;
  std::set<std::string> warned_;  // configs
  std::size_t spare_pipelines_;
  std::atomic<std::size_t> kept_pipelines_ = 0;  // at the last drop
  PlanCache plans_;
};

/// Throws InputError.
void dispatch_gemm(Dispatcher& dispatcher, const Gemm& gemm);

}  // namespace vktune
