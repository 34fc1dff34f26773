#include "generator/cost/cost_model.hpp"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "generator/field_reader.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace vktune {
namespace {

constexpr double kMostWeight = 1e3;

/// Short in print, and the same after it has been read back as a float.
double to_places(double value, double scale = 1e3) {
  return (std::round(value * scale) / scale) + 0.0;  // no -0
}

double bounded(const Json& value, double least, double most) {
  if (!value.is_number() || value < least || value > most)
    fail<InputError>("it needs a number from {} to {} where it has {}", least, most, quote(to_line(value)));
  return value;
}

float as_weight(const Json& value) {
  return static_cast<float>(bounded(value, -kMostWeight, kMostWeight));
}

double as_time(const Json& value) {
  return bounded(value, 0.1, 1e18);
}

/// A list of rows, each of some texts and then some numbers.
template <typename Read>
auto read_rows(const FieldReader& fields, const std::string& key, std::size_t texts, std::size_t numbers, Read read) {
  std::vector<decltype(read(Json()))> rows;
  for (const Json& row : fields.list(key)) {
    with_context(fmt::format("row {} of '{}'", rows.size() + 1, key), [&] {
      if (!row.is_array() || row.size() != texts + numbers || !row[0].is_string() || !row[texts - 1].is_string())
        fail<InputError>("it must be a list of {} texts and {} numbers", texts, numbers);
      rows.push_back(read(row));
    });
  }
  return rows;
}

InputScale parse_input(const Json& row) {
  return {.name = row[0],
          .least = as_weight(row[1]),
          .most = static_cast<float>(bounded(row[2], bounded(row[1], -1e3, 1e3), 1e3)),
          .mean = as_weight(row[3]),
          .spread = static_cast<float>(bounded(row[4], 1e-3, 1e3))};
}

std::vector<float> parse_weights(const Json& list, const Perceptron& shape) {
  if (!list.is_array() || list.size() != shape.weight_count())
    fail<InputError>("each set of its weights must be a list of {} numbers", shape.weight_count());
  std::vector<float> weights;
  std::ranges::transform(list, std::back_inserter(weights), as_weight);
  return weights;
}

Network parse_network(const Json& object) {
  const FieldReader fields(object);
  fields.allow_only({"template", "template_hash", "inputs", "members"});
  Network network{.kernel = fields.text("template"),
                  .template_hash = fields.text("template_hash"),
                  .inputs = read_rows(fields, "inputs", 1, 4, parse_input),
                  .members = {}};
  for (const Json& member : fields.list("members")) network.members.push_back(parse_weights(member, network.shape()));
  if (network.members.empty()) fail<InputError>("it has no members");
  return network;
}

Router parse_router(const Json& object) {
  const FieldReader fields(object);
  fields.allow_only({"holdings", "configs", "inputs", "weights"});
  Router router{.holdings = static_cast<std::size_t>(fields.integer("holdings", 0)),
                .configs = {},
                .inputs = read_rows(fields, "inputs", 1, 4, parse_input)};
  for (const Json& config : fields.list("configs")) {
    if (!config.is_string()) fail<InputError>("it needs a text where 'configs' has {}", quote(to_line(config)));
    router.configs.push_back(config);
  }
  router.weights = parse_weights(fields.list("weights"), router.shape());
  return router;
}

Json input_rows(std::span<const InputScale> inputs) {
  Json rows = Json::array();
  for (const auto& [name, least, most, mean, spread] : inputs)
    rows.push_back({name, to_places(least), to_places(most), to_places(mean), to_places(spread)});
  return rows;
}

/// Within the bounds, whatever a damaged prior has led to, or the database could not be read.
Json weight_list(std::span<const float> weights) {
  Json list = Json::array();
  for (const float weight : weights) list.push_back(to_places(std::fmax(std::fmin(weight, kMostWeight), -kMostWeight)));
  return list;
}

Json network_object(const Network& network) {
  Json members = Json::array();
  for (const std::vector<float>& member : network.members) members.push_back(weight_list(member));
  return {{"template", network.kernel},
          {"template_hash", network.template_hash},
          {"inputs", input_rows(network.inputs)},
          {"members", members}};
}

Json router_object(const Router& router) {
  return {{"holdings", router.holdings},
          {"configs", router.configs},
          {"inputs", input_rows(router.inputs)},
          {"weights", weight_list(router.weights)}};
}

/// Of Student's distribution, for 95% on both sides. The series is good to 3% from two degrees of freedom on.
double confidence_factor(double freedom) {
  return freedom < 2 ? 12.71 : 1.96 + (2.37 / freedom) + (2.82 / (freedom * freedom)) + (2.56 / std::pow(freedom, 3));
}

}  // namespace

bool CostModel::is_outdated(const TemplateLibrary& library) const {
  return std::ranges::any_of(networks, [&](const Network& network) {
    const auto kernel = library.all().find(network.kernel);
    return kernel != library.all().end() && kernel->second.hash != network.template_hash;
  });
}

Json to_object(const CostModel& model) {
  Json object = {{"measurements", model.measurements},
                 {"flops_per_byte", to_places(model.flops_per_byte)},
                 {"portfolio", Json::array()},
                 {"checks", Json::array()},
                 {"networks", Json::array()}};
  for (const auto& [config, home, reach] : model.portfolio)
    object["portfolio"].push_back({config, home, to_places(reach, 10)});
  const auto time = [](double nanoseconds) { return std::clamp(to_places(nanoseconds, 1), 1.0, 1e18); };
  for (const auto& [problem, predicted, measured, usual] : model.checks)
    object["checks"].push_back({problem, time(predicted), time(measured), time(usual)});
  for (const Network& network : model.networks) object["networks"].push_back(network_object(network));
  if (model.router) object["router"] = router_object(*model.router);
  return object;
}

CostModel parse_cost_model(const Json& object) {
  const FieldReader fields(object);
  fields.allow_only({"measurements", "flops_per_byte", "portfolio", "checks", "networks", "router"});
  const auto holding = [](const Json& row) { return Holding{row[0], row[1], bounded(row[2], 0, 1e6)}; };
  const auto check = [](const Json& row) { return Check{row[0], as_time(row[1]), as_time(row[2]), as_time(row[3])}; };
  CostModel model{.measurements = fields.integer("measurements", 0),
                  .flops_per_byte = bounded(fields.number("flops_per_byte"), 0, 1e9),
                  .portfolio = read_rows(fields, "portfolio", 2, 1, holding),
                  .checks = read_rows(fields, "checks", 1, 3, check)};
  for (const Json& network : fields.list("networks")) {
    model.networks.push_back(
        with_context(fmt::format("network {}", model.networks.size() + 1), [&] { return parse_network(network); }));
  }
  if (object.contains("router"))
    model.router = with_context("the router", [&] { return parse_router(fields.object("router")); });
  if (model.router && model.router->holdings > model.portfolio.size())
    fail<InputError>("the router's 'holdings' are more than the {} rows of the portfolio", model.portfolio.size());
  return model;
}

Grade grade(std::span<const Check> checks) {
  if (checks.empty()) return {};
  const auto count = static_cast<double>(checks.size());
  const auto gain_of = [](const Check& check) { return std::log(check.default_time_ns / check.time_ns); };
  double mean = 0;
  std::vector<double> errors;
  for (const Check& check : checks) {
    mean += gain_of(check) / count;
    errors.push_back(std::abs((check.predicted_ns / check.time_ns) - 1));
  }
  double squares = 0;
  for (const Check& check : checks) squares += std::pow(gain_of(check) - mean, 2);
  const double margin =
      checks.size() < 2 ? HUGE_VAL : confidence_factor(count - 1) * std::sqrt(squares / (count - 1) / count);
  return {.problems = checks.size(),
          .gain = std::exp(mean),
          .least_gain = std::exp(mean - margin),
          .most_gain = std::exp(mean + margin),
          .error = median(errors)};
}

}  // namespace vktune
