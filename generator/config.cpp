#include "generator/config.hpp"

#include <fmt/format.h>

namespace vktune {

Config Config::with_defaults(const Template& kernel) {
  Config config{.kernel = &kernel, .values = {}};
  for (const Parameter& parameter : kernel.parameters) config.values.push_back(parameter.default_value);
  return config;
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
