#pragma once

// What a report says of the searches in a history.

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "db/history.hpp"
#include "support/json.hpp"

namespace vktune {

struct ProblemSearch {
  std::string problem;
  std::span<const Attempt> attempts;
};

/// A history's configs as numbers, by their text alone: their manifests may be gone.
class ConfigTable {
 public:
  /// A value of a parameter of a template.
  struct Level {
    std::string parameter;
    std::int64_t value = 0;

    auto operator<=>(const Level&) const = default;
  };

  struct Kernel {
    std::string name;
    std::vector<Level> levels{};
  };

  explicit ConfigTable(const std::vector<std::string>& configs);

  const Kernel& kernel_of(const Attempt& attempt) const { return kernels_[rows_[attempt.config].kernel]; }

  /// Positions in its kernel's levels.
  std::span<const std::uint32_t> levels_of(const Attempt& attempt) const { return rows_[attempt.config].levels; }

 private:
  struct Row {
    std::size_t kernel = 0;
    std::vector<std::uint32_t> levels{};
  };

  std::vector<Kernel> kernels_;
  std::vector<Row> rows_;
};

constexpr int kSpreadBinsPerDoubling = 4;

/// How one problem's search went: its counts, its progress, the spread of its candidates, and the best that each value
/// of a parameter reached.
Json summarize_search(std::span<const Attempt> attempts, const ConfigTable& configs);

/// For each template, what each value of a parameter costs beside a problem's best, the parameters that matter most
/// first. A search does not vary parameters independently, so the others' effects are fitted and taken out.
Json fit_effects(const std::vector<ProblemSearch>& searches, const ConfigTable& configs);

/// By outcome, template and cause, the commonest first. Each group lists its first candidates, and counts all.
Json group_failures(const std::vector<ProblemSearch>& searches, const History& history, const ConfigTable& configs);

}  // namespace vktune
