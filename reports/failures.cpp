#include <algorithm>
#include <cctype>

#include "reports/numbers.hpp"
#include "reports/searches.hpp"

namespace vktune {
namespace {

constexpr std::size_t kMostCauses = 300;
constexpr std::size_t kMostListed = 25;
constexpr std::size_t kLongestCause = 160;
constexpr std::size_t kLongestMessage = 1000;

struct Group {
  std::size_t count = 0;
  Json listed = Json::array();
};

/// The first line of a message, without the numbers that set one candidate's apart.
std::string cause_of(std::string_view message) {
  std::string cause;
  bool in_number = false;
  for (const char letter : message.substr(0, std::min(message.find('\n'), kLongestCause))) {
    const bool follows_word =
        !in_number && !cause.empty() && std::isalnum(static_cast<unsigned char>(cause.back())) != 0;
    const bool is_digit = std::isdigit(static_cast<unsigned char>(letter)) != 0;
    const bool was_in_number = std::exchange(in_number, (is_digit && !follows_word) || (in_number && letter == '.'));
    if (!in_number || !was_in_number) cause += in_number ? 'N' : letter;
  }
  return cause;
}

}  // namespace

Json group_failures(const std::vector<ProblemSearch>& searches, const History& history, const ConfigTable& configs) {
  std::map<std::tuple<Outcome, std::string, std::string>, Group> groups;
  for (const auto& [problem, attempts] : searches) {
    for (const Attempt& attempt : attempts) {
      if (attempt.outcome == Outcome::ok) continue;
      const std::string& message = history.messages[attempt.message];
      std::tuple key(attempt.outcome, configs.kernel_of(attempt).name, cause_of(message));
      if (groups.size() >= kMostCauses && !groups.contains(key)) std::get<2>(key) = "other causes";
      Group& group = groups[key];
      if (++group.count > kMostListed) continue;
      group.listed.push_back({{"problem", problem},
                              {"config", history.configs[attempt.config]},
                              {"message", message.substr(0, kLongestMessage)}});
    }
  }
  std::vector<Json> failures;
  for (const auto& [key, group] : groups) {
    const auto& [outcome, kernel, cause] = key;
    failures.push_back({{"outcome", to_string(outcome)},
                        {"template", kernel},
                        {"cause", cause},
                        {"count", group.count},
                        {"candidates", group.listed}});
  }
  std::ranges::sort(failures, std::greater(), [](const Json& each) { return number_or_zero(each["count"]); });
  return failures;
}

}  // namespace vktune
