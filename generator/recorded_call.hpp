#pragma once

// The items of a workload's `calls`. A call's variables and macros are a private matter between the operations and the
// templates of one version, so each item has a checksum that only that version matches.

#include <string>
#include <string_view>

#include "generator/family.hpp"

namespace vktune {

/// All that decides which configs are legal for the call, and what they compile and prove. No scalar's value is in it.
std::string format_recorded_call(const Call& call);

/// The result can be planned, but is not meant to run. Throws InputError.
Call parse_recorded_call(std::string_view text, OwnFamilies own = {});

}  // namespace vktune
