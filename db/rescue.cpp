#include "db/rescue.hpp"

#include <algorithm>
#include <ranges>
#include <set>

#include "db/contents.hpp"
#include "db/export_file.hpp"
#include "support/fail.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace vktune {

Rescue::Rescue(std::filesystem::path database)
    : database_(std::move(database)), store_(std::in_place, database_, Store::Mode::write) {}

void Rescue::add(const Winner& winner) {
  const std::scoped_lock held(mutex_);
  Winner& known = winners_.try_emplace(winner.place(), winner).first->second;
  if (winner.time_ns < known.time_ns) known = winner;
}

std::optional<std::string> Rescue::find_loss() {
  const bool has_moved = store_ && store_->connection().has_moved();
  store_.reset();  // which puts the log into the file
  if (has_moved) return printable(database_.string()) + " was deleted or replaced";
  std::set<Winner::Place> places;
  try {
    for (const Winner& stored : read_contents(database_, Detail::without_measurements).winners)
      places.insert(stored.place());
  } catch (const InputError& error) {
    return error.what();
  }
  // Another process may have replaced a winner, so any in its place will do.
  if (std::ranges::includes(places, winners_ | std::views::keys)) return {};
  return printable(database_.string()) + " lacks some of them";
}

void Rescue::require_stored() {
  if (winners_.empty()) return;
  const std::optional<std::string> loss = find_loss();
  if (!loss) return;
  Contents contents;
  for (const auto& [place, winner] : winners_) contents.winners.push_back(winner);
  const std::string text = format_export(contents);
  std::filesystem::path rescued = database_;
  rescued += fmt::format(".rescued-{}.json", digest(text).substr(0, 8));
  std::error_code ignored;
  std::filesystem::create_directories(std::filesystem::absolute(rescued).parent_path(), ignored);
  write_file(rescued, text);
  fail("the database changed while the winners were stored ({}). They are in {}, which `vktune db merge` takes.", *loss,
       printable(rescued.string()));
}

}  // namespace vktune
