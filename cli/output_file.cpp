#include "cli/options.hpp"
#include "db/contents.hpp"
#include "generator/own/own_kernel.hpp"
#include "support/fail.hpp"
#include "support/platform.hpp"
#include "support/text.hpp"

namespace vktune::cli {
namespace {

namespace fs = std::filesystem;

/// Without links, also for a file that does not exist yet.
fs::path resolved(const fs::path& path) {
  std::error_code error;
  const fs::path real = fs::weakly_canonical(fs::absolute(path, error), error);
  return error ? path : real;
}

bool is_same_file(const fs::path& one, const fs::path& other) {
  std::error_code absent;
  return fs::equivalent(one, other, absent) || (!fs::exists(one, absent) && resolved(one) == resolved(other));
}

/// SQLite keeps a part of a database in files beside it.
fs::path without_journal_suffix(const fs::path& path) {
  const std::string name = resolved(path).string();
  for (const std::string_view suffix : {"-wal", "-shm", "-journal"}) {
    if (name.ends_with(suffix)) return name.substr(0, name.size() - suffix.size());
  }
  return path;
}

std::vector<fs::path> source_files(const Options& options) {
  std::vector<fs::path> files;
  for (const std::string& workload : options.workloads) {
    if (fs::is_regular_file(workload)) files.emplace_back(workload);
  }
  for (const std::string& manifest : options.templates)
    std::ranges::copy(load_own_kernel(manifest).files, std::back_inserter(files));
  if (const auto overlay = environment("VKTUNE_TEMPLATES")) {
    std::error_code absent;
    std::ranges::copy(fs::recursive_directory_iterator(*overlay, absent), std::back_inserter(files));
  }
  return files;
}

}  // namespace

void check_out(const Options& options) {
  if (!options.out) return;
  const fs::path out = *options.out;
  const std::optional<fs::path> database = database_path(options);  // which may be an export
  for (const fs::path& file : {out, without_journal_suffix(out)}) {
    if (is_sqlite_file(file) || (database && is_same_file(file, *database)))
      fail<InputError>("--out would overwrite the database {}", printable(file.string()));
  }
  for (const fs::path& source : source_files(options)) {
    if (is_same_file(out, source))
      fail<InputError>("--out would overwrite {}, which this command reads", printable(source.string()));
  }
}

}  // namespace vktune::cli
