#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "db/records.hpp"
#include "generator/search_space.hpp"
#include "vktune/selection.hpp"

namespace vktune {

/// VKTUNE_DB, or else the file in the user's data folder. A user with no home has none.
std::optional<std::filesystem::path> default_database_path();

/// The winners of the user's database, then those of the shipped ones. A database that cannot be read costs a warning.
std::vector<Winner> load_winners(const std::optional<std::filesystem::path>& user_database);

struct Choice {
  Config config;
  Selection selection;
};

/// Picks a config for a call: the problem's own winner, the nearest tuned problem's, a similar device's, or the
/// default. Immutable, so threads may share it. The library must outlive it.
class Selector {
 public:
  /// Of two winners for one problem, this driver's and then the earlier in the list is preferred.
  Selector(const TemplateLibrary& library, DeviceIdentity device, const std::vector<Winner>& winners);

  Choice choose(const SearchSpace& space) const;

 private:
  struct Entry {
    ProblemPtr problem;
    Winner winner;
  };

  std::optional<Config> admit(const Entry& entry, const SearchSpace& space, Admit admit, Selection& selection) const;
  std::optional<Config> exact(const SearchSpace& space, Selection& selection) const;
  std::optional<Config> nearest(const SearchSpace& space, bool same_model, Selection& selection) const;

  const TemplateLibrary* library_;
  DeviceIdentity device_;
  std::vector<Entry> entries_;
};

}  // namespace vktune
