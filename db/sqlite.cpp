#include "db/sqlite.hpp"

#include <sqlite3.h>

#include <cctype>
#include <cerrno>
#include <system_error>
#include <tuple>

#include "support/clock.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace vktune {
namespace {

namespace fs = std::filesystem;

// A tuner waits its turn. A program that only wants kernels had better start without them.
constexpr int kWriterWaitMs = 60'000;
constexpr int kReaderWaitMs = 2'000;

/// As a URI, so that no file name is taken for an option or for ":memory:".
std::string to_uri(const fs::path& path) {
  std::string uri = "file://";
  for (const char letter : fs::absolute(path).generic_string()) {
    const auto code = static_cast<unsigned char>(letter);
    uri += std::isalnum(code) != 0 || letter == '/' ? std::string(1, letter) : fmt::format("%{:02X}", code);
  }
  return uri;
}

int bind_value(sqlite3_stmt* statement, int index, const SqlValue& value) {
  if (const auto* integer = std::get_if<std::int64_t>(&value)) return sqlite3_bind_int64(statement, index, *integer);
  if (const auto* real = std::get_if<double>(&value)) return sqlite3_bind_double(statement, index, *real);
  if (const auto* text = std::get_if<std::string>(&value)) {
    return sqlite3_bind_text64(statement, index, text->data(), text->size(), SQLITE_STATIC, SQLITE_UTF8);
  }
  return sqlite3_bind_null(statement, index);
}

}  // namespace

std::int64_t Row::integer(int column) const {
  return sqlite3_column_int64(statement_, column);
}

std::optional<std::int64_t> Row::integer_or_null(int column) const {
  return sqlite3_column_type(statement_, column) == SQLITE_NULL ? std::nullopt : std::optional(integer(column));
}

double Row::real(int column) const {
  return sqlite3_column_double(statement_, column);
}

std::string Row::text(int column) const {
  const auto* text = reinterpret_cast<const char*>(sqlite3_column_text(statement_, column));
  return text == nullptr ? std::string()
                         : std::string(text, static_cast<std::size_t>(sqlite3_column_bytes(statement_, column)));
}

Connection::Connection(fs::path path, Mode mode) : path_(std::move(path)), handle_(nullptr, sqlite3_close) {
  std::error_code error;
  const fs::file_status status = fs::status(path_, error);
  if (path_.empty()) fail<InputError>("the database's path is empty");
  if (fs::exists(status) && !fs::is_regular_file(status))
    fail<InputError>("{} is not a file, so it cannot be a database", name());
  if (mode == Mode::write) {
    open_to_write();
    return;
  }
  if (status.type() == fs::file_type::not_found) fail("there is no tuning database at {} (`vktune` makes one)", name());
  if (mode == Mode::sealed) {
    open_sealed();
    return;
  }
  is_on_local_disk(path_) ? open_to_read() : open_remote_to_read();
  sqlite3_busy_timeout(handle_.get(), kReaderWaitMs);
  run_script("PRAGMA query_only = ON");
}

Connection::~Connection() {
  // Closing a connection in a forked child can undo the parent's transaction.
  if (!fork_guard_.forked()) return;
  for (auto& [sql, statement] : idle_statements_) std::ignore = statement.release();
  std::ignore = handle_.release();
}

void Connection::open(const std::string& location, int flags) {
  sqlite3* handle = nullptr;
  const int result = sqlite3_open_v2(location.c_str(), &handle, flags | SQLITE_OPEN_URI, nullptr);
  handle_.reset(handle);
  check(result);
  // The file may be a stranger's, and views and triggers are code.
  for (const int option : {SQLITE_DBCONFIG_TRUSTED_SCHEMA, SQLITE_DBCONFIG_ENABLE_VIEW, SQLITE_DBCONFIG_ENABLE_TRIGGER})
    sqlite3_db_config(handle, option, 0, nullptr);
}

void Connection::open_to_write() {
  std::error_code error;
  fs::create_directories(fs::absolute(path_).parent_path(), error);
  if (error) fail("cannot make the folder of {}: {}; give another --db", name(), error.message());
  // The log lies beside the file, wherever a link leads.
  if (const std::error_code refusal = find_write_error(fs::weakly_canonical(fs::absolute(path_)).parent_path()))
    fail("the folder of {} is read-only: {}; give another --db", name(), refusal.message());
  open(to_uri(path_), SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE);
  if (sqlite3_db_readonly(handle_.get(), "main") == 1) fail("{} is read-only; copy it, or give another --db", name());
  if (!is_on_local_disk(path_)) take_remote_log();
  sqlite3_busy_timeout(handle_.get(), kWriterWaitMs);
}

fs::path Connection::log_path() const {
  return sqlite3_filename_wal(sqlite3_db_filename(handle_.get(), "main"));
}

/// Any query would make the log's files. This reads through SQLite's descriptor, as closing another drops its locks.
bool Connection::is_in_log_mode() const {
  constexpr int kReadVersionOffset = 19;
  sqlite3_file* file = nullptr;
  sqlite3_file_control(handle_.get(), "main", SQLITE_FCNTL_FILE_POINTER, static_cast<void*>(&file));
  unsigned char version = 0;
  file->pMethods->xRead(file, &version, 1, kReadVersionOffset);
  std::error_code missing;
  return version == 2 || fs::exists(log_path(), missing);
}

/// With the file to itself, a connection keeps the log's index in its own memory.
void Connection::take_remote_log() {
  const Clock::time_point deadline = seconds_from_now(kWriterWaitMs / 1000.0);
  while (is_in_log_mode()) {
    const int result =
        sqlite3_exec(handle_.get(), "PRAGMA locking_mode = EXCLUSIVE; PRAGMA user_version", nullptr, nullptr, nullptr);
    if (result != SQLITE_BUSY || Clock::now() > deadline) {
      check(result);
      return;
    }
    // It keeps the lock that it got, for which another writer may be waiting.
    open(to_uri(path_), SQLITE_OPEN_READWRITE);
    sqlite3_sleep(5);
  }
}

void Connection::open_remote_to_read() {
  open(to_uri(path_), SQLITE_OPEN_READWRITE);  // to undo what a writer that died has left half done
  std::error_code missing;
  if (fs::file_size(log_path(), missing) > 0 && !missing) {
    // With no locks this needs no right to write, keeps the log's index in memory, and leaves the log as it is.
    open(to_uri(path_) + "?vfs=unix-none", SQLITE_OPEN_READONLY);
    sqlite3_db_config(handle_.get(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
    run_script("PRAGMA locking_mode = EXCLUSIVE");
  } else if (is_in_log_mode() ||
             sqlite3_exec(handle_.get(), "PRAGMA user_version", nullptr, nullptr, nullptr) == SQLITE_IOERR) {
    open_sealed();  // the file is the whole database, or lies where there are no locks
  }
}

void Connection::open_sealed() {
  open(to_uri(path_) + "?immutable=1", SQLITE_OPEN_READONLY);
}

void Connection::open_to_read() {
  // Not SQLITE_OPEN_READONLY: such a connection cannot remove the log files that it makes.
  open(to_uri(path_), SQLITE_OPEN_READWRITE);
  std::error_code error;
  const std::uintmax_t log_bytes = fs::file_size(log_path(), error);
  const bool has_log = !error;
  const bool read_only_file = sqlite3_db_readonly(handle_.get(), "main") == 1;
  const auto cannot_make_log = [&] {
    const int result = sqlite3_exec(handle_.get(), "PRAGMA user_version", nullptr, nullptr, nullptr);
    return result == SQLITE_READONLY || result == SQLITE_CANTOPEN || result == SQLITE_IOERR || result == SQLITE_FULL;
  };
  if (!has_log || log_bytes == 0) {
    // The file is the whole database, and is readable even in a read-only folder or on a full disk.
    if ((!has_log && read_only_file) || cannot_make_log()) open_sealed();
  } else if (!read_only_file && cannot_make_log()) {
    // A full disk has stopped a writer. With the file to itself, a connection keeps the log's index in memory.
    open(to_uri(path_), SQLITE_OPEN_READWRITE);
    run_script("PRAGMA locking_mode = EXCLUSIVE");
  }
}

bool Connection::has_moved() const {
  int moved = 0;
  sqlite3_file_control(handle_.get(), "main", SQLITE_FCNTL_HAS_MOVED, &moved);
  return moved != 0;
}

std::string Connection::name() const {
  return printable(path_.string());
}

void Connection::check(int result) const {
  if (result == SQLITE_OK || result == SQLITE_DONE) return;
  if (result == SQLITE_NOTADB) fail<InputError>("{} is not a vktune database: it is not an SQLite file", name());
  if (result == SQLITE_CORRUPT) fail<InputError>("{} is damaged: {}", name(), sqlite3_errmsg(handle_.get()));
  const int cause = result == SQLITE_IOERR || result == SQLITE_CANTOPEN ? sqlite3_system_errno(handle_.get()) : 0;
  if (result == SQLITE_FULL || cause == ENOSPC) fail("{}: the disk is full", name());
  if (sqlite3_extended_errcode(handle_.get()) == SQLITE_READONLY_DBMOVED)
    fail<InputError>("{} was deleted or replaced", name());
  if (result == SQLITE_BUSY) fail("{} is locked by another program", name());
  fail("{}: {}{}", name(), sqlite3_errmsg(handle_.get()),
       cause == 0 ? "" : ": " + std::generic_category().message(cause));
}

void Connection::run_script(const std::string& sql) {
  check(sqlite3_exec(handle_.get(), sql.c_str(), nullptr, nullptr, nullptr));
}

/// It leaves the cache while it runs, because a row's handler may run the same text.
Connection::Statement Connection::take_statement(const std::string& sql) {
  if (auto idle = idle_statements_.extract(sql)) return std::move(idle.mapped());
  sqlite3_stmt* statement = nullptr;
  check(sqlite3_prepare_v2(handle_.get(), sql.c_str(), -1, &statement, nullptr));
  return {statement, sqlite3_finalize};
}

void Connection::run(const std::string& sql, SqlValues values, const std::function<void(const Row&)>& on_row) {
  Statement owner = take_statement(sql);
  sqlite3_stmt* statement = owner.get();
  int index = 0;
  for (const SqlValue& value : values) check(bind_value(statement, ++index, value));
  int result = sqlite3_step(statement);
  for (; result == SQLITE_ROW; result = sqlite3_step(statement)) {
    if (on_row) on_row(Row(statement));
  }
  check(result);
  sqlite3_reset(statement);
  sqlite3_clear_bindings(statement);  // they point into `values`
  idle_statements_.insert_or_assign(sql, std::move(owner));
}

std::int64_t Connection::integer(const std::string& sql, SqlValues values) {
  std::int64_t result = 0;
  run(sql, values, [&](const Row& row) { result = row.integer(0); });
  return result;
}

void Connection::transaction(const std::function<void()>& body) {
  if (sqlite3_get_autocommit(handle_.get()) == 0) {
    body();
    return;
  }
  run_script("BEGIN IMMEDIATE");
  try {
    body();
    run_script("COMMIT");
  } catch (...) {
    sqlite3_exec(handle_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
    throw;
  }
}

void Connection::require_intact() {
  // SQLite takes the missing end of a last page for zeros.
  const auto page = static_cast<std::uintmax_t>(integer("PRAGMA page_size"));
  if (fs::file_size(path_) % page != 0) fail<InputError>("{} is damaged: it is cut short", name());
  run("PRAGMA quick_check(1)", {}, [&](const Row& row) {
    if (row.text(0) != "ok") fail<InputError>("{} is damaged: {}", name(), printable(row.text(0)));
  });
}

void Connection::choose_journal() {
  if (!is_on_local_disk(path_)) {
    // The last query gives up the lock of `take_remote_log`.
    run_script("PRAGMA journal_mode = DELETE; PRAGMA locking_mode = NORMAL; PRAGMA user_version");
    return;
  }
  // The switch upgrades a read lock, for which SQLite does not call the busy handler.
  const Clock::time_point deadline = seconds_from_now(kWriterWaitMs / 1000.0);
  int result = SQLITE_BUSY;
  while (result == SQLITE_BUSY && Clock::now() < deadline) {
    result = sqlite3_exec(handle_.get(), "PRAGMA journal_mode = WAL", nullptr, nullptr, nullptr);
    if (result == SQLITE_BUSY) sqlite3_sleep(5);
  }
  check(result);
  // A commit then survives the process's death without waiting for the disk.
  run_script("PRAGMA synchronous = NORMAL");
}

}  // namespace vktune
