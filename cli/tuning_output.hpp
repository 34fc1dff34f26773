#pragma once

// What `vktune tune` prints.

#include <filesystem>

#include "tuner/tuner.hpp"

namespace vktune::cli {

struct TuningOutput {
  const Team& team;
  const TuningResult& result;
  const TemplateLibrary& library;
  Ceilings ceilings;
  std::filesystem::path database;
  double seconds;

  /// In 100 columns, unless it is to give whole keys and configs.
  void print(bool is_verbose) const;

  Json to_json() const;
};

}  // namespace vktune::cli
