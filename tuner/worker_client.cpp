#include "tuner/worker_client.hpp"

#include <algorithm>

#include "generator/fusion/code.hpp"
#include "support/fail.hpp"
#include "support/platform.hpp"

namespace vktune {

struct WorkerClient::Attempt {
  std::optional<std::vector<Trial>> trials{};
  std::optional<Trial> failure{};  // neither this nor `trials`: out of time
  Activity activity = Activity::setting_up;
  std::size_t config = 0;
  bool worker_died = false;
};

void WorkerClient::start() {
  if (worker_) return;
  worker_ = std::make_unique<ChildProcess>(installed_path("vktune-worker"));
  Json code = Json::array();
  for (const auto& [formula, operands] : remembered_code()) code.push_back({formula.text(), operands});
  worker_->channel().send(
      to_line({{"op", "open"}, {"device", device_}, {"manifests", own_manifests_}, {"code", code}}));
  sent_ = 0;
  compiled_.clear();
}

void WorkerClient::send_prepared() {
  start();
  for (; sent_ < prepared_.size(); ++sent_)
    worker_->channel().send(to_line(Message{{"op", "prepare"}, {"candidate", prepared_[sent_]}}));
}

void WorkerClient::prepare(const Candidate& candidate) {
  prepared_.push_back(candidate);
  send_prepared();
}

void WorkerClient::note_compiled(const Message& reply) {
  const Candidate candidate = reply["compiled"];
  compiled_[candidate] = reply["seconds"];
  if (const std::string print = reply["fingerprint"]; !print.empty()) fingerprints_[candidate] = print;
}

double WorkerClient::compile_seconds(const Candidate& candidate) const {
  const auto known = compiled_.find(candidate);
  return known == compiled_.end() ? 0 : known->second;
}

std::string WorkerClient::fingerprint(const Candidate& candidate) const {
  const auto known = fingerprints_.find(candidate);
  return known == fingerprints_.end() ? "" : known->second;
}

void WorkerClient::take_from_prepared(const Candidate& candidate) {
  send_prepared();
  std::erase(prepared_, candidate);
  compiled_.erase(candidate);
  sent_ = prepared_.size();
}

void WorkerClient::discard(const Candidate& candidate) {
  take_from_prepared(candidate);
  worker_->channel().send(to_line(Message{{"op", "discard"}, {"candidate", candidate}}));
}

std::size_t WorkerClient::first_ready(const std::vector<Candidate>& candidates, Clock::time_point deadline) {
  send_prepared();
  deadline = std::min(deadline, seconds_from_now(time_limit_seconds_));
  while (true) {
    const auto ready =
        std::ranges::find_if(candidates, [&](const Candidate& each) { return compiled_.contains(each); });
    std::string line;
    const Channel::Status status =
        worker_->channel().receive(line, ready == candidates.end() ? deadline : Clock::now());
    const Message reply = status == Channel::Status::line ? Message::parse(line) : Message::object();
    if (reply.contains("compiled")) {
      note_compiled(reply);
      continue;
    }
    // If the worker is in trouble, measuring any candidate finds out what kind.
    if (reply.contains("error")) worker_.reset();
    return ready == candidates.end() ? 0 : static_cast<std::size_t>(ready - candidates.begin());
  }
}

bool WorkerClient::is_ready(const Candidate& candidate) {
  if (!compiled_.contains(candidate)) first_ready({candidate}, Clock::now());
  return compiled_.contains(candidate);
}

/// After a failure, the next request gets a new worker.
Json WorkerClient::ask(const Json& request) {
  constexpr double kLimitSeconds = 120;
  start();
  std::unique_ptr<ChildProcess> worker = std::move(worker_);
  worker->channel().send(to_line(request));
  std::string line;
  const Channel::Status status = worker->channel().receive(line, seconds_from_now(kLimitSeconds));
  has_crashed_ = status == Channel::Status::closed;
  if (has_crashed_) fail<MeasurementError>("the worker ended: {}", worker->finish());
  if (status != Channel::Status::line) fail<MeasurementError>("no answer in {} s", kLimitSeconds);
  Json reply = Json::parse(line);
  if (reply.contains("error")) fail<MeasurementError>("{}", reply["error"].get<std::string>());
  worker_ = std::move(worker);
  return reply;
}

Ceilings WorkerClient::measure_ceilings() {
  return parse_ceilings(ask({{"op", "peak"}}).at("ceilings"));
}

Verdict WorkerClient::prove(std::size_t index) {
  return Message(ask({{"op", "prove"}, {"index", index}}).at("verdict"));
}

WorkerClient::Attempt WorkerClient::attempt(const Contest& contest, Clock::time_point deadline) {
  const double runs = 8.0 * static_cast<double>(contest.configs.size());
  const double run_limit = time_limit_seconds_ + contest.seconds + (runs * contest.expected_ns / 1e9);
  const double compile_limit = std::max(60.0, time_limit_seconds_);
  start();
  worker_->channel().send(to_line(Message{{"op", "measure"}, {"contest", contest}}));
  Attempt result;
  double waited = 0;  // since the worker's last step
  while (!result.failure) {
    const bool runs_candidate = result.activity == Activity::verifying || result.activity == Activity::timing;
    const double limit = runs_candidate ? run_limit : compile_limit + run_limit;
    std::string line;
    // In slices, so that time spent suspended, as by Ctrl-Z, does not count against the candidate.
    constexpr double kSlice = 0.1;
    const Clock::time_point before = Clock::now();
    const Channel::Status status = worker_->channel().receive(line, std::min(deadline, seconds_from_now(kSlice)));
    waited += std::min(seconds_since(before), 2 * kSlice);
    if (interrupted() || (status == Channel::Status::timed_out && Clock::now() >= deadline)) break;
    if (status == Channel::Status::timed_out) {
      if (waited > limit)
        result.failure = {.outcome = Outcome::timed_out, .message = fmt::format("no answer in {:.1f} s", limit)};
    } else if (status == Channel::Status::closed) {
      result.failure = {.outcome = Outcome::crashed, .message = "the worker ended: " + worker_->finish()};
      result.worker_died = true;
    } else if (const Message reply = Message::parse(line); reply.contains("error")) {
      result.failure = {.outcome = Outcome::crashed, .message = reply["error"]};
    } else if (reply.contains("compiled")) {
      note_compiled(reply);
    } else if (reply.contains("doing")) {
      waited = 0;
      result.activity = reply["doing"];
      result.config = reply["config"];
    } else if (reply.contains("trials")) {
      result.trials = reply["trials"].get<std::vector<Trial>>();
      return result;
    }
  }
  worker_.reset();
  return result;
}

std::optional<std::vector<Trial>> WorkerClient::measure(const Contest& contest, Clock::time_point deadline) {
  for (const std::string& config : contest.configs) take_from_prepared({.problem = contest.problem, .config = config});
  Attempt result = attempt(contest, deadline);
  // The compile of a later config, or damage from an earlier one, may have been the cause. Ask a fresh worker that has
  // nothing else to do. A hang or a lost device is not repeated, since it costs the whole machine seconds.
  const bool was_running = result.activity == Activity::verifying || result.activity == Activity::timing;
  if (result.failure && (result.worker_died || !was_running)) result = attempt(contest, deadline);
  if (!result.failure) return result.trials;
  if (result.activity == Activity::setting_up) fail<MeasurementError>("{}", result.failure->message);

  std::vector<Trial> trials(contest.configs.size());
  if (result.activity != Activity::timing && result.config < trials.size()) {
    trials[result.config] = *result.failure;
    return trials;
  }
  // All contestants run during the timing. The newcomer is to blame, unless one of the others fails alone.
  // A survey has no newcomer.
  const bool has_newcomer = !contest.is_survey || trials.size() == 1;
  const std::size_t newcomer = contest.is_screening ? 0 : trials.size() - 1;
  for (std::size_t i = 0; i < trials.size(); ++i) {
    if (has_newcomer && i == newcomer) continue;
    Contest alone = contest;
    alone.configs = {contest.configs[i]};
    const std::optional<std::vector<Trial>> answer = measure(alone, deadline);
    if (!answer) return std::nullopt;
    if (answer->front().outcome == Outcome::ok) continue;
    trials[i] = answer->front();
    return trials;
  }
  if (has_newcomer) trials[newcomer] = *result.failure;
  return trials;
}

}  // namespace vktune
