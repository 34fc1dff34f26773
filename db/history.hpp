#pragma once

// A database's measurements in a form that stays small when there are millions.

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "db/records.hpp"

namespace vktune {

/// A config's last measurement on a problem.
struct Attempt {
  std::uint32_t config = 0;   // in History::configs
  std::uint32_t message = 0;  // in History::messages
  Outcome outcome = Outcome::ok;
  float score_ns = 0;
  float range_ns = 0;  // from the fastest sample to the slowest
  std::uint32_t samples = 0;
  std::uint32_t statistics = 0;  // in History::statistics

  bool is_timed() const { return outcome == Outcome::ok && score_ns > 0; }
};

struct History {
  std::vector<std::string> configs;
  std::vector<std::string> messages;
  std::vector<Statistics> statistics;

  /// In the order of their first measurements, and of each template only the version that was measured last.
  std::map<Winner::Place, std::vector<Attempt>> searches;
};

/// Of a file that `read_contents` accepts. An export has none.
History read_history(const std::filesystem::path& path);

}  // namespace vktune
