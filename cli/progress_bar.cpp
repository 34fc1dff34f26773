#include "cli/progress_bar.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>

#include "support/fail.hpp"

namespace vktune::cli {

ProgressBar::~ProgressBar() {
  if (columns_) std::fputs("\r\x1b[K", stderr);
}

void ProgressBar::update(double fraction, const std::string& note) {
  constexpr std::size_t kWidth = 20;
  if (Clock::now() < next_draw_) return;
  next_draw_ = seconds_from_now(columns_ ? 0.1 : 10);
  fraction = std::clamp(fraction, 0.0, 1.0);
  const std::string filled(static_cast<std::size_t>(fraction * kWidth), '#');
  const std::string line = fmt::format("[{:-<{}}] {:3.0f}%  {}", filled, kWidth, 100 * fraction, note);
  if (columns_) {
    tell("\r{}\x1b[K", line.substr(0, static_cast<std::size_t>(*columns_ - 1)));
  } else {
    tell("{}\n", line);
  }
}

}  // namespace vktune::cli
