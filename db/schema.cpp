#include "db/schema.hpp"

#include <array>

#include "support/fail.hpp"

namespace vktune {
namespace {

constexpr std::string_view kVersion1 = R"(
CREATE TABLE devices (
  id INTEGER PRIMARY KEY,
  name TEXT NOT NULL,
  vendor_id INTEGER NOT NULL,
  device_id INTEGER NOT NULL,
  driver TEXT NOT NULL,
  kind TEXT NOT NULL,
  cores INTEGER NOT NULL,
  memory_bytes INTEGER NOT NULL,
  UNIQUE (vendor_id, device_id, driver)
);
CREATE TABLE problems (
  id INTEGER PRIMARY KEY,
  key TEXT NOT NULL UNIQUE,
  family TEXT NOT NULL,
  dtype TEXT NOT NULL,
  flops REAL NOT NULL,
  bytes REAL NOT NULL
);
CREATE TABLE problem_fields (
  problem_id INTEGER NOT NULL REFERENCES problems,
  name TEXT NOT NULL,
  value NOT NULL,
  PRIMARY KEY (problem_id, name)
) WITHOUT ROWID;
CREATE TABLE configs (
  id INTEGER PRIMARY KEY,
  text TEXT NOT NULL UNIQUE,
  template TEXT NOT NULL
);
CREATE TABLE config_parameters (
  config_id INTEGER NOT NULL REFERENCES configs,
  name TEXT NOT NULL,
  value INTEGER NOT NULL,
  PRIMARY KEY (config_id, name)
) WITHOUT ROWID;
CREATE TABLE runs (
  id INTEGER PRIMARY KEY,
  device_id INTEGER NOT NULL REFERENCES devices,
  vktune_version TEXT NOT NULL,
  budget_s REAL NOT NULL,
  status TEXT NOT NULL DEFAULT 'started',
  started_at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ', 'now')),
  finished_at TEXT
);
CREATE TABLE workloads (
  id INTEGER PRIMARY KEY,
  run_id INTEGER NOT NULL REFERENCES runs,
  name TEXT NOT NULL
);
CREATE TABLE workload_problems (
  workload_id INTEGER NOT NULL REFERENCES workloads,
  position INTEGER NOT NULL,
  problem_id INTEGER NOT NULL REFERENCES problems,
  count INTEGER NOT NULL,
  PRIMARY KEY (workload_id, position)
) WITHOUT ROWID;
CREATE TABLE measurements (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  run_id INTEGER NOT NULL REFERENCES runs,
  device_id INTEGER NOT NULL REFERENCES devices,
  problem_id INTEGER NOT NULL REFERENCES problems,
  config_id INTEGER NOT NULL REFERENCES configs,
  template_hash TEXT NOT NULL,
  stage TEXT NOT NULL,
  outcome TEXT NOT NULL,
  time_ns REAL,
  min_ns REAL,
  max_ns REAL,
  score_ns REAL,
  samples INTEGER NOT NULL,
  max_error REAL,
  message TEXT,
  measured_at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ', 'now'))
);
CREATE INDEX measurements_by_problem ON measurements (device_id, problem_id);
CREATE TABLE winners (
  device_id INTEGER NOT NULL REFERENCES devices,
  problem_id INTEGER NOT NULL REFERENCES problems,
  run_id INTEGER NOT NULL REFERENCES runs,
  config_id INTEGER NOT NULL REFERENCES configs,
  template_hash TEXT NOT NULL,
  time_ns REAL NOT NULL CHECK (time_ns > 0),
  default_config_id INTEGER NOT NULL REFERENCES configs,
  default_time_ns REAL,
  PRIMARY KEY (problem_id, device_id)
) WITHOUT ROWID;
CREATE VIEW best AS
SELECT d.name AS device, d.driver, p.id AS problem_id, p.key AS problem, c.text AS config,
       w.time_ns / 1e3 AS time_us, w.default_time_ns / 1e3 AS default_time_us,
       w.default_time_ns / w.time_ns AS speedup, p.flops / w.time_ns / 1e3 AS tflops, p.bytes / w.time_ns AS gb_per_s
FROM winners w
JOIN devices d ON d.id = w.device_id
JOIN problems p ON p.id = w.problem_id
JOIN configs c ON c.id = w.config_id;
)";

constexpr std::string_view kVersion2 = R"(
CREATE TABLE ceilings (
  device_id INTEGER NOT NULL REFERENCES devices,
  name TEXT NOT NULL,
  value REAL NOT NULL CHECK (value > 0),
  PRIMARY KEY (device_id, name)
) WITHOUT ROWID;
CREATE TABLE baselines (
  device_id INTEGER NOT NULL REFERENCES devices,
  problem_id INTEGER NOT NULL REFERENCES problems,
  name TEXT NOT NULL,
  time_ns REAL NOT NULL CHECK (time_ns > 0),
  measured_at TEXT NOT NULL,
  own_config TEXT NOT NULL,
  own_time_ns REAL,
  PRIMARY KEY (device_id, problem_id)
) WITHOUT ROWID;
)";

constexpr std::string_view kVersion3 = R"(
ALTER TABLE measurements ADD COLUMN registers INTEGER;
ALTER TABLE measurements ADD COLUMN spills INTEGER;
ALTER TABLE measurements ADD COLUMN shared_bytes INTEGER;
)";

// The index is for programs, which read the failures as they start, and would else go through every measurement.
constexpr std::string_view kVersion4 = R"(
CREATE TABLE models (
  device_id INTEGER NOT NULL REFERENCES devices,
  family TEXT NOT NULL,
  dtype TEXT NOT NULL,
  body TEXT NOT NULL,
  PRIMARY KEY (device_id, family, dtype)
);
CREATE VIEW portfolios AS
SELECT d.name AS device, d.driver, m.family, m.dtype, json_extract(h.value, '$[0]') AS config,
       json_extract(h.value, '$[1]') AS home, json_extract(h.value, '$[2]') AS reach
FROM models m JOIN devices d ON d.id = m.device_id, json_each(m.body, '$.portfolio') h;
CREATE INDEX failures ON measurements (config_id) WHERE outcome IN ('wrong', 'crashed', 'timed_out');
)";

}  // namespace

Migrations migrations() {
  static constexpr std::array kMigrations = {kVersion1, kVersion2, kVersion3, kVersion4};
  return kMigrations;
}

std::int64_t schema_version(Connection& connection, Migrations known) {
  std::int64_t application = 0;
  std::int64_t version = 0;
  std::int64_t objects = 0;
  // One statement, so that all three are of one moment while another process creates the schema.
  connection.run(
      "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master) "
      "FROM pragma_application_id, pragma_user_version",
      {}, [&](const Row& row) {
        application = row.integer(0);
        version = row.integer(1);
        objects = row.integer(2);
      });
  if (application == 0 && version == 0 && objects == 0) return 0;
  if (application != kApplicationId || version < 1) {
    fail<InputError>("{} is not a vktune database: it is another program's SQLite file", connection.name());
  }
  if (version > std::ssize(known)) {
    fail<InputError>(
        "{} has schema version {}, which is newer than the version {} that vktune {} knows; upgrade vktune",
        connection.name(), version, known.size(), VKTUNE_VERSION);
  }
  return version;
}

void migrate(Connection& connection, Migrations known) {
  if (schema_version(connection, known) == std::ssize(known)) return;
  connection.transaction([&] {
    for (const std::string_view script : known.subspan(static_cast<std::size_t>(schema_version(connection, known)))) {
      connection.run_script(std::string(script));
    }
    connection.run_script(
        fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {}", kApplicationId, known.size()));
  });
}

void create_family_view(Connection& connection, const Problem& problem) {
  // The names are identifiers, also those of a user's kernel.
  std::string columns;
  for (const Field& field : problem.fields()) {
    columns += fmt::format(", (SELECT value FROM problem_fields WHERE problem_id = id AND name = '{0}') AS \"{0}\"",
                           field.name);
  }
  connection.run_script(fmt::format(
      "CREATE VIEW IF NOT EXISTS {0}_problems AS SELECT id AS problem_id, dtype{1} FROM problems WHERE family = '{0}'",
      problem.family(), columns));
}

}  // namespace vktune
