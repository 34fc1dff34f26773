#include "cli/tuning_output.hpp"

#include <algorithm>

#include "cli/json_output.hpp"
#include "cli/table.hpp"
#include "support/text.hpp"

namespace vktune::cli {
namespace {

constexpr std::size_t kColumns = 100;

/// Words in lines that fit, all with the indent.
void print_wrapped(const std::string& text, std::size_t indent = 0) {
  std::string line;
  for (const std::string& word : split(text, ' ')) {
    if (!line.empty() && indent + line.size() + 1 + word.size() > kColumns)
      fmt::print("{:{}}{}\n", "", indent, std::exchange(line, ""));
    line += (line.empty() ? "" : " ") + word;
  }
  fmt::print("{:{}}{}\n", "", indent, line);
}

/// The template, and how the winner differs from the problem's default, or from another template's own defaults.
std::string brief_config(const Winner& winner, const TemplateLibrary& library) {
  const Config config = library.parse_config(winner.config);
  const std::optional<Config> usual = library.adapt_config(winner.default_config);
  if (usual == config) return config.kernel->name + ", the default";
  const bool is_kin = usual && usual->kernel == config.kernel;
  const Config base = is_kin ? *usual : Config::with_defaults(*config.kernel);
  std::string changes;
  for (std::size_t i = 0; i < config.values.size(); ++i) {
    if (config.values[i] != base.values[i])
      changes += fmt::format(" {}={}", config.kernel->parameters[i].name, config.values[i]);
  }
  const char* const relation = is_kin ? ", as the default but" : " with";
  return config.kernel->name + (changes.empty() ? "" : relation + changes);
}

/// Of a step, by the defaults and by the winners.
std::pair<double, double> total_ns(const std::vector<TunedProblem>& problems) {
  std::pair<double, double> totals;
  for (const TunedProblem& each : problems) {
    if (!each.winner) continue;
    totals.first += each.count * std::max(each.winner->default_time_ns, each.winner->time_ns);
    totals.second += each.count * each.winner->time_ns;
  }
  return totals;
}

void print_winners(const TuningOutput& output, bool is_verbose) {
  constexpr std::size_t kNameColumns = 40;
  const auto print_row = [&](const std::string& name, const std::string& count, const std::vector<std::string>& cells) {
    fmt::print("{:{}} {:>5} {:>9} {:>9} {:>8} {:>15} {:>8}\n", name, kNameColumns, count, cells[0], cells[1], cells[2],
               cells[3], cells[4]);
  };
  print_row("problem", "count", {"default", "best", "speed-up", "rate", "roofline"});
  for (const auto& [problem, count, winner, error] : output.result.problems) {
    std::string name = is_verbose ? problem->key() : problem->title();
    if (name.size() > kNameColumns) print_wrapped(std::exchange(name, ""));
    const Winner shown = winner.value_or(Winner());
    print_row(name, fmt::format("{:.0f}", count),
              speed_cells(*problem, shown.default_time_ns, shown.time_ns, output.ceilings));
    std::string remark = error.empty() ? "(not reached)" : "(failed)";
    if (winner) remark = is_verbose ? winner->config : brief_config(*winner, output.library);
    print_wrapped(remark, 4);
  }
}

std::vector<Check> all_checks(const SurveyResult& survey) {
  std::vector<Check> checks;
  for (const auto& [subject, part] : survey.subjects) std::ranges::copy(part.checks, std::back_inserter(checks));
  return checks;
}

void print_models(const SurveyResult& survey) {
  std::vector<std::vector<std::string>> rows = {
      {"cost model", "shapes", "measurements", "portfolio", "held out", "speed-up", "95% interval", "error"}};
  for (const auto& [subject, part] : survey.subjects) {
    const Grade graded = grade(part.checks);
    rows.push_back({subject.text(), std::to_string(part.problems), std::to_string(part.measurements),
                    std::to_string(part.portfolio), std::to_string(graded.problems),
                    graded.problems > 0 ? fmt::format("{:.2f}x", graded.gain) : "-",
                    graded.problems > 2 ? fmt::format("{:.2f} to {:.2f}", graded.least_gain, graded.most_gain) : "-",
                    graded.problems > 0 ? fmt::format("{:.0f}%", 100 * graded.error) : "-"});
  }
  fmt::print("\n");
  print_table("<>>>>>>>", rows);
}

void print_summary(const TuningResult& result, double seconds) {
  int verified = 0;
  std::string failures;
  for (const auto& [outcome, count] : result.outcomes) {
    if (outcome == Outcome::ok) verified = count;
    if (outcome != Outcome::ok) failures += fmt::format(", {} {}", count, to_string(outcome));
  }
  fmt::print("\n");
  print_wrapped(fmt::format("{} candidates verified in {:.1f} s ({:.1f} a second){}.", verified, seconds,
                            verified / seconds, failures));
  if (result.is_exhausted) fmt::print("There are no more to try.\n");
  if (const auto [by_default, tuned] = total_ns(result.problems); tuned > 0) {
    const auto winners =
        std::ranges::count_if(result.problems, [](const TunedProblem& each) { return each.winner.has_value(); });
    print_wrapped(fmt::format(
        "Problems with a winner: {} of {}. Together (count x time) they take {}, and took {} untuned: {:.2f}x.",
        winners, result.problems.size(), format_nanoseconds(tuned), format_nanoseconds(by_default),
        by_default / tuned));
  }
  if (result.survey.subjects.empty()) return;
  const Grade graded = grade(all_checks(result.survey));
  if (graded.problems <= 2) {
    print_wrapped("There was no time to check the cost models on other shapes. Give a longer --budget.");
    return;
  }
  print_wrapped(
      fmt::format("On {} shapes that the cost models had not seen, their picks are {:.2f}x as fast as the default "
                  "rule's ({:.2f} to "
                  "{:.2f} with 95% confidence). Half of the predicted times are within {:.0f}% of the measured ones.",
                  graded.problems, graded.gain, graded.least_gain, graded.most_gain, 100 * graded.error));
}

Json json_of(const Grade& graded) {
  const auto known = [&](std::size_t least, double value) { return graded.problems >= least ? Json(value) : Json(); };
  return {{"problems", graded.problems},
          {"speedup", known(1, graded.gain)},
          {"least_speedup", known(2, graded.least_gain)},
          {"most_speedup", known(2, graded.most_gain)},
          {"median_error", known(1, graded.error)}};
}

}  // namespace

void TuningOutput::print(bool is_verbose) const {
  const DeviceIdentity& device = team.device.identity;
  const std::string copies = team.indices.size() > 1 ? fmt::format("{} x ", team.indices.size()) : "";
  fmt::print("Device:   {}{}\nDriver:   {}\nDatabase: {}\n\n", copies, device.name, device.driver,
             printable(database.string()));
  print_winners(*this, is_verbose);
  if (!result.survey.subjects.empty()) print_models(result.survey);
  print_summary(result, seconds);
  print_roofline_hint(ceilings);
}

Json TuningOutput::to_json() const {
  Json document = describe(team.device);
  document["database"] = database.string();
  document["seconds"] = seconds;
  document["candidates"] = Json::object();
  for (const auto& [outcome, count] : result.outcomes) document["candidates"][to_string(outcome)] = count;
  document["problems"] = Json::array();
  for (const auto& [problem, count, winner, error] : result.problems) {
    Json& object = document["problems"].emplace_back(Json{{"problem", problem->key()}, {"count", count}});
    if (!error.empty()) object["error"] = error;
    object["config"] = winner ? Json(winner->config) : Json();
    object["time_us"] = winner ? Json(winner->time_ns / 1e3) : Json();
    object["default_config"] = winner ? Json(winner->default_config) : Json();
    object["default_time_us"] = winner && winner->default_time_ns > 0 ? Json(winner->default_time_ns / 1e3) : Json();
  }
  document["models"] = Json::array();
  for (const auto& [subject, part] : result.survey.subjects) {
    document["models"].push_back({{"family", subject.family},
                                  {"dtype", to_string(subject.dtype)},
                                  {"shapes", part.problems},
                                  {"measurements", part.measurements},
                                  {"portfolio", part.portfolio},
                                  {"held_out", json_of(grade(part.checks))}});
  }
  document["held_out"] = json_of(grade(all_checks(result.survey)));
  return document;
}

}  // namespace vktune::cli
