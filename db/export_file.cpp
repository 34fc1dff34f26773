#include "db/export_file.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "generator/cost/cost_model.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace vktune {
namespace {

constexpr std::string_view kFormat = "vktune-export";
constexpr std::int64_t kVersion = 5;
constexpr std::array kColumns = {"problem", "config", "template_hash", "time_ns", "default_config", "default_time_ns"};

/// So that older releases read what they can. Version 2 adds failures, 3 the limits among the ceilings, 4 models, and 5
/// their routers.
std::int64_t least_version(const Contents& contents) {
  const auto has_limits = [](const DeviceCeilings& each) {
    return each.ceilings.subgroup_threads + each.ceilings.shared_kib > 0;
  };
  const auto has_router = [](const StoredModel& each) { return each.body.find(R"("router":)") != std::string::npos; };
  if (!contents.models.empty()) return std::ranges::any_of(contents.models, has_router) ? 5 : 4;
  if (std::ranges::any_of(contents.ceilings, has_limits)) return 3;
  return contents.failures.empty() ? 1 : 2;
}

/// Up to the bracket that opens its winners.
std::string device_heading(const DeviceCeilings& described) {
  const auto& [device, size, ceilings] = described;
  Json object = {{"name", device.name},
                 {"vendor_id", device.vendor_id},
                 {"device_id", device.device_id},
                 {"driver", device.driver},
                 {"kind", to_string(size.kind)},
                 {"cores", size.cores},
                 {"memory_bytes", size.memory_bytes}};
  if (ceilings != Ceilings()) object["ceilings"] = to_object(ceilings);
  object["winners"] = Json::array();
  const std::string text = to_line(object);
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

Verification parse_failure(const Json& object, Verification failure) {
  const FieldReader fields(object);
  fields.allow_only({"problem", "config", "template_hash", "outcome", "message"});
  const std::vector<std::string> outcomes = {"wrong", "crashed", "timed_out"};
  failure.problem = fields.text("problem");
  failure.config = fields.text("config");
  failure.template_hash = fields.text("template_hash");
  failure.outcome = parse_outcome(outcomes.at(fields.choice("outcome", outcomes)));
  failure.message = fields.text("message", "");
  return failure;
}

StoredModel parse_model(const Json& object, StoredModel model) {
  const FieldReader fields(object);
  fields.allow_only({"family", "dtype", "model"});
  model.subject = Subject::of(fields.text("family"), parse_dtype(fields.text("dtype")));
  model.body = to_line(to_object(parse_cost_model(fields.object("model"))));
  return model;
}

/// From the keys that exports and results share. They differ in that of the name.
std::pair<DeviceIdentity, DeviceSize> parse_device(const FieldReader& fields, const std::string& name_key) {
  return {{.name = fields.text(name_key),
           .vendor_id = fields.integer("vendor_id", 0),
           .device_id = fields.integer("device_id", 0),
           .driver = fields.text("driver")},
          {.kind = parse_device_kind(fields.text("kind")),
           .cores = fields.integer("cores", 1),
           .memory_bytes = fields.integer("memory_bytes", 0)}};
}

void add_device(const Json& object, Contents& contents) {
  const FieldReader fields(object);
  fields.allow_only({"name", "vendor_id", "device_id", "driver", "kind", "cores", "memory_bytes", "ceilings", "winners",
                     "failures", "models"});
  const auto [device, size] = parse_device(fields, "name");
  const Ceilings ceilings = with_context("ceilings", [&] { return parse_ceilings(fields.object("ceilings")); });
  if (ceilings != Ceilings()) contents.ceilings.push_back({.device = device, .size = size, .ceilings = ceilings});
  const Winner blank{.device = device, .size = size};
  for (std::size_t number = 0; const Json& row : fields.list("winners"))
    contents.winners.push_back(
        with_context(fmt::format("winner {}", ++number), [&] { return parse_winner(row, blank); }));
  if (fields.find("models") != nullptr) {
    const StoredModel blank_model{.device = device, .size = size};
    for (std::size_t number = 0; const Json& each : fields.list("models"))
      contents.models.push_back(
          with_context(fmt::format("model {}", ++number), [&] { return parse_model(each, blank_model); }));
  }
  if (fields.find("failures") == nullptr) return;
  const Verification unnamed{.device = device, .size = size};
  for (std::size_t number = 0; const Json& each : fields.list("failures")) {
    contents.failures.push_back(
        with_context(fmt::format("failure {}", ++number), [&] { return parse_failure(each, unnamed); }));
  }
}

}  // namespace

double exported_time(double nanoseconds) {
  return nanoseconds > 0 ? std::clamp(std::round(10 * nanoseconds), 1.0, 1e18) / 10 : 0;
}

std::string format_export(const Contents& contents) {
  std::map<DeviceIdentity::Key, std::pair<DeviceCeilings, std::vector<std::string>>> devices;
  std::vector<Winner> winners = contents.winners;
  std::ranges::sort(winners, {}, &Winner::place);
  for (const Winner& winner : winners) {
    auto& [described, lines] = devices[winner.device.key()];
    described = {.device = winner.device, .size = winner.size};
    lines.push_back(std::string("\n").append(
        to_line({winner.problem, winner.config, winner.template_hash, exported_time(winner.time_ns),
                 winner.default_config, exported_time(winner.default_time_ns)})));
  }
  std::map<DeviceIdentity::Key, std::set<std::string>> failures;
  for (const Verification& each : contents.failures) {
    devices[each.device.key()].first = {.device = each.device, .size = each.size};
    failures[each.device.key()].insert('\n' + to_line({{"problem", each.problem},
                                                       {"config", each.config},
                                                       {"template_hash", each.template_hash},
                                                       {"outcome", to_string(each.outcome)},
                                                       {"message", each.message}}));
  }
  std::map<DeviceIdentity::Key, std::set<std::string>> models;
  for (const StoredModel& each : contents.models) {
    devices[each.device.key()].first = {.device = each.device, .size = each.size};
    models[each.device.key()].insert('\n' + to_line({{"family", each.subject.family},
                                                     {"dtype", to_string(each.subject.dtype)},
                                                     {"model", to_object(each.parse())}}));
  }
  for (const DeviceCeilings& described : contents.ceilings) devices[described.device.key()].first = described;
  std::vector<std::string> parts;
  for (const auto& [key, device] : devices) {
    const auto list = [](const char* name, const std::set<std::string>& lines) {
      return lines.empty() ? "" : fmt::format(",\"{}\":[{}\n]", name, fmt::join(lines, ","));
    };
    parts.push_back(fmt::format("\n{}{}\n]{}{}}}", device_heading(device.first), join(device.second, ","),
                                list("failures", failures[key]), list("models", models[key])));
  }
  return fmt::format(R"({{"format":"{}","version":{},"columns":{},"devices":[{}]}})", kFormat, least_version(contents),
                     to_line(kColumns), join(parts, ",")) +
         '\n';
}

bool is_export(const Json& document) {
  const Json* const format = document.is_object() ? FieldReader(document).find("format") : nullptr;
  return format != nullptr && *format == kFormat;
}

Contents parse_export(const Json& document) {
  if (!is_export(document)) fail<InputError>("it is JSON, but not from `vktune db export`");
  const FieldReader fields(document);
  if (const std::int64_t version = fields.integer("version", 1); version > kVersion)
    fail<InputError>("it has version {}, which is newer than the version {} that vktune {} knows; upgrade vktune",
                     version, kVersion, VKTUNE_VERSION);
  fields.allow_only({"format", "version", "columns", "devices"});
  if (fields.list("columns") != Json(kColumns)) fail<InputError>("'columns' must be {}", to_line(kColumns));
  Contents contents;
  for (std::size_t number = 0; const Json& device : fields.list("devices"))
    with_context(fmt::format("device {}", ++number), [&] { add_device(device, contents); });
  return contents;
}

bool has_baselines(const Json& document) {
  return document.is_object() && FieldReader(document).find("baseline") != nullptr;
}

std::vector<Baseline> parse_baselines(const Json& document) {
  const FieldReader fields(document);
  const std::pair device = parse_device(fields, "device");
  const std::string name = fields.text("baseline");
  const std::string date = fields.text("measured_at");
  std::vector<Baseline> baselines;
  for (std::size_t number = 0; const Json& object : fields.list("problems")) {
    with_context(fmt::format("problem {}", ++number), [&] {
      const FieldReader problem(object);
      const Json* const time = problem.find("baseline_us");
      const Json* const own = problem.find("time_us");
      if (time == nullptr || time->is_null()) return;
      if (problem.number("baseline_us") <= 0) fail<InputError>("'baseline_us' must be above 0");
      baselines.push_back({.device = device.first,
                           .size = device.second,
                           .problem = problem.text("problem"),
                           .name = name,
                           .time_ns = 1e3 * problem.number("baseline_us"),
                           .measured_at = date,
                           .own_config = problem.text("config", ""),
                           .own_time_ns = own == nullptr || own->is_null() ? 0 : 1e3 * problem.number("time_us")});
    });
  }
  return baselines;
}

}  // namespace vktune
