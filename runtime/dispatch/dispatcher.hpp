#pragma once

#include <atomic>
#include <concepts>
#include <functional>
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
#include "runtime/verification/proof_queue.hpp"
#include "vktune/autotune.hpp"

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

  /// Of all problems, as the log has them. It does not wait for promises.
  std::vector<ProblemUsage> usage_so_far() const { return usage_.read(); }

  /// Of one call, by a cost model, or else roughly.
  double expected_seconds(const Problem& problem) const;

  /// What runs before each operation and graph while autotuning is on. Set it before any of those.
  void autotune_with(std::function<void()> turn) { autotune_ = std::move(turn); }

  /// Before an operation or a graph.
  void prepare_for_work() const {
    engine_->make_room();
    if (is_autotuning() && autotune_) [[unlikely]]
      autotune_();
  }

  /// It changes with the winners and the templates.
  std::uint64_t generation() const { return generation_; }

  Engine& engine() const { return *engine_; }

  Selection explain(Call call) const;

  /// Selects a config and compiles it. What this driver has not yet proved is proved first.
  std::shared_ptr<const Executable> build(Call call, const CheckInputs& inputs = {});

  /// As `build`, but what would have to wait is built in the background, and a promise stands for it. A user's shader
  /// is built at once, and so is everything after a promise has failed.
  std::shared_ptr<const Executable> promise(Call call, const CheckInputs& inputs = {});

  void await_promises();

  /// `plan` gives a CachedCall. It runs only the first time that a key is seen, and after its promise has failed.
  template <std::invocable Plan>
  std::shared_ptr<const CachedCall> find_or_plan(CallKey key, const Plan& plan) {
    engine_->check_not_forked();
    for (std::shared_ptr<const CachedCall> call = plans_.find(key);; plans_.insert(key, call)) {
      if (call && call->executable->is_promise()) [[unlikely]]
        call = redeem(key, std::move(call));
      if (call) return call;
      call = std::make_shared<const CachedCall>(plan());
    }
  }

 private:
  /// Replaced whole, so that a call in flight keeps the one that it began with.
  struct Catalogue {
    Catalogue(TemplateLibrary templates, const DeviceInfo& device, const TuningData& data)
        : library(std::move(templates)), selector(library, device, data) {}

    TemplateLibrary library;
    Selector selector;
  };

  /// A call, and what its config is chosen from.
  struct Order;

  /// Gives the engine on which a config is checked.
  using CheckSite = std::function<std::shared_ptr<Engine>()>;

  /// For a proof.
  Dispatcher(std::shared_ptr<const Catalogue> catalogue, std::shared_ptr<Engine> engine)
      : engine_(std::move(engine)),
        catalogue_(std::move(catalogue)),
        spare_pipelines_(SIZE_MAX),
        plans_(CacheLimits().plans) {}

  std::shared_ptr<const Executable> begin(Call call, const CheckInputs& inputs, bool may_promise);
  bool request(const Order& order, const Choice& choice, const Plan& plan, PipelineStore::Place place);
  std::shared_future<Verdict> request_proof(const Order& order, const Proof& proof, const Config& config);
  bool is_still_right(const Order& order, const Choice& choice);
  std::shared_ptr<const Executable> finish(const Order& order, Choice choice, const CheckSite& site,
                                           const CheckInputs& inputs);
  std::shared_ptr<const Executable> accept(const Order& order, const Choice& choice, const Plan& plan);
  std::shared_ptr<const CachedCall> redeem(CallKey key, std::shared_ptr<const CachedCall> call);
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
  std::function<void()> autotune_;
  std::mutex warned_mutex_;
  std::set<std::string> warned_;  // subjects
  std::size_t spare_pipelines_;
  std::atomic<std::size_t> kept_pipelines_ = 0;  // at the last drop
  PlanCache plans_;
  std::atomic<bool> has_broken_promise_ = false;
  ProofQueue provers_;  // these two last, as their tasks use all else
  BackgroundQueue builders_{4};
};

}  // namespace vktune
