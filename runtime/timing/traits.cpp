#include "runtime/timing/traits.hpp"

#include <nlohmann/json.hpp>

#include "db/locations.hpp"
#include "runtime/timing/peak.hpp"
#include "support/disk_cache.hpp"
#include "support/platform.hpp"

namespace vktune {
namespace {

/// `failed` stands for a probe that goes wrong. That is remembered too, but not a lack of memory, which may pass.
template <typename Measure>
Json probe_once(std::string_view name, const DeviceInfo& device, const EngineSource& open, const Measure& measure,
                const Json& failed) {
  if (environment("VKTUNE_PROBE") == "0") return failed;
  const DiskCache cache("checks");
  const std::string key = device.fingerprint().append(name);
  if (const auto known = cache.load(key)) return Json::parse(*known);
  const std::shared_ptr<Engine> engine = open();
  Json result = failed;
  try {
    result = measure(engine, TemplateLibrary(std::nullopt));
    cache.store(key, result.dump());
  } catch (const OutOfMemoryError&) {
    result = failed;
  } catch (const DeviceLostError&) {
    throw;
  } catch (const Error&) {
    cache.store(key, failed.dump());
  }
  engine->empty_cache();
  engine->reset_peak_memory();
  return result;
}

}  // namespace

bool find_bf16_rounding(const DeviceInfo& device, const EngineSource& engine) {
  return device.features.bfloat16_matrix && probe_once("bf16 rounding", device, engine, probe_bf16_rounding, false);
}

DeviceTraits find_traits(const DeviceInfo& device, const std::optional<std::filesystem::path>& user_database,
                         const EngineSource& engine) {
  Ceilings ceilings = load_ceilings(user_database, device.identity);
  if (!ceilings.is_known() && device.kind != DeviceKind::cpu) {
    const auto measure = [](const auto&... given) { return to_object(probe_ceilings(given...)); };
    ceilings = parse_ceilings(probe_once("ceilings", device, engine, measure, Json::object()));
  }
  DeviceTraits traits = ceilings.traits();
  traits.rounds_to_bf16 = find_bf16_rounding(device, engine);
  return traits;
}

}  // namespace vktune
