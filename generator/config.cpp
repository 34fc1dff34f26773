#include "generator/config.hpp"

#include <fmt/format.h>

namespace vktune {

Config Config::with_defaults(const Template& kernel) {
  Config config{.kernel = &kernel, .values = {}};
  for (const Parameter& parameter : kernel.parameters) config.values.push_back(parameter.default_value);
  return config;
}

Config Config::without_split() const {
  Config whole = *this;
  if (const std::optional<std::size_t> split = kernel->split())
    whole.values[*split] = kernel->parameters[*split].values.front();
  return whole;
}

Variables Config::parameters() const {
  Variables parameters;
  for (std::size_t i = 0; i < values.size(); ++i) parameters.emplace_back(kernel->parameters[i].name, values[i]);
  return parameters;
}

std::string Config::text() const {
  std::string text = kernel->name;
  for (std::size_t i = 0; i < values.size(); ++i) {
    text += fmt::format("{}{}={}", i == 0 ? ':' : ',', kernel->parameters[i].name, values[i]);
  }
  return text;
}

}  // namespace vktune
