#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace vktune {

/// Where a config came from, best first.
enum class Source : std::uint8_t { exact, nearest, similar_device, default_rule };

/// "exact", "nearest", "similar-device" or "default".
std::string_view to_string(Source source);

/// The config that dispatch picks for a call, and why.
struct Selection {
  Source source = Source::default_rule;
  std::string config;
  bool stale = false;                 ///< tuned with another driver or an older template
  std::vector<std::string> reasons;   ///< one sentence for each step of the selection
  std::uint64_t workspace_bytes = 0;  ///< the scratch memory that the config takes for this call
};

}  // namespace vktune
