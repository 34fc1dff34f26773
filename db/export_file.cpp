#include "db/export_file.hpp"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "generator/field_reader.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace vktune {
namespace {

constexpr std::string_view kFormat = "vktune-export";
constexpr std::int64_t kVersion = 1;
constexpr std::array kColumns = {"problem", "config", "template_hash", "time_ns", "default_config", "default_time_ns"};

std::string one_line(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

/// Up to the bracket that opens its winners.
std::string device_heading(const Winner& winner) {
  const std::string text = one_line({{"name", winner.device.name},
                                     {"vendor_id", winner.device.vendor_id},
                                     {"device_id", winner.device.device_id},
                                     {"driver", winner.device.driver},
                                     {"kind", to_string(winner.size.kind)},
                                     {"cores", winner.size.cores},
                                     {"memory_bytes", winner.size.memory_bytes},
                                     {"winners", Json::array()}});
  return text.substr(0, text.rfind(']'));
}

Winner parse_winner(const Json& row, Winner winner) {
  if (!row.is_array() || row.size() != kColumns.size())
    fail<InputError>("it must be a list of {} values", kColumns.size());
  Json object;
  for (std::size_t i = 0; i < kColumns.size(); ++i) object[kColumns.at(i)] = row[i];
  const FieldReader fields(object);
  winner.problem = fields.text("problem");
  winner.config = fields.text("config");
  winner.template_hash = fields.text("template_hash");
  winner.time_ns = fields.number("time_ns");
  winner.default_config = fields.text("default_config");
  winner.default_time_ns = fields.number("default_time_ns");
  if (winner.time_ns <= 0 || winner.default_time_ns < 0) fail<InputError>("its times must be above 0");
  return winner;
}

void parse_device(const Json& object, std::vector<Winner>& winners) {
  const FieldReader fields(object);
  fields.allow_only({"name", "vendor_id", "device_id", "driver", "kind", "cores", "memory_bytes", "winners"});
  const Winner blank{.device = {.name = fields.text("name"),
                                .vendor_id = fields.integer("vendor_id", 0),
                                .device_id = fields.integer("device_id", 0),
                                .driver = fields.text("driver")},
                     .size = {.kind = parse_device_kind(fields.text("kind")),
                              .cores = fields.integer("cores", 1),
                              .memory_bytes = fields.integer("memory_bytes", 0)}};
  for (std::size_t number = 0; const Json& row : fields.list("winners"))
    winners.push_back(with_context(fmt::format("winner {}", ++number), [&] { return parse_winner(row, blank); }));
}

}  // namespace

double exported_time(double nanoseconds) {
  return nanoseconds > 0 ? std::clamp(std::round(10 * nanoseconds), 1.0, 1e18) / 10 : 0;
}

std::string format_export(std::vector<Winner> winners) {
  std::ranges::sort(winners, {}, &Winner::place);
  std::string text =
      fmt::format(R"({{"format":"{}","version":{},"columns":{},"devices":[)", kFormat, kVersion, one_line(kColumns));
  for (std::size_t i = 0; i < winners.size(); ++i) {
    const Winner& winner = winners[i];
    if (i == 0 || winner.device.key() != winners[i - 1].device.key()) {
      text += fmt::format("{}\n{}\n", i == 0 ? "" : "\n]},", device_heading(winner));
    } else {
      text += ",\n";
    }
    text += one_line({winner.problem, winner.config, winner.template_hash, exported_time(winner.time_ns),
                      winner.default_config, exported_time(winner.default_time_ns)});
  }
  return text + (winners.empty() ? "]}\n" : "\n]}]}\n");
}

std::vector<Winner> parse_export(std::string_view bytes) {
  const Json document = with_context("it is neither a database nor a whole export", [&] { return parse_json(bytes); });
  const Json* const format = document.is_object() ? FieldReader(document).find("format") : nullptr;
  if (format == nullptr || *format != kFormat) fail<InputError>("it is JSON, but not from `vktune db export`");
  const FieldReader fields(document);
  if (const std::int64_t version = fields.integer("version", 1); version > kVersion)
    fail<InputError>("it has version {}, which is newer than the version {} that vktune {} knows; upgrade vktune",
                     version, kVersion, VKTUNE_VERSION);
  fields.allow_only({"format", "version", "columns", "devices"});
  if (fields.list("columns") != Json(kColumns)) fail<InputError>("'columns' must be {}", one_line(kColumns));
  std::vector<Winner> winners;
  for (std::size_t number = 0; const Json& device : fields.list("devices"))
    with_context(fmt::format("device {}", ++number), [&] { parse_device(device, winners); });
  return winners;
}

}  // namespace vktune
