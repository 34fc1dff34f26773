#include <nlohmann/json.hpp>

#include "db/export_file.hpp"
#include "support/fail.hpp"

namespace vktune {

std::pair<DeviceIdentity, DeviceSize> parse_device(const FieldReader& fields, const std::string& name_key) {
  return {{.name = fields.text(name_key),
           .vendor_id = fields.integer("vendor_id", 0),
           .device_id = fields.integer("device_id", 0),
           .driver = fields.text("driver")},
          {.kind = parse_device_kind(fields.text("kind")),
           .cores = fields.integer("cores", 1),
           .memory_bytes = fields.integer("memory_bytes", 0)}};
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
