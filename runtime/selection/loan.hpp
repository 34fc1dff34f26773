#pragma once

// Lending one problem's winner to another.

#include <optional>

#include "generator/search_space.hpp"

namespace vktune {

/// How a winner occupied the device on its own problem.
struct HomeLoad {
  double groups_per_core = 0;  // 0 if its manifest has no model
  double efficiency = 0;
};

HomeLoad home_load(const SearchSpace& space, const Config& config, std::int64_t cores);

struct Loan {
  Config config;

  /// How much more of the device it wastes here than at home, in doublings: on tiles that hang over the edges, and on
  /// cores that wait in the last wave.
  double loss = 0;
};

/// With its split changed, so that the cores are about as full as they were. Nothing if it is not worthwhile here.
std::optional<Loan> lend(const Config& winner, const HomeLoad& home, const SearchSpace& space);

bool differ_only_in_split(const Config& one, Config other);

}  // namespace vktune
