#include "db/lessons.hpp"

#include "generator/workload.hpp"

namespace vktune {

std::optional<Lesson> lesson_of(const Winner& winner, const TemplateLibrary& library) {
  const std::optional<Config> config = library.adapt_config(winner.config);
  Lesson lesson{.problem = parse_stored_problem(winner.problem, library.own_families())};
  if (!config || !lesson.problem || winner.time_ns <= 0) return std::nullopt;
  lesson.timings.push_back({.config = *config, .time_ns = winner.time_ns});
  const std::optional<Config> beaten = library.adapt_config(winner.default_config);
  if (beaten && beaten != config && winner.default_time_ns > 0)
    lesson.timings.push_back({.config = *beaten, .time_ns = winner.default_time_ns});
  return lesson;
}

}  // namespace vktune
