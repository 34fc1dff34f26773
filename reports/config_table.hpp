#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "db/history.hpp"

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

}  // namespace vktune
