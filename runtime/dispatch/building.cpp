// The members of Dispatcher that turn a call into an executable: selection, proofs, checks and compilation.

#include "runtime/dispatch/dispatcher.hpp"
#include "runtime/selection/spills.hpp"
#include "runtime/verification/prover.hpp"
#include "support/arithmetic.hpp"
#include "support/fail.hpp"

namespace vktune {
namespace {

/// A builder cannot free the pool's idle memory, as the launches that wait for it may use that. Only a caller can.
bool has_room_for_proofs(const Context& context) {
  try {
    const Allocation trial(context, 16 * kMiB, MemoryUse::staging);  // cut from a block that is there, as a rule
    return has_address_space(kGiB);
  } catch (const OutOfMemoryError&) {
    return false;
  }
}

}  // namespace

struct Dispatcher::Order {
  std::shared_ptr<const Catalogue> catalogue;
  SearchSpace space;

  const Selector& selector() const { return catalogue->selector; }
  const ProofBook& proofs() const { return selector().record().proofs(); }
  bool is_tuned() const { return space.call().kernel.empty(); }

  Choice choose(const std::vector<Refusal>& failed = {}) const {
    if (is_tuned()) return selector().choose(space, failed);
    return {.config = Config::with_defaults(catalogue->library.find(space.call().kernel)), .selection = {}};
  }
};

std::shared_ptr<const Executable> Dispatcher::build(Call call, const CheckInputs& inputs) {
  return begin(std::move(call), inputs, /*may_promise=*/false);
}

std::shared_ptr<const Executable> Dispatcher::promise(Call call, const CheckInputs& inputs) {
  return begin(std::move(call), inputs, /*may_promise=*/!has_broken_promise_);
}

std::shared_ptr<const Executable> Dispatcher::begin(Call call, const CheckInputs& inputs, bool may_promise) {
  const Uncaptured checks;
  engine_->check_not_forked();
  drop_spare_pipelines();
  const std::shared_ptr<const Catalogue> current = catalogue();
  const auto order =
      std::make_shared<const Order>(Order{current, SearchSpace(current->library, engine_->info(), std::move(call))});
  const Choice choice = order->choose();
  const Plan plan = order->space.plan(choice.config);
  // Whoever is writing a shader needs its errors at the call.
  const bool is_shipped_code = !choice.config.kernel->is_users && current->library.overlaid().empty();
  may_promise = may_promise && is_shipped_code && choice.standing == Standing::trusted && !Backstage::is_entered();
  const bool is_ready =
      request(*order, choice, plan, may_promise ? PipelineStore::Place::last : PipelineStore::Place::next);
  if (is_ready && choice.standing == Standing::trusted && is_still_right(*order, choice)) {
    try {
      return accept(*order, choice, plan);
    } catch (const CompileError&) {
      may_promise = false;
    }
  }
  if (!may_promise || !has_room_for_proofs(engine_->context())) {
    const auto finish_here = [&] { return finish(*order, choice, [this] { return engine_; }, inputs); };
    return with_room(finish_here, [this] { engine_->empty_cache(); });
  }
  Executable::Future future = builders_.submit([this, order, choice] {
    try {
      return finish(*order, choice, [this] { return engine_->open_aside(); }, {});
    } catch (...) {
      has_broken_promise_ = true;
      throw;
    }
  });
  return std::make_shared<Executable>(order->space.call(), plan.workspace_bytes, std::move(future));
}

/// Sets the compilers and the provers to work on a choice. Returns whether it has nothing to wait for.
bool Dispatcher::request(const Order& order, const Choice& choice, const Plan& plan, PipelineStore::Place place) {
  const auto tolerated = order.is_tuned() ? tolerated_spills(choice, engine_->info()) : std::nullopt;
  bool is_ready = true;
  for (const Dispatch& pass : plan.dispatches) {
    const std::shared_ptr<const Pipeline> pipeline = engine_->pipelines().request(pass.shader, place);
    is_ready = is_ready && pipeline && (!tolerated || pipeline->statistics().spills.value_or(0) <= *tolerated);
  }
  if (Backstage::is_entered()) return is_ready;
  for (const Proof& proof : order.proofs().proofs_of(*choice.config.kernel, order.space.call())) {
    if (proof.is_excused || order.proofs().find(proof)) continue;
    request_proof(order, proof, choice.config);
    is_ready = false;
  }
  return is_ready;
}

std::shared_future<Verdict> Dispatcher::request_proof(const Order& order, const Proof& proof, const Config& config) {
  return provers_.request(order.proofs(), proof, [this, shared = order.catalogue, proof, config] {
    const Backstage backstage;
    Dispatcher aside(shared, engine_->open_aside());
    return prove(aside, proof, config);
  });
}

/// Waits for the choice's proofs. Returns false if its template has failed one since it was chosen. Nothing can stand
/// in for a function or a fixed kernel, so a wrong one is an error.
bool Dispatcher::is_still_right(const Order& order, const Choice& choice) {
  if (Backstage::is_entered()) return true;
  bool has_failed = false;
  for (const Proof& proof : order.proofs().proofs_of(*choice.config.kernel, order.space.call())) {
    std::optional<Verdict> verdict = order.proofs().find(proof);
    if (!verdict && !proof.is_excused) verdict = await(request_proof(order, proof, choice.config));
    if (!verdict || verdict->kind < Verdict::Kind::inexact) continue;
    has_failed = proof.sample != nullptr;
    if (has_failed) continue;
    const bool is_wrong = verdict->kind == Verdict::Kind::wrong;
    const std::string finding =
        fmt::format("{} is {} on {} with the driver {}: {}. `vktune check` says more", proof.subject,
                    is_wrong ? "wrong" : "less exact than it should be", engine_->info().identity.name,
                    engine_->info().identity.driver, verdict->message);
    if (is_wrong) throw Error(finding);
    warn_once(proof.subject, finding);
  }
  return !has_failed || order.selector().record().judge(order.space, choice.config).standing == choice.standing;
}

std::shared_ptr<const Executable> Dispatcher::accept(const Order& order, const Choice& choice, const Plan& plan) {
  const Call& call = order.space.call();
  if (!order.is_tuned() || Backstage::is_entered()) return engine_->prepare(plan, call, choice.config);
  auto executable = engine_->prepare(plan, call, choice.config, usage_.add(call.problem->key(), choice.selection));
  warn_of_refusals(choice);
  return executable;
}

/// From the first choice to one that compiles, is proved, spills little, and has passed any check that it needs.
std::shared_ptr<const Executable> Dispatcher::finish(const Order& order, Choice choice, const CheckSite& site,
                                                     const CheckInputs& inputs) {
  const SearchSpace& space = order.space;
  if (!order.is_tuned()) {
    is_still_right(order, choice);
    return accept(order, choice, space.plan(choice.config));
  }
  const TrackRecord& record = order.selector().record();
  constexpr std::size_t kFailuresToTell = 8;  // by then the caller has waited for seconds
  std::optional<Checker> checker;
  for (std::vector<Refusal> failed;; choice = order.choose(failed)) {
    std::optional<std::string> failure;
    if (!is_still_right(order, choice)) continue;
    try {
      choice = avoid_spills(choice, space, record, *engine_);
      if (!is_still_right(order, choice)) continue;
      if (choice.standing != Standing::trusted && !Backstage::is_entered()) {
        if (!checker) checker.emplace(site(), order.catalogue->library, record, *space.call().problem, inputs);
        failure = checker->find_failure(choice.config);
      }
      if (!failure) return accept(order, choice, space.plan(choice.config));
    } catch (const CompileError& error) {
      // A winner may be of another driver or device, and a database must never cost an operation.
      if (choice.config == space.default_config()) throw;
      failure = fmt::format("does not compile: {}", error.what());
    }
    failed.push_back({.config = choice.config, .judgement = {.standing = Standing::barred, .failure = *failure}});
    if (failed.size() == kFailuresToTell)
      warn(failed.front().sentence() + ". Others have failed too; the search goes on.");
  }
}

void Dispatcher::await_promises() {
  engine_->check_not_forked();
  engine_->compile_notice().wait([this](auto limit) { return builders_.wait_for(limit); });
}

/// Null if it has failed. Planning the call again then throws, from the call itself.
std::shared_ptr<const CachedCall> Dispatcher::redeem(CallKey key, std::shared_ptr<const CachedCall> call) {
  const Executable::Future& future = call->executable->future();
  // A tape and a trace keep more of a launch than its place in the queue.
  if (has_broken_promise_ || engine_->tape() != nullptr || engine_->is_tracing())
    engine_->compile_notice().wait([&](auto limit) { return is_done(future, limit); });
  if (!is_done(future)) return call;
  auto built = std::make_shared<CachedCall>(*call);
  built->executable = result_if_any(future);
  if (!built->executable) return nullptr;
  plans_.insert(key, built);
  return built;
}

/// It waits for the device, but only once in hundreds of compilations.
void Dispatcher::drop_spare_pipelines() {
  if (engine_->pipeline_count() < kept_pipelines_ + spare_pipelines_) return;
  engine_->trim_pipelines(0);
  kept_pipelines_ = engine_->pipeline_count();
}

void Dispatcher::warn_once(const std::string& subject, const std::string& message) {
  const std::scoped_lock held(warned_mutex_);
  if (warned_.insert(subject).second) warn(message);
}

/// Once for each config, or failed template, that was the first to be passed over.
void Dispatcher::warn_of_refusals(const Choice& choice) {
  if (choice.refusals.empty() || choice.refusals.front().config == choice.config) return;
  const Refusal& refusal = choice.refusals.front();
  warn_once(refusal.subject(), fmt::format("{}. {} runs in its place.", refusal.sentence(), choice.selection.config));
}

}  // namespace vktune
