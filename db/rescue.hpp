#pragma once

#include <filesystem>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "db/store.hpp"

namespace vktune {

/// Watches a database through a run, because SQLite goes on writing to a file that has been deleted, replaced or cut
/// short, and may report nothing.
class Rescue {
 public:
  /// Creates or migrates the file.
  explicit Rescue(std::filesystem::path database);

  /// From any thread.
  void add(const Winner& winner);

  /// Once, after the run's connections have closed. If the database has lost the winners, it exports them to a new
  /// file, and throws an Error that names it.
  void require_stored();

 private:
  std::optional<std::string> find_loss();

  std::filesystem::path database_;
  std::optional<Store> store_;
  std::mutex mutex_;
  std::map<Winner::Place, Winner> winners_;
};

}  // namespace vktune
