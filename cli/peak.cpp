#include "cli/commands.hpp"
#include "cli/json_output.hpp"
#include "cli/table.hpp"
#include "db/store.hpp"
#include "tuner/worker_client.hpp"

namespace vktune::cli {

int run_peak(const Options& options) {
  const std::vector<Team> teams = resolve_devices(options);
  Store store(required_database_path(options), Store::Mode::write);
  Json devices = Json::array();
  for (const auto& [device, indices, workloads, survey] : teams) {
    const Ceilings ceilings = WorkerClient(indices.front()).measure_ceilings();
    store.set_ceilings({.device = device.identity, .size = size_of(device), .ceilings = ceilings});
    devices.emplace_back(describe(device))["ceilings"] = to_object(ceilings);
    if (options.json) continue;
    fmt::print("{}Device: {}, {}\n\n", devices.size() > 1 ? "\n" : "", device.identity.name, device.identity.driver);
    std::vector<std::vector<std::string>> rows;
    for (const CeilingKind& kind : kCeilingKinds) {
      const double value = ceilings.*kind.value;
      rows.push_back({std::string(kind.title), value > 0 ? fmt::format("{}", value) : "none",
                      std::string(value > 0 ? kind.unit : "")});
    }
    print_table("<><", rows);
  }
  if (options.json) print({{"devices", devices}});
  return 0;
}

}  // namespace vktune::cli
