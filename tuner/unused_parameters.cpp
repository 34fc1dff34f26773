#include "support/fail.hpp"
#include "tuner/tuner.hpp"

namespace vktune {
namespace {

using Values = std::vector<std::int64_t>;

struct Compiled {
  std::string_view problem;
  Values values;
  std::string_view fingerprint;
};

bool is_unused(std::size_t parameter, const std::vector<Compiled>& configs) {
  std::map<std::pair<std::string_view, Values>, std::string_view> by_other_values;
  std::map<std::pair<std::string_view, std::string_view>, std::int64_t> by_fingerprint;
  bool has_varied = false;
  for (auto [problem, values, fingerprint] : configs) {
    const std::int64_t value = std::exchange(values[parameter], 0);
    if (by_other_values.try_emplace({problem, values}, fingerprint).first->second != fingerprint) return false;
    if (by_fingerprint.try_emplace({problem, fingerprint}, value).first->second != value) has_varied = true;
  }
  return has_varied;
}

}  // namespace

void warn_of_unused_parameters(const TemplateLibrary& library, const std::map<Candidate, std::string>& fingerprints) {
  for (const Family& family : library.own_families()) {
    const Template& kernel = library.own_kernel(family.name).tuned;
    std::vector<Compiled> configs;
    for (const auto& [candidate, fingerprint] : fingerprints) {
      if (!candidate.config.starts_with(kernel.name)) continue;
      configs.push_back({.problem = candidate.problem,
                         .values = library.parse_config(candidate.config).values,
                         .fingerprint = fingerprint});
    }
    for (std::size_t i = 0; i < kernel.parameters.size(); ++i) {
      if (!is_unused(i, configs)) continue;
      warn(fmt::format("{}: the parameter {} seems unused: it changed no compiled shader, grid or workspace",
                       family.name, kernel.parameters[i].name));
    }
  }
}

}  // namespace vktune
