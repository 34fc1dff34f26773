#include "generator/cost/pool.hpp"

#include <algorithm>
#include <cmath>
#include <map>

namespace vktune {
namespace {

/// The pooled network has a flag for each network, and then each input that any of them has.
struct Columns {
  std::size_t count = 0;
  std::vector<std::vector<std::size_t>> of_network;

  explicit Columns(std::span<const Network> networks) {
    std::map<std::string_view, std::size_t> places;
    for (const Network& network : networks) {
      std::vector<std::size_t>& own = of_network.emplace_back();
      for (const InputScale& input : network.inputs)
        own.push_back(places.try_emplace(kind_of_input(input.name), networks.size() + places.size()).first->second);
    }
    count = networks.size() + places.size();
  }
};

/// Inputs of one column must have one scale.
void share_scales(std::span<Network> networks, const Columns& columns, std::span<const Examples> problems) {
  std::vector<Moments> moments(columns.count);
  for (const Examples& examples : problems) {
    for (const auto& [network, outline, log_ns] : examples) {
      for (std::size_t i = 0; i < outline.inputs.size(); ++i)
        moments[columns.of_network[network][i]].add(outline.inputs[i]);
    }
  }
  for (std::size_t network = 0; network < networks.size(); ++network) {
    for (std::size_t i = 0; i < networks[network].inputs.size(); ++i)
      moments[columns.of_network[network][i]].set_scale(networks[network].inputs[i]);
  }
}

Example pooled(Example example, const Network& network, const Terms& prices, const Columns& columns) {
  standardize(network.inputs, example.outline.inputs);
  std::vector<float> inputs(columns.count);
  inputs[example.network] = 1;
  for (std::size_t i = 0; i < network.inputs.size(); ++i)
    inputs[columns.of_network[example.network][i]] += example.outline.inputs[i];
  example.outline.inputs = std::move(inputs);
  for (std::size_t term = 0; term < kTermCount; ++term) example.outline.amounts[term] += prices[term];
  example.network = 0;
  return example;
}

}  // namespace

void train_in_pool(std::span<Network> networks, std::span<const Terms> prices, std::span<const Examples> problems,
                   std::size_t members, std::size_t most_predictions) {
  const Columns columns(networks);
  share_scales(networks, columns, problems);
  std::vector<Examples> all;
  for (const Examples& examples : problems) {
    Examples& own = all.emplace_back();
    for (const Example& each : examples)
      own.push_back(pooled(each, networks[each.network], prices[each.network], columns));
  }
  Network pool{.kernel = "", .template_hash = "", .inputs = std::vector<InputScale>(columns.count), .members = {}};
  for (std::size_t member = 0; member < members; ++member) {
    pool.add_member(pool.shape().first_weights(member), {});
    train(std::span(&pool, 1), member, all, most_predictions / members, /*is_warm=*/false);
    for (std::size_t i = 0; i < networks.size(); ++i)
      networks[i].add_member(pool.shape().narrowed(pool.members[member], columns.of_network[i], i), prices[i]);
  }
}

}  // namespace vktune
