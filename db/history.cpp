#include "db/history.hpp"

#include <unordered_map>

#include "db/contents.hpp"
#include "db/store.hpp"
#include "support/fail.hpp"

namespace vktune {
namespace {

/// Gives each distinct value a number.
template <typename Value>
class Numbering {
 public:
  std::uint32_t operator()(const Value& value) {
    const auto [known, is_new] = numbers_.try_emplace(value, static_cast<std::uint32_t>(values.size()));
    if (is_new) values.push_back(value);
    return known->second;
  }

  std::vector<Value> values;

 private:
  std::map<Value, std::uint32_t> numbers_;
};

struct StoredConfig {
  std::uint32_t position = 0;
  std::uint32_t kernel = 0;
};

struct Entry {
  Attempt attempt;
  std::uint32_t kernel = 0;
  std::uint32_t version = 0;
};

std::vector<Attempt> current_attempts(const std::vector<Entry>& entries) {
  std::map<std::uint32_t, std::uint32_t> versions;
  for (const Entry& entry : entries) versions[entry.kernel] = entry.version;
  std::vector<Attempt> attempts;
  std::unordered_map<std::uint32_t, std::size_t> places;
  for (const auto& [attempt, kernel, version] : entries) {
    if (version != versions[kernel]) continue;
    const auto [place, is_new] = places.try_emplace(attempt.config, attempts.size());
    (is_new ? attempts.emplace_back() : attempts[place->second]) = attempt;
  }
  return attempts;
}

}  // namespace

History read_history(const std::filesystem::path& path) {
  History history;
  if (!is_sqlite_file(path)) return history;
  Store store(path, Store::Mode::read);
  Connection& sql = store.connection();
  sql.run_script("BEGIN");

  Numbering<std::string> names;
  std::unordered_map<std::int64_t, StoredConfig> configs;
  sql.run("SELECT id, text, template FROM configs", {}, [&](const Row& row) {
    configs[row.integer(0)] = {.position = static_cast<std::uint32_t>(history.configs.size()),
                               .kernel = names(row.text(2))};
    history.configs.push_back(row.text(1));
  });

  const std::string name = sql.name();
  Numbering<std::string> messages;
  Numbering<Statistics> statistics;
  std::map<std::pair<std::int64_t, std::int64_t>, std::vector<Entry>> entries;
  sql.run(fmt::format(
              "SELECT device_id, problem_id, config_id, template_hash, outcome, score_ns, max_ns - min_ns, samples, "
              "message, {} FROM measurements m ORDER BY id",
              store.statistics_columns()),
          {}, [&](const Row& row) {
            const StoredConfig config = configs.at(row.integer(2));
            entries[{row.integer(0), row.integer(1)}].push_back(
                {.attempt = {.config = config.position,
                             .message = messages(row.text(8)),
                             .outcome = with_context(name, [&] { return parse_outcome(row.text(4)); }),
                             .score_ns = static_cast<float>(row.real(5)),
                             .range_ns = static_cast<float>(row.real(6)),
                             .samples = static_cast<std::uint32_t>(row.integer(7)),
                             .statistics = statistics(read_statistics(row, 9))},
                 .kernel = config.kernel,
                 .version = names(row.text(3))});
          });
  history.messages = std::move(messages.values);
  history.statistics = std::move(statistics.values);

  sql.run("SELECT d.id, p.id, d.vendor_id, d.device_id, d.driver, p.key FROM devices d, problems p", {},
          [&](const Row& row) {
            const auto found = entries.find({row.integer(0), row.integer(1)});
            if (found == entries.end()) return;
            history.searches[{{row.integer(2), row.integer(3), row.text(4)}, row.text(5)}] =
                current_attempts(found->second);
          });
  return history;
}

}  // namespace vktune
