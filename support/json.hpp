#pragma once

#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

#include "support/arithmetic.hpp"

namespace vktune {

using Json = nlohmann::ordered_json;

constexpr std::uint64_t kMaxJsonBytes = 16 * kMiB;
constexpr std::size_t kMaxJsonDepth = 16;
constexpr std::size_t kMaxJsonKeys = 256;

/// Parses JSON as people write it: UTF-8, UTF-16 or UTF-32, with or without a byte-order mark, with comments.
/// A repeated key is an InputError, since one of its values would be lost.
Json parse_json(std::string_view bytes);

/// On one line. Bytes that are not UTF-8 become replacement characters.
std::string to_line(const Json& value);

}  // namespace vktune
