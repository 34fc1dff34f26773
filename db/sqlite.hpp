#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <variant>

#include "support/platform.hpp"

struct sqlite3;
struct sqlite3_stmt;

namespace vktune {

/// A bound parameter. Values never become part of SQL text.
using SqlValue = std::variant<std::nullptr_t, std::int64_t, double, std::string>;
using SqlValues = std::initializer_list<SqlValue>;

/// The current row of a query. NULL reads as 0 or as empty text.
class Row {
 public:
  explicit Row(sqlite3_stmt* statement) : statement_(statement) {}

  std::int64_t integer(int column) const;
  double real(int column) const;
  std::string text(int column) const;
  std::optional<std::int64_t> integer_or_null(int column) const;

  void read(int column, std::string& value) const { value = text(column); }
  void read(int column, double& value) const { value = real(column); }

 private:
  sqlite3_stmt* statement_;
};

/// Owns an SQLite connection, for one thread. Errors name the file; one that is not a sound database is an InputError.
class Connection {
 public:
  enum class Mode : std::uint8_t {
    read,
    write,
    sealed,  // for a file that nothing writes: it is read with no locks and no log
  };

  /// Only `write` creates the file.
  Connection(std::filesystem::path path, Mode mode);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection();

  /// The path, for messages.
  std::string name() const;

  /// Whether the path no longer leads to the file that was opened.
  bool has_moved() const;

  void run_script(const std::string& sql);
  void run(const std::string& sql, SqlValues values = {}, const std::function<void(const Row&)>& on_row = {});

  /// The first column of the last row, or 0 if there is none.
  std::int64_t integer(const std::string& sql, SqlValues values = {});

  /// Takes the write lock first, so that it never fails halfway on another writer. An exception rolls it back.
  /// Within another transaction, it is a part of that one.
  void transaction(const std::function<void()>& body);

  /// Throws InputError if the file is cut short or damaged.
  void require_intact();

  /// A write-ahead log on a local disk, which lets readers and a writer work at once. It needs memory that all users
  /// of the file share, so on any other file system the file gets a rollback journal.
  void choose_journal();

 private:
  using Statement = std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>;

  Statement take_statement(const std::string& sql);
  void open(const std::string& location, int flags);
  void open_to_write();
  void open_sealed();
  void open_to_read();
  void open_remote_to_read();
  void take_remote_log();
  bool is_in_log_mode() const;
  std::filesystem::path log_path() const;
  void check(int result) const;

  std::filesystem::path path_;
  ForkGuard fork_guard_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_;
  std::unordered_map<std::string, Statement> idle_statements_;  // parsing takes longer than running most of them
};

}  // namespace vktune
