#include "benchmarks/replay/recorded_space.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "benchmarks/replay/recorded_device.hpp"
#include "generator/workload.hpp"
#include "support/fail.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace vktune {
namespace {

/// A parameter that a recording lacks was at its default.
void fix_newer_parameters(const Template& kernel, const std::vector<std::string>& recorded, Variables& fixed) {
  for (const auto& [name, value] : Config::with_defaults(kernel).parameters()) {
    if (std::ranges::count(recorded, name) == 0) fixed.emplace_back(name, value);
  }
}

}  // namespace

RecordedSpace::RecordedSpace(const std::filesystem::path& path, const TemplateLibrary& library) : library_(&library) {
  with_context(printable(path.string()), [&] {
    const Json document = parse_json(read_file(path, kMaxJsonBytes));
    const FieldReader fields(document);
    device_ = from_profile(fields.object("device"));
    problem_ = parse_problem(fields.text("problem"));
    for (const auto& item : fields.object("fixed").items()) options_.fixed.emplace_back(item.key(), item.value());
    for (const auto& item : fields.object("templates").items()) {
      options_.only.push_back(&library.find(item.key()));
      const FieldReader table(item.value());
      const auto names = table.list("parameters").get<std::vector<std::string>>();
      fix_newer_parameters(*options_.only.back(), names, options_.fixed);
      for (const Json& row : table.list("rows")) {
        std::vector<std::string> values;
        for (std::size_t i = 0; i < names.size(); ++i) values.push_back(names[i] + '=' + row.at(i).dump());
        if (const auto config = library.adapt_config(item.key() + ':' + join(values, ",")))
          times_[config->text()] = row.back();
      }
    }
    for (const auto& [config, time_ns] : times_) {
      if (time_ns > 0 && (best_ns_ == 0 || time_ns < best_ns_)) best_ns_ = time_ns;
    }
    if (best_ns_ == 0) fail<InputError>("the manifests have none of its configs");
  });
}

std::size_t RecordedSpace::count_within(double share) const {
  return static_cast<std::size_t>(
      std::ranges::count_if(times_, [&](const auto& each) { return share_of(each.second) >= share; }));
}

/// The best preset that the recording has, which is the default unless that lies outside the space.
Config RecordedSpace::first_config() const {
  SearchSpace restricted = space();
  restricted.fix(options_.fixed);
  for (const Config& preset : restricted.presets()) {
    if (times_.contains(restricted.with_fixed(preset).text())) return restricted.with_fixed(preset);
  }
  return library_->parse_config(times_.begin()->first);
}

double RecordedSpace::default_share() const {
  return share_of(times_.at(first_config().text()));
}

std::size_t RecordedSpace::measurements_to_reach(double share, Strategy strategy, std::uint64_t seed,
                                                 ReplayOptions replay) const {
  SearchOptions options = options_;
  options.strategy = strategy;
  options.starts_with_presets = !replay.is_cold;
  Search search(space(), options, seed);
  std::size_t count = 0;
  std::vector configs = replay.is_cold ? search.propose(replay.batch) : std::vector{first_config()};
  for (; !configs.empty(); configs = search.propose(replay.batch)) {
    for (const Config& config : configs) {
      // One that the manifests have gained since was never measured, and does not count.
      const auto recorded = times_.find(config.text());
      if (recorded == times_.end()) continue;
      ++count;
      if (share_of(recorded->second) >= share) return count;
      search.observe(config, recorded->second > 0 ? std::optional(recorded->second) : std::nullopt);
    }
  }
  fail<InputError>("the manifests no longer find the best recorded configs of {} worthwhile", problem_->key());
}

}  // namespace vktune
