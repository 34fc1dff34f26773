#include <map>

#include "reports/searches.hpp"
#include "support/text.hpp"

namespace vktune {

ConfigTable::ConfigTable(const std::vector<std::string>& configs) {
  std::map<std::string, std::size_t> kernel_positions;
  std::vector<std::map<std::string, std::uint32_t>> level_positions;
  for (const std::string& text : configs) {
    const std::string name = text.substr(0, text.find(':'));
    const auto [known, is_new] = kernel_positions.try_emplace(name, kernels_.size());
    if (is_new) {
      kernels_.push_back({.name = name});
      level_positions.emplace_back();
    }
    Row& row = rows_.emplace_back(Row{.kernel = known->second});
    std::vector<Level>& levels = kernels_[row.kernel].levels;
    for (const std::string& assignment : split(text.substr(std::min(name.size() + 1, text.size())), ',')) {
      const std::size_t equals = assignment.find('=');
      const std::optional<std::int64_t> value = parse_integer(assignment.substr(equals + 1));
      if (!value) continue;
      const auto [level, is_first] =
          level_positions[row.kernel].try_emplace(assignment, static_cast<std::uint32_t>(levels.size()));
      if (is_first) levels.push_back({.parameter = assignment.substr(0, equals), .value = *value});
      row.levels.push_back(level->second);
    }
  }
}

}  // namespace vktune
