#include "support/disk_cache.hpp"

#include <algorithm>
#include <tuple>
#include <vector>

#include "support/arithmetic.hpp"
#include "support/cache_tally.hpp"
#include "support/fail.hpp"
#include "support/files.hpp"
#include "support/platform.hpp"
#include "support/text.hpp"
#include "vktune/error.hpp"

namespace vktune {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kChecksumSize = 32;
constexpr std::uint64_t kLargestEntry = 256 * kMiB;

}  // namespace

DiskCache::DiskCache(std::string_view name) : folder_(cache_folder()) {
  if (folder_) *folder_ /= name;
}

std::optional<std::string> DiskCache::load(std::string_view key) const {
  if (!folder_) return std::nullopt;
  const fs::path path = *folder_ / digest(key);
  std::string entry;
  try {
    entry = read_file(path, kLargestEntry);
  } catch (const InputError&) {
    return std::nullopt;
  }
  // Drivers trust what they are given, so a damaged entry must not reach one.
  std::string bytes = entry.substr(std::min(kChecksumSize, entry.size()));
  if (!entry.starts_with(digest(bytes))) return std::nullopt;
  std::error_code ignored;
  fs::last_write_time(path, fs::file_time_type::clock::now(), ignored);
  return bytes;
}

void DiskCache::store(std::string_view key, std::string_view bytes) const {
  if (!folder_) return;
  std::error_code error;
  fs::create_directories(*folder_, error);
  try {
    if (error) fail("cannot make {}: {}", printable(folder_->string()), error.message());
    write_file(*folder_ / digest(key), digest(bytes).append(bytes));
    tally_stored_entry(folder_->filename().string());
  } catch (const Error& failure) {
    tally_lost_entry(failure.what());  // it is compiled again next time
  }
}

void DiskCache::trim(std::uint64_t limit) const {
  if (!folder_) return;
  std::vector<std::tuple<fs::file_time_type, std::uint64_t, fs::path>> entries;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(*folder_, error)) {
    const std::uint64_t size = entry.file_size(error);
    if (!error) entries.emplace_back(entry.last_write_time(error), size, entry.path());
  }
  std::ranges::sort(entries, std::greater());
  std::uint64_t total = 0;
  for (const auto& [used, size, path] : entries) {
    total += size;
    if (total > limit) fs::remove(path, error);
  }
}

}  // namespace vktune
