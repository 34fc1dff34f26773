#pragma once

#include <sqlite3.h>

#include <filesystem>
#include <string>

namespace vktune::test {

/// Runs SQL as a user's own tool would. Gives "a|b;c|d", or "error: ...".
inline std::string sql(const std::filesystem::path& path, const std::string& statements) {
  sqlite3* database = nullptr;
  sqlite3_open(path.c_str(), &database);
  sqlite3_busy_timeout(database, 20000);
  std::string text;
  const auto add_row = [](void* target, int count, char** values, char** /*names*/) {
    std::string& rows = *static_cast<std::string*>(target);
    for (int i = 0; i < count; ++i) {
      if (i > 0 || !rows.empty()) rows += i > 0 ? '|' : ';';
      rows += values[i] == nullptr ? "NULL" : values[i];
    }
    return 0;
  };
  if (sqlite3_exec(database, statements.c_str(), add_row, &text, nullptr) != SQLITE_OK)
    text = std::string("error: ") + sqlite3_errmsg(database);
  sqlite3_close(database);
  return text;
}

}  // namespace vktune::test
