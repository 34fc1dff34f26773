#include <algorithm>
#include <map>
#include <random>
#include <set>

#include "cli/commands.hpp"
#include "cli/progress_bar.hpp"
#include "db/locations.hpp"
#include "generator/recorded_call.hpp"
#include "runtime/dispatch/dispatcher.hpp"
#include "support/cache_tally.hpp"
#include "support/fail.hpp"
#include "support/platform.hpp"
#include "support/text.hpp"
#include "support/thread_pool.hpp"

namespace vktune::cli {
namespace {

struct Agenda {
  std::vector<Call> calls;
  std::size_t recorded = 0;
  std::size_t dense = 0;  // for the problems that have no recorded call
};

/// A check of a user's kernel takes the caller's integers. They may be indices, and made-up ones would lead astray.
class NeedsRealInputs : public std::exception {};

std::string label_of(const Call& call) {
  return call.problem ? call.problem->key() : call.kernel;
}

/// A recording outlives the version that made it, and its problems can still be warmed. So this only warns.
std::vector<Call> read_recorded_calls(const Workload& workload, OwnFamilies own) {
  std::vector<Call> calls;
  std::map<std::string, std::size_t> refusals;  // by cause
  for (const std::string& text : workload.calls) {
    try {
      calls.push_back(parse_recorded_call(text, own));
    } catch (const InputError& error) {
      ++refusals[error.what()];
    }
  }
  for (const auto& [cause, count] : refusals)
    warn(fmt::format("leaving out {} of the recorded calls of {}: {}", count, quote(workload.name), cause));
  return calls;
}

Agenda make_agenda(const Options& options, const Team& team, const TemplateLibrary& library) {
  std::set<std::string> families;
  for (const std::string& op : options.ops) families.insert(find_family(op, library.own_families()).name);
  Agenda agenda;
  std::set<std::string> dense_problems;
  for (const Workload& workload : team.workloads) {
    std::set<std::string> recorded_problems;
    for (Call& call : read_recorded_calls(workload, library.own_families())) {
      if (!families.empty() && !(call.problem && families.contains(std::string(call.problem->family())))) continue;
      recorded_problems.insert(label_of(call));
      agenda.calls.push_back(std::move(call));
      ++agenda.recorded;
    }
    for (const WorkloadEntry& entry : workload.entries) {
      const std::string key = entry.problem->key();
      if (recorded_problems.contains(key) || !dense_problems.insert(key).second) continue;
      agenda.calls.push_back(entry.problem->dense_call());
      ++agenda.dense;
      // A problem that the device cannot run is bad input.
      with_context(entry.origin, [&] { SearchSpace(library, team.device, agenda.calls.back()).default_config(); });
    }
  }
  agenda.calls.push_back(Engine::mail_call());  // any program may read a small result
  // Neighbours tend to need the same pipelines and proofs, and their threads would wait for each other.
  std::mt19937 random(0);
  std::ranges::shuffle(agenda.calls, random);
  return agenda;
}

void warm_call(Dispatcher& dispatcher, const Call& call) {
  const auto is_integer_input = [](const Operand& each) { return !each.is_output && !is_floating(each.dtype); };
  CheckInputs inputs;
  if (call.problem && !call.problem->has_host_result() && std::ranges::any_of(call.operands, is_integer_input))
    inputs = []() -> std::vector<Span> { throw NeedsRealInputs(); };
  dispatcher.build(call, inputs);
}

/// Returns the number of calls that failed.
std::size_t warm_device(const Options& options, const Team& team, const std::vector<Call>& calls) {
  const std::shared_ptr<Engine> engine = Engine::open(team.indices.front());
  engine->set_traits(team.device.traits);
  const TuningData data = load_tuning_data(database_path(options), team.device.identity);
  Dispatcher dispatcher(engine, data);
  for (const std::string& manifest : options.templates) dispatcher.load_kernel(manifest, data);

  std::vector<std::string> failures;
  std::set<std::string> unchecked;
  {
    ThreadPool compilers(core_count());
    std::vector<std::shared_future<void>> done;
    for (const Call& call : calls) {
      done.push_back(compilers.submit([&] {
        if (!interrupted() && !read_cache_tally().failure) warm_call(dispatcher, call);
      }));
    }
    ProgressBar bar;
    for (std::size_t i = 0; i < calls.size(); ++i) {
      const std::string label = label_of(calls[i]);
      bar.update(static_cast<double>(i) / static_cast<double>(calls.size()), label);
      try {
        done[i].get();
      } catch (const NeedsRealInputs&) {
        unchecked.insert(label);
      } catch (const Error& error) {
        failures.push_back(fmt::format("{}: {}", label, error.what()));
      }
    }
  }
  for (const std::string& label : unchecked)
    warn(label + " is checked at its first launch, on the program's own integers; tune it to spare that");
  for (const std::string& failure : failures) tell("vktune: error: {}\n", failure);
  return failures.size();
}

void print_summary(const Agenda& agenda, CacheTally before, CacheTally after, double seconds) {
  const auto added = [&](const char* cache) { return after.stored[cache] - before.stored[cache]; };
  fmt::print("Calls:  {} as recorded, {} dense\n", agenda.recorded, agenda.dense);
  fmt::print("New:    {} pipelines and {} proofs or checks, in {:.1f} s\n", added("pipelines"), added("checks"),
             seconds);
  if (agenda.dense > 0) {
    fmt::print(
        "\nA program's calls may differ from the dense ones in strides, biases and fused formulas.\n"
        "A workload from torch.vk.record or vktune.jax.record has the calls themselves.\n");
  }
}

}  // namespace

int run_warm(const Options& options) {
  const std::optional<std::filesystem::path> folder = cache_folder();
  if (!folder) fail<InputError>("HOME is not set, so there is no place for the cache; set VKTUNE_CACHE");
  const TemplateLibrary library = load_library(options);
  const std::vector<Team> teams = resolve_teams(options, library);
  std::vector<Agenda> agendas;
  for (const Team& team : teams) agendas.push_back(make_agenda(options, team, library));
  if (teams.front().device.kind == DeviceKind::cpu)
    warn("a cache serves the device and driver that filled it, so this run will not warm a GPU");

  catch_interrupts();
  std::size_t failures = 0;
  for (std::size_t i = 0; i < teams.size() && !interrupted(); ++i) {
    const Clock::time_point start = Clock::now();
    const CacheTally before = read_cache_tally();
    failures += warm_device(options, teams[i], agendas[i].calls);
    const CacheTally after = read_cache_tally();
    if (after.failure) {
      fail("the cache is not warm, and cannot be added to: {}; set VKTUNE_CACHE to a folder that this user can write",
           *after.failure);
    }
    const DeviceIdentity& device = teams[i].device.identity;
    fmt::print("{}Device: {}, {}\nCache:  {}\n", i == 0 ? "" : "\n", device.name, device.driver,
               printable(std::filesystem::absolute(*folder).string()));
    print_summary(agendas[i], before, after, seconds_since(start));
  }
  if (interrupted()) tell("vktune: interrupted. What has been compiled is kept, and the next run goes on from it.\n");
  return failures > 0 || interrupted() ? kFailed : 0;
}

}  // namespace vktune::cli
