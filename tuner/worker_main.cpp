// vktune-worker: the process in which candidates run, so that a crash or a hang costs only the candidate.

#include <cstdlib>
#include <map>
#include <set>

#include "generator/fusion/code.hpp"
#include "generator/workload.hpp"
#include "runtime/dispatch/dispatcher.hpp"
#include "runtime/timing/gpu_clock.hpp"
#include "runtime/timing/peak.hpp"
#include "runtime/timing/traits.hpp"
#include "runtime/verification/fixture.hpp"
#include "runtime/verification/prover.hpp"
#include "runtime/verification/reference.hpp"
#include "support/fail.hpp"
#include "support/process.hpp"
#include "support/thread_pool.hpp"
#include "tuner/protocol.hpp"

namespace vktune {
namespace {

using ExecutablePtr = std::shared_ptr<const Executable>;

constexpr std::size_t kMostPipelines = 1024;
constexpr std::size_t kMostSurveyPipelines = 16384;  // it comes back to them
constexpr double kClearLoss = 1.25;
constexpr double kSurveySampleNs = 80e3;

class Worker {
 public:
  Worker(Channel& parent, int device, const std::vector<std::string>& manifests)
      : parent_(&parent), engine_(open_for_timing(device)) {
    for (const std::string& manifest : manifests) library_.add_own(manifest);
    engine_->set_traits({.rounds_to_bf16 = find_bf16_rounding(engine_->info(), [&] { return engine_; })});
    if (engine_->info().kind == DeviceKind::cpu) return;
    // A device that has just been opened is at full speed.
    gauge_.emplace(make_clock_probe(engine_, library_)).await_full_speed();
  }

  void prepare(const Candidate& candidate) {
    Order& order = ahead_[candidate];
    const std::weak_ptr wanted = order.is_wanted;
    // Only to fill the pipeline cache: the fixture asks again, and reports any failure. A problem's first candidate is
    // not ready before that, or the device would wait for it.
    std::shared_future<void> references;
    if (known_problems_.insert(candidate.problem).second) {
      references = compilers_.submit([this, candidate, wanted] {
        if (!wanted.expired()) prepare_references(*engine_, library_, *problem_of(candidate.problem));
      });
    }
    order.executable = compilers_.submit([this, candidate, references, wanted]() -> ExecutablePtr {
      if (wanted.expired()) return nullptr;
      const Clock::time_point start = Clock::now();
      const auto report = [&](const std::string& fingerprint) {
        send({{"compiled", Message(candidate)}, {"fingerprint", fingerprint}, {"seconds", seconds_since(start)}});
      };
      try {
        ExecutablePtr executable = compile(candidate);
        if (references.valid()) references.wait();
        report(executable->fingerprint());
        return executable;
      } catch (const Error&) {
        report("");
        throw;
      }
    });
  }

  void discard(const Candidate& candidate) { ahead_.erase(candidate); }

  void discard_all(const Contest& contest) {
    for (const std::string& config : contest.configs) discard({.problem = contest.problem, .config = config});
  }

  std::vector<Trial> measure(const Contest& contest) {
    announce(Activity::setting_up, 0);
    filler_ = {};
    engine_->trim_pipelines(contest.is_survey ? kMostSurveyPipelines : kMostPipelines);
    if (contest.is_survey) plan_ahead(contest);
    if (!fixture_ || fixture_->problem().key() != contest.problem) {
      fixture_.reset();
      warm_control_.clear();
      // A survey runs each reference kernel on many problems, and so the host checks less of each.
      FixtureOptions options;
      if (contest.is_survey) options.host_flops /= 16;
      fixture_ = std::make_unique<Fixture>(engine_, library_, *problem_of(contest.problem), options);
    }
    std::vector<Trial> trials(contest.configs.size());
    std::vector<ExecutablePtr> executables(trials.size());
    for (std::size_t i = 0; i < trials.size(); ++i) {
      trials[i] = qualify(contest, i, executables[i]);
      if (executables[i]) trials[i].statistics = executables[i]->statistics();
      if (trials[i].outcome == Outcome::ok) continue;
      executables[i] = nullptr;
      if (contest.is_survey && trials[i].outcome != Outcome::wrong) continue;
      // A wrong kernel may have damaged the inputs or the expected results.
      if (trials[i].outcome == Outcome::wrong) fixture_.reset();
      if (contest.is_survey) discard_all(contest);
      return trials;
    }
    // On a CPU driver, compilers would take the cores that are being timed.
    announce(Activity::compiling, trials.size());
    if (engine_->info().kind == DeviceKind::cpu) compilers_.wait_until_idle();
    // A screening needs only the ratio of its two times.
    if (gauge_ && !contest.is_screening) gauge_->await_full_speed();
    announce(Activity::timing, 0);
    time(contest, executables, trials);
    if (engine_->info().kind != DeviceKind::cpu && trials.back().is_timed() && trials.back().time_ns < 10e6) {
      filler_ = {executables.back(), static_cast<int>(1 + (5e5 / trials.back().time_ns))};
    }
    return trials;
  }

  Ceilings ceilings() const { return measure_ceilings(engine_, library_); }

  Verdict run_proof(std::size_t index) {
    if (!dispatcher_) {
      dispatcher_ = std::make_unique<Dispatcher>(engine_, TuningData());
      book_.emplace(*dispatcher_->library(), engine_->info(), TuningData());
      proofs_ = book_->all();
    }
    return prove_again(*dispatcher_, proofs_.at(index), book_->find(proofs_.at(index)).value_or(Verdict()));
  }

  /// A GPU that idles while the compilers work lowers its clock for seconds, and would be timed at that. So this runs a
  /// moment of the last verified config. Returns whether there was one.
  bool keep_busy() {
    const auto& [executable, repeats] = filler_;
    for (int i = 0; i < repeats; ++i) fixture_->run(*executable);
    engine_->synchronize();
    return repeats > 0;
  }

 private:
  struct Order {
    std::shared_ptr<bool> is_wanted = std::make_shared<bool>();  // while it lives; a discarded one need not compile
    std::shared_future<ExecutablePtr> executable;
  };

  void send(const Json& message) const { parent_->send(to_line(message)); }
  ProblemPtr problem_of(const std::string& key) const { return parse_problem(key, library_.own_families()); }
  void announce(Activity activity, std::size_t config) const { send({{"doing", activity}, {"config", config}}); }

  ExecutablePtr compile(const Candidate& candidate) const {
    const SearchSpace space(library_, engine_->info(), problem_of(candidate.problem)->dense_call());
    return engine_->prepare(space, library_.parse_config(candidate.config));
  }

  /// Configs that were not prepared have their pipelines already, and so must not queue behind the compilers.
  void plan_ahead(const Contest& contest) {
    for (const std::string& config : contest.configs) {
      const Candidate candidate{.problem = contest.problem, .config = config};
      if (!ahead_.contains(candidate))
        ahead_[candidate].executable = planners_.submit([this, candidate] { return compile(candidate); });
    }
  }

  Trial qualify(const Contest& contest, std::size_t index, ExecutablePtr& executable) {
    const std::string& config = contest.configs[index];
    try {
      announce(Activity::compiling, index);
      const Candidate candidate{.problem = contest.problem, .config = config};
      const auto prepared = ahead_.extract(candidate);
      executable = prepared ? prepared.mapped().executable.get() : compile(candidate);
    } catch (const OutOfMemoryError& error) {
      return {.outcome = Outcome::out_of_memory, .message = error.what()};
    } catch (const DeviceLostError&) {
      throw;
    } catch (const Error& error) {
      return {.outcome = Outcome::compile_failed, .message = error.what()};
    }
    try {
      announce(Activity::verifying, index);
      const bool is_control = contest.is_screening && index > 0;
      if (!is_control) return fixture_->verify(*executable);
      // Some drivers finish compiling in a pipeline's first run, which must not be a timed one.
      if (std::exchange(warm_control_, config) != config) fixture_->run(*executable);
      engine_->synchronize();
      return {};
    } catch (const OutOfMemoryError& error) {
      return {.outcome = Outcome::out_of_memory, .message = error.what()};
    }
  }

  void time(const Contest& contest, const std::vector<ExecutablePtr>& executables, std::vector<Trial>& trials) {
    // Configs that run the same commands are one contestant, or noise would set them apart.
    std::vector<const Executable*> contestants;
    std::map<std::string, std::size_t> places;
    for (const ExecutablePtr& each : executables) {
      if (each && places.try_emplace(each->fingerprint(), contestants.size()).second) contestants.push_back(each.get());
    }
    if (contestants.empty()) return;
    const Sampler sampler = timestamp_sampler(*engine_, [&](std::size_t i) { fixture_->run(*contestants[i]); });
    Race race =
        contest.is_survey ? Race(sampler, contestants.size(), kSurveySampleNs) : Race(sampler, contestants.size());
    const auto report = [&] {
      for (std::size_t i = 0; i < trials.size(); ++i) {
        if (executables[i]) race.report(places.at(executables[i]->fingerprint()), trials[i]);
      }
    };
    if (contest.is_survey) {
      race.drop_behind(2 * kClearLoss);
      race.run(0, 1, 1);
      race.drop_behind(kClearLoss);
      race.run(0, 2, 2);
    } else if (contest.is_screening) {
      race.run(0.005, 0, 2);
      report();
      if (trials.front().min_ns < kClearLoss * trials.back().time_ns) race.run(0.02, 1, 5);
    } else {
      race.warm_up(contest.seconds / 4);
      race.run(contest.seconds * 3 / 4, 3, 200);
    }
    report();
  }

  Channel* parent_;
  std::shared_ptr<Engine> engine_;
  TemplateLibrary library_;
  std::optional<ClockGauge> gauge_;
  std::unique_ptr<Fixture> fixture_;
  std::string warm_control_;
  std::pair<ExecutablePtr, int> filler_;  // and its repeats
  std::map<Candidate, Order> ahead_;
  std::set<std::string> known_problems_;
  std::unique_ptr<Dispatcher> dispatcher_;  // these three are for `vktune check`
  std::optional<ProofBook> book_;
  std::vector<Proof> proofs_;
  ThreadPool planners_{std::max(core_count() / 4, 1U)};
  ThreadPool compilers_{core_count() + (core_count() / 4)};  // some of which only wait
};

bool next_request(Channel& parent, Worker* worker, std::string& line) {
  const Clock::time_point give_up = seconds_from_now(5);
  Channel::Status status = parent.receive(line, seconds_from_now(0.002));
  while (status == Channel::Status::timed_out) {
    const bool is_busy = worker != nullptr && Clock::now() < give_up && worker->keep_busy();
    status = parent.receive(line, is_busy ? Clock::now() : Clock::time_point::max());
  }
  return status == Channel::Status::line;
}

void serve(Channel& parent) {
  std::unique_ptr<Worker> worker;
  for (std::string line; next_request(parent, worker.get(), line);) {
    try {
      const Message request = Message::parse(line);
      if (request.at("op") == "open") {
        for (const Message& code : request.at("code"))
          remember_code({.formula = Formula(code.at(0).get<std::string>()), .operands = code.at(1)});
        worker = std::make_unique<Worker>(parent, request.at("device"), request.at("manifests"));
      } else if (worker && request.at("op") == "prepare") {
        worker->prepare(request.at("candidate"));
      } else if (worker && request.at("op") == "discard") {
        worker->discard(request.at("candidate"));
      } else if (worker && request.at("op") == "peak") {
        parent.send(to_line({{"ceilings", to_object(worker->ceilings())}}));
      } else if (worker && request.at("op") == "prove") {
        parent.send(to_line(Message{{"verdict", worker->run_proof(request.at("index"))}}));
      } else if (worker) {
        parent.send(to_line(Message{{"trials", worker->measure(request.at("contest"))}}));
      }
    } catch (const std::exception& error) {
      parent.send(to_line({{"error", error.what()}}));
    }
  }
  std::_Exit(0);  // with the parent gone, there is nothing to wait for
}

}  // namespace
}  // namespace vktune

int main() try {
  const std::optional<int> socket = vktune::attach_to_parent();
  if (!socket) vktune::fail("this program is started by vktune, not by hand");
  vktune::Channel parent(*socket);
  vktune::serve(parent);
} catch (const std::exception& error) {
  std::fprintf(stderr, "vktune-worker: %s\n", error.what());
  return 2;
}
