#pragma once

#include <map>
#include <string>

#include "generator/template_library.hpp"
#include "tuner/measurer.hpp"

namespace vktune {

/// Names each parameter of a user's kernel in which configs with one fingerprint differ, and that never changed one.
void warn_of_unused_parameters(const TemplateLibrary& library, const std::map<Candidate, std::string>& fingerprints);

}  // namespace vktune
