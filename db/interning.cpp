#include "db/schema.hpp"
#include "support/text.hpp"

namespace vktune {

std::int64_t intern_device(Connection& connection, const DeviceIdentity& identity, const DeviceSize& size) {
  return connection.integer(
      "INSERT INTO devices (name, vendor_id, device_id, driver, kind, cores, memory_bytes) "
      "VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET name = name RETURNING id",
      {identity.name, identity.vendor_id, identity.device_id, identity.driver, std::string(to_string(size.kind)),
       size.cores, size.memory_bytes});
}

std::int64_t find_problem(Connection& connection, const std::string& key) {
  return connection.integer("SELECT id FROM problems WHERE key = ?", {key});
}

std::int64_t intern_problem(Connection& connection, const Problem& problem) {
  if (const std::int64_t known = find_problem(connection, problem.key()); known != 0) return known;
  const std::int64_t id =
      connection.integer("INSERT INTO problems (key, family, dtype, flops, bytes) VALUES (?, ?, ?, ?, ?) RETURNING id",
                         {problem.key(), std::string(problem.family()), std::string(to_string(problem.dtype())),
                          problem.flops(), problem.bytes()});
  for (const Field& field : problem.fields()) {
    const auto* number = std::get_if<std::int64_t>(&field.value);
    const SqlValue value = number == nullptr ? SqlValue(field.text()) : SqlValue(*number);
    connection.run("INSERT INTO problem_fields VALUES (?, ?, ?)", {id, field.name, value});
  }
  create_family_view(connection, problem);
  return id;
}

std::int64_t intern_config(Connection& connection, const std::string& text) {
  if (const std::int64_t known = connection.integer("SELECT id FROM configs WHERE text = ?", {text}); known != 0)
    return known;
  const std::size_t colon = text.find(':');
  const std::int64_t id = connection.integer("INSERT INTO configs (text, template) VALUES (?, ?) RETURNING id",
                                             {text, text.substr(0, colon)});
  if (colon == std::string::npos) return id;
  for (const auto& [name, value] : split_assignments(text.substr(colon + 1))) {
    connection.run("INSERT INTO config_parameters VALUES (?, ?, ?)", {id, name, value});
  }
  return id;
}

}  // namespace vktune
