#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>

namespace vktune {

/// What this process has added to the disk caches, for a command whose purpose that is.
struct CacheTally {
  std::map<std::string, std::size_t> stored;  // entries, by the cache's name
  std::optional<std::string> failure;         // why the first entry that was lost could not be stored
};

CacheTally read_cache_tally();

void tally_stored_entry(const std::string& cache);
void tally_lost_entry(const std::string& cause);

}  // namespace vktune
