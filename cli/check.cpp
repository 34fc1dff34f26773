#include <algorithm>
#include <map>

#include "cli/commands.hpp"
#include "cli/json_output.hpp"
#include "cli/picker.hpp"
#include "cli/progress_bar.hpp"
#include "cli/table.hpp"
#include "generator/device_profile.hpp"
#include "support/fail.hpp"
#include "support/platform.hpp"
#include "support/text.hpp"
#include "tuner/checkup.hpp"
#include "tuner/worker_client.hpp"

namespace vktune::cli {
namespace {

constexpr std::array<std::string_view, 4> kVerdicts = {"right", "skipped", "inexact", "wrong"};

// Of the roofline. No family's picks are near this on the GPUs that were timed.
constexpr double kSlowShare = 0.15;

struct Speed {
  ProblemPtr problem;
  Selection selection;
  Trial trial;
  double roofline_share = 0;

  bool is_wrong() const { return trial.outcome != Outcome::ok; }
  bool is_slow() const { return trial.is_timed() && roofline_share < kSlowShare; }
};

struct Checkup {
  std::vector<Finding> findings;
  Ceilings ceilings{};
  std::string ceilings_error{};
  std::vector<Speed> speeds{};
};

bool is_fault(const Finding& finding) {
  return finding.verdict.kind >= Verdict::Kind::inexact;
}

std::string_view group_of(const Proof& proof) {
  if (proof.function != nullptr) return "maths";
  return proof.hash.empty() ? std::string_view(proof.subject) : "templates";
}

/// A message may name a file of the user's.
std::string without_home(std::string message) {
  const std::string home = environment("HOME").value_or("");
  for (std::size_t at = 0; home.size() > 1 && (at = message.find(home, at)) != std::string::npos;)
    message.replace(at, home.size(), "~");
  return message;
}

std::vector<Finding> select_proofs(const ProofBook& book, const std::vector<std::string>& only) {
  std::vector<Finding> findings;
  for (const Proof& proof : book.all()) findings.push_back({.index = findings.size(), .proof = proof});
  const auto has_name = [](const Finding& finding, const std::string& name) {
    return finding.proof.subject == name || group_of(finding.proof) == name;
  };
  for (const std::string& name : only) {
    if (std::ranges::none_of(findings, [&](const Finding& each) { return has_name(each, name); }))
      fail<InputError>(
          "--only: {} is no template or function that has a test for this device, nor templates, maths, transfers or "
          "barriers",
          quote(name));
  }
  std::erase_if(findings, [&](const Finding& each) {
    return !only.empty() && std::ranges::none_of(only, [&](const std::string& name) { return has_name(each, name); });
  });
  return findings;
}

/// Of each family and dtype of the default workload, the problem that the ceilings allow most time.
std::vector<ProblemPtr> heaviest_problems(const Team& target, const Ceilings& ceilings) {
  std::map<std::pair<std::string_view, DType>, ProblemPtr> heaviest;
  for (const WorkloadEntry& entry : entries_of(target)) {
    ProblemPtr& known = heaviest[{entry.problem->family(), entry.problem->dtype()}];
    if (!known || ceilings.roofline(*entry.problem).time_ns() > ceilings.roofline(*known).time_ns())
      known = entry.problem;
  }
  std::vector<ProblemPtr> problems;
  for (const auto& [kind, problem] : heaviest) problems.push_back(problem);
  return problems;
}

void measure_speeds(const Options& options, const Team& target, const TemplateLibrary& library, Checkup& checkup) {
  WorkerClient worker(target.indices.front());
  try {
    checkup.ceilings = worker.measure_ceilings();
  } catch (const MeasurementError& error) {
    checkup.ceilings_error = without_home(error.what());
    return;
  }
  if (target.device.kind == DeviceKind::cpu) return;
  const Picker picker(options, target, library);
  for (const ProblemPtr& problem : heaviest_problems(target, checkup.ceilings)) {
    const SearchSpace space(library, target.device, problem->dense_call());
    Speed& speed = checkup.speeds.emplace_back(Speed{.problem = problem, .selection = {}, .trial = {}});
    try {
      const Choice choice = picker.settle(space, picker.choose(space)).choice;
      speed.selection = choice.selection;
      const Contest contest{.problem = problem->key(),
                            .configs = {choice.selection.config},
                            .seconds = 0.2,
                            .expected_ns = generous_ns(*problem, target.device)};
      speed.trial = worker.measure(contest, Clock::time_point::max()).value_or(std::vector<Trial>(1)).front();
    } catch (const Error& error) {
      speed.trial = {.outcome = Outcome::crashed, .message = error.what()};
    }
    speed.trial.message = without_home(speed.trial.message);
    if (speed.trial.is_timed())
      speed.roofline_share = checkup.ceilings.roofline(*problem).time_ns() / speed.trial.time_ns;
  }
}

bool is_right(const Checkup& checkup) {
  return std::ranges::none_of(checkup.findings, is_fault) && checkup.ceilings_error.empty() &&
         std::ranges::none_of(checkup.speeds, &Speed::is_wrong);
}

std::vector<std::string> advise(const Team& target, const Checkup& checkup) {
  std::vector<std::string> advice;
  const auto has_fault = [&](const auto& is_such) {
    return std::ranges::any_of(checkup.findings, [&](const Finding& each) { return is_fault(each) && is_such(each); });
  };
  if (has_fault([](const Finding& each) { return each.proof.sample && !each.is_cut_short; }))
    advice.emplace_back(
        "Dispatch now avoids the tuned templates that were wrong, in programs that share this VKTUNE_CACHE.");
  if (has_fault([](const Finding& each) { return each.proof.sample == nullptr && !each.proof.hash.empty(); }))
    advice.emplace_back(
        "A wrong function or fixed kernel has no stand-in: operations that need it raise an error. An inexact one "
        "warns.");
  if (has_fault([](const Finding& each) { return each.proof.hash.empty(); }))
    advice.emplace_back(
        "Transfers or barriers are wrong, so trust no result of this driver. VKTUNE_ALWAYS_BARRIER=1 may help.");
  if (!is_right(checkup)) {
    advice.emplace_back(
        "Update the driver. If the faults stay, turn features off, as with VKTUNE_DISABLE=cooperative_matrix, and "
        "check again.");
    advice.emplace_back("Please report them, with the output of `vktune check --json`.");
  }
  if (std::ranges::any_of(checkup.speeds, &Speed::is_slow))
    advice.push_back(
        fmt::format("Some picks are far below what the GPU can do. `vktune --device {}` tunes them in two minutes.",
                    target.indices.front()));
  for (const std::string& loss : target.device.lost)
    advice.push_back(fmt::format("Lost: {}. `vktune devices` says how to get it.", loss));
  return advice;
}

void print_json(const Team& target, const Checkup& checkup) {
  Json results = Json::array();
  for (const auto& [index, proof, verdict, is_cut_short] : checkup.findings) {
    results.push_back({{"group", group_of(proof)},
                       {"name", proof.subject},
                       {"on", proof.variant},
                       {"verdict", kVerdicts.at(static_cast<std::size_t>(verdict.kind))},
                       {"message", verdict.message}});
  }
  Json speeds = Json::array();
  for (const Speed& speed : checkup.speeds) {
    speeds.push_back({{"problem", speed.problem->key()},
                      {"config", speed.selection.config},
                      {"source", to_string(speed.selection.source)},
                      {"outcome", to_string(speed.trial.outcome)},
                      {"message", speed.trial.message},
                      {"time_us", speed.trial.time_ns / 1e3},
                      {"roofline_share", speed.roofline_share},
                      {"slow", speed.is_slow()},
                      {"statistics", speed.trial.statistics}});
  }
  print({{"format", "vktune-check"},
         {"vktune", VKTUNE_VERSION},
         {"ok", is_right(checkup)},
         {"device", to_profile(target.device)},
         {"ceilings", to_object(checkup.ceilings)},
         {"ceilings_error", checkup.ceilings_error},
         {"results", results},
         {"speeds", speeds},
         {"advice", advise(target, checkup)}});
}

void print_findings(const std::vector<Finding>& findings) {
  std::map<std::string_view, std::array<int, kVerdicts.size()>> counts;
  for (const Finding& each : findings) ++counts[group_of(each.proof)].at(static_cast<std::size_t>(each.verdict.kind));
  std::vector<std::vector<std::string>> rows = {{"tests"}};
  rows.front().insert(rows.front().end(), kVerdicts.begin(), kVerdicts.end());
  for (const auto& [group, each] : counts) {
    rows.push_back({std::string(group)});
    for (const int count : each) rows.back().push_back(std::to_string(count));
  }
  print_table("<>>>>", rows);
  for (const Finding& each : findings) {
    if (!is_fault(each)) continue;
    fmt::print("{}: {}{}{}: {}\n", uppercase(kVerdicts.at(static_cast<std::size_t>(each.verdict.kind))),
               each.proof.subject, each.proof.variant.empty() ? "" : " on ", each.proof.variant,
               printable(each.verdict.message));
  }
}

void print_checkup(const Team& target, const Checkup& checkup) {
  fmt::print("Device: {}, {}\n", target.device.identity.name, target.device.identity.driver);
  for (const std::string& fault : target.device.faults) fmt::print("Known fault: {}\n", fault);
  fmt::print("\n");
  print_findings(checkup.findings);
  if (!checkup.ceilings_error.empty()) fmt::print("WRONG: the ceilings: {}\n", printable(checkup.ceilings_error));
  std::vector<std::vector<std::string>> rows = {{"problem", "time", "roofline", "source", ""}};
  for (const Speed& speed : checkup.speeds) {
    rows.push_back({speed.problem->key(), format_nanoseconds(speed.trial.time_ns),
                    fmt::format("{:.0f}%", 100 * speed.roofline_share), std::string(to_string(speed.selection.source)),
                    speed.is_slow() ? "SLOW" : ""});
    if (speed.is_wrong()) rows.back().back() = "WRONG: " + printable(speed.trial.message);
  }
  if (!checkup.speeds.empty()) {
    fmt::print("\n");
    print_table("<>><<", rows);
  }
  fmt::print("\n{}\n", is_right(checkup) ? "All results are right." : "Some results are not right.");
  for (const std::string& line : advise(target, checkup)) fmt::print("{}\n", line);
}

}  // namespace

int run_check(const Options& options) {
  std::vector<std::string> only;
  for (const std::string& name : options.only) only.emplace_back(trim(name));
  const TemplateLibrary library;
  const Team target = resolve_target(options, library);
  const ProofBook book(library, target.device, {});
  Checkup checkup{.findings = select_proofs(book, only)};
  {
    ProgressBar bar;
    double done = 0;
    run_proofs(target.indices.front(), checkup.findings, [&](const Finding& finding) {
      if (!finding.is_cut_short) book.remember(finding.proof, finding.verdict);
      bar.update(++done / static_cast<double>(checkup.findings.size()), finding.proof.subject);
    });
  }
  for (Finding& finding : checkup.findings) finding.verdict.message = without_home(finding.verdict.message);
  if (options.only.empty()) measure_speeds(options, target, library, checkup);
  (options.json ? print_json : print_checkup)(target, checkup);
  return is_right(checkup) ? 0 : kFailed;
}

}  // namespace vktune::cli
