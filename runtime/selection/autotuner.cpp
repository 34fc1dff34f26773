#include "runtime/selection/autotuner.hpp"

#include <algorithm>

#include "generator/workload.hpp"
#include "support/fail.hpp"
#include "support/files.hpp"
#include "support/platform.hpp"
#include "support/process.hpp"
#include "support/text.hpp"
#include "vktune/autotune.hpp"

namespace vktune {
namespace {

// A problem keeps taking time once it has had both of these.
constexpr std::uint64_t kLeastCalls = 8;
constexpr double kLeastSeconds = 0.01;

constexpr int kCandidates = 5;  // with the default
constexpr double kSecondsBetweenTurns = 0.25;

std::atomic<bool>& autotune_switch() {
  static std::atomic<bool> is_on = environment_flag("VKTUNE_AUTOTUNE");
  return is_on;
}

}  // namespace

void set_autotune(bool is_on) {
  autotune_switch() = is_on;
}

bool is_autotuning() {
  return autotune_switch().load(std::memory_order_relaxed);
}

bool Autotuner::take_turn() {
  Clock::time_point due = next_turn_;
  const Clock::time_point start = Clock::now();
  Engine& engine = dispatcher_->engine();
  if (start < due || is_deputy() || Backstage::is_entered() || engine.is_capturing() || engine.is_tracing())
    return false;
  if (!next_turn_.compare_exchange_strong(due, Clock::time_point::max())) return false;
  // However many new shapes come, the program keeps two thirds of the time.
  const auto give_way = [&] {
    next_turn_ = seconds_from_now(std::max(kSecondsBetweenTurns, 2 * seconds_since(start)));
  };
  try {
    const std::vector<std::string> entries = find_busy_problems();
    if (!entries.empty()) tune(entries);
    give_way();
    return !entries.empty();
  } catch (...) {
    give_way();
    throw;
  }
}

/// As the entries of a workload.
std::vector<std::string> Autotuner::find_busy_problems() {
  const std::shared_ptr<const TemplateLibrary> library = dispatcher_->library();
  const auto is_settled = [](const Selection& each) { return each.source == Source::exact && !each.stale; };
  std::vector<std::string> entries;
  for (const ProblemUsage& used : dispatcher_->usage_so_far()) {
    if (used.calls < kLeastCalls || std::ranges::all_of(used.selections, is_settled)) continue;
    const auto parse = [&] { return parse_stored_problem(used.problem, library->own_families()); };
    const auto [known, is_new] = seconds_.try_emplace(used.problem, 0);
    if (const ProblemPtr problem = is_new ? parse() : nullptr) known->second = dispatcher_->expected_seconds(*problem);
    if (static_cast<double>(used.calls) * known->second < kLeastSeconds) continue;
    known->second = 0;
    entries.push_back(workload_entry(*parse()));
  }
  return entries;
}

/// Nothing that goes wrong with it may cost the program more than a warning.
void Autotuner::tune(const std::vector<std::string>& entries) const {
  constexpr std::size_t kMostSecondsForProblem = 20;  // it ends as soon as the candidates are measured
  dispatcher_->engine().synchronize(Report::none);
  try {
    if (!database_) fail("there is no place for the database; set VKTUNE_DB");
    const TemporaryFolder folder;
    const std::filesystem::path workload = folder / "autotune.json";
    write_file(workload, fmt::format(R"({{"name": "autotune", "problems": [{}]}})", join(entries, ",")));
    std::vector<std::string> arguments = {"tune",
                                          fmt::format("--device={}", device_),
                                          "--db=" + database_->string(),
                                          "--workload=" + workload.string(),
                                          fmt::format("--candidates={}", kCandidates),
                                          fmt::format("--budget={}s", kMostSecondsForProblem * entries.size())};
    for (const std::filesystem::path& manifest : dispatcher_->library()->own_manifests())
      arguments.push_back("--template=" + manifest.string());
    ChildProcess command(installed_path("../../bin/vktune").lexically_normal(), arguments);
    std::string errors;
    wait_interruptibly([&](std::chrono::nanoseconds limit) {
      std::string line;
      const Channel::Status status = command.channel().receive(line, Clock::now() + limit);
      if (line.starts_with("vktune: error: ") || line.starts_with("vktune: warning: ")) errors += "\n  " + line;
      return status == Channel::Status::closed;
    });
    if (!errors.empty()) warn("autotuning has run `vktune tune`, which says:" + errors);
  } catch (const std::exception& error) {
    if (was_wait_interrupted()) throw;
    warn(fmt::format("autotuning has left {} problems as they were: {}", entries.size(), error.what()));
  }
}

}  // namespace vktune
