#pragma once

#include <optional>

#include "db/records.hpp"
#include "generator/cost/lesson.hpp"
#include "generator/template_library.hpp"

namespace vktune {

/// A winner is two measurements: its own, and then the default's. Nothing if the manifests refuse it.
std::optional<Lesson> lesson_of(const Winner& winner, const TemplateLibrary& library);

}  // namespace vktune
