#pragma once

#include <optional>
#include <string>

#include "support/clock.hpp"
#include "support/platform.hpp"

namespace vktune::cli {

/// A bar on stderr. On a terminal it redraws in place; in a log it is a line every few seconds.
class ProgressBar {
 public:
  ProgressBar() = default;
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  void update(double fraction, const std::string& note);

 private:
  std::optional<int> columns_ = terminal_columns();
  Clock::time_point next_draw_;
};

}  // namespace vktune::cli
