#include "db/locations.hpp"

#include <algorithm>

#include "db/store.hpp"
#include "support/fail.hpp"
#include "support/platform.hpp"

namespace vktune {
namespace {

namespace fs = std::filesystem;

void append_data(TuningData& data, const fs::path& path, Store::Mode mode, const DeviceIdentity& device) {
  try {
    Store store(path, mode);
    // First, so that no winner comes without them.
    std::ranges::move(store.verifications(device), std::back_inserter(data.verifications));
    std::ranges::move(store.winners(), std::back_inserter(data.winners));
    std::ranges::move(store.ceilings(), std::back_inserter(data.ceilings));
    std::ranges::move(store.models(), std::back_inserter(data.models));
  } catch (const Error& error) {
    warn(fmt::format("{}; going on without its tuned kernels", error.what()));
  }
}

std::optional<fs::path> usual_database_path() {
  if (const auto folder = data_folder()) return *folder / "tuned.db";
  return std::nullopt;
}

}  // namespace

std::optional<fs::path> default_database_path() {
  if (const auto path = environment("VKTUNE_DB")) return *path;
  return usual_database_path();
}

std::vector<fs::path> shipped_databases() {
  const fs::path folder = environment("VKTUNE_SHIPPED").value_or(installed_path("shipped"));
  std::error_code missing;
  std::vector<fs::path> paths(fs::directory_iterator(folder, missing), {});
  std::erase_if(paths, [](const fs::path& path) { return path.extension() != ".db"; });
  std::ranges::sort(paths);
  return paths;
}

Ceilings load_ceilings(const std::optional<fs::path>& user_database, const DeviceIdentity& device) {
  std::vector<DeviceCeilings> known;
  const auto append = [&](const fs::path& path, Store::Mode mode) {
    try {
      std::ranges::move(Store(path, mode).ceilings(), std::back_inserter(known));
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): reading the winners reports it
    }
  };
  if (user_database) append(*user_database, Store::Mode::read);
  for (const fs::path& path : shipped_databases()) append(path, Store::Mode::sealed);
  std::ranges::stable_partition(known, [&](const DeviceCeilings& each) { return each.device.driver == device.driver; });
  // Another version of a driver has much the same ceilings, but another maker's driver may not.
  const auto first_word = [](const std::string& driver) { return driver.substr(0, driver.find(' ')); };
  const auto found = std::ranges::find_if(known, [&](const DeviceCeilings& each) {
    return each.device.same_setup(device) && first_word(each.device.driver) == first_word(device.driver);
  });
  return found == known.end() ? Ceilings() : found->ceilings;
}

TuningData load_tuning_data(const std::optional<fs::path>& user_database, const DeviceIdentity& device) {
  TuningData data;
  std::error_code unreadable;
  const bool has_not_tuned = !user_database || (user_database == usual_database_path() &&
                                                !fs::exists(*user_database, unreadable) && !unreadable);
  if (!has_not_tuned) append_data(data, *user_database, Store::Mode::read, device);
  const auto users = std::ssize(data.winners);
  for (const fs::path& path : shipped_databases()) append_data(data, path, Store::Mode::sealed, device);
  data.is_driver_shipped = std::any_of(data.winners.begin() + users, data.winners.end(),
                                       [&](const Winner& each) { return each.device.key() == device.key(); });
  return data;
}

}  // namespace vktune
