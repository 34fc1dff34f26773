#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace vktune {

/// A folder of compiled results, safe to share between threads and processes.
/// It only ever costs time: a damaged entry is a miss, and an unwritable folder stores nothing.
class DiskCache {
 public:
  /// The folder `name` in the user's cache folder.
  explicit DiskCache(std::string_view name);

  std::optional<std::string> load(std::string_view key) const;
  void store(std::string_view key, std::string_view bytes) const;

  /// Removes the least recently used entries until at most `limit` bytes are left.
  void trim(std::uint64_t limit) const;

 private:
  std::optional<std::filesystem::path> folder_;
};

}  // namespace vktune
