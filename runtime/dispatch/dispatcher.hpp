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
#include "runtime/verification/checker.hpp"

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

  /// Selects a config and compiles it. What this driver has not yet proved is proved first.
  std::shared_ptr<const Executable> build(Call call, const CheckInputs& inputs = {});

  /// `plan` gives a CachedCall. It runs only the first time that a key is seen.
  template <std::invocable Plan>
  std::shared_ptr<const CachedCall> find_or_plan(CallKey key, const Plan& plan) {
    engine_->check_not_forked();
    if (auto known = plans_.find(key)) return known;
    auto planned = std::make_shared<const CachedCall>(plan());
    plans_.insert(key, planned);
    return planned;
  }

 private:
  /// Replaced whole, so that a call in flight keeps the one that it began with.
  struct Catalogue {
    Catalogue(TemplateLibrary templates, const DeviceInfo& device, const TuningData& data)
        : library(std::move(templates)), selector(library, device, data) {}

    TemplateLibrary library;
    Selector selector;
  };

  bool prove_first(const Catalogue& current, const SearchSpace& space, const Config& config);
  void warn_once(const std::string& subject, const std::string& message);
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
  std::set<std::string> warned_;  // subjects
  std::size_t spare_pipelines_;
  std::atomic<std::size_t> kept_pipelines_ = 0;  // at the last drop
  PlanCache plans_;
};

}  // namespace vktune
