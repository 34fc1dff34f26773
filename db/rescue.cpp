#include "db/rescue.hpp"

#include <algorithm>
#include <set>

#include "db/contents.hpp"
#include "db/export_file.hpp"
#include "support/fail.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace vktune {
namespace {

/// Another process may have replaced a winner, so any in its place will do.
std::optional<std::string> find_loss(const std::filesystem::path& database, const std::vector<Winner>& winners) {
  std::set<Winner::Place> places;
  try {
    for (const Winner& stored : read_contents(database, Detail::without_measurements).winners)
      places.insert(stored.place());
  } catch (const InputError& error) {
    return error.what();
  }
  if (std::ranges::all_of(winners, [&](const Winner& each) { return places.contains(each.place()); })) return {};
  return printable(database.string()) + " lacks some of them";
}

}  // namespace

void require_stored(const std::filesystem::path& database, const std::vector<Winner>& winners) {
  if (winners.empty()) return;
  const std::optional<std::string> loss = find_loss(database, winners);
  if (!loss) return;
  const std::string text = format_export({.winners = winners});
  std::filesystem::path rescued = database;
  rescued += fmt::format(".rescued-{}.json", digest(text).substr(0, 8));
  std::error_code ignored;
  std::filesystem::create_directories(std::filesystem::absolute(rescued).parent_path(), ignored);
  write_file(rescued, text);
  fail("the database changed while the winners were stored ({}). They are in {}, which `vktune db merge` takes.", *loss,
       printable(rescued.string()));
}

}  // namespace vktune
