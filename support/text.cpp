#include "support/text.hpp"

#define XXH_INLINE_ALL
#include <fmt/ranges.h>
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "support/fail.hpp"

namespace vktune {

namespace {

/// ASCII only, whatever the locale.
std::string shift_letters(std::string_view text, char from, char to) {
  std::string result(text);
  for (char& letter : result) {
    if (letter >= from && letter < from + 26) letter = static_cast<char>(letter - from + to);
  }
  return result;
}

}  // namespace

std::string lowercase(std::string_view text) {
  return shift_letters(text, 'A', 'a');
}

std::string uppercase(std::string_view text) {
  return shift_letters(text, 'a', 'A');
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view kBlanks = " \t\r\n";
  const std::size_t first = text.find_first_not_of(kBlanks);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kBlanks) - first + 1);
}

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> pieces;
  if (trim(text).empty()) return pieces;
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t end = std::min(text.find(separator, start), text.size());
    pieces.emplace_back(trim(text.substr(start, end - start)));
    start = end + 1;
  }
  return pieces;
}

std::vector<std::pair<std::string, std::string>> split_assignments(std::string_view text) {
  std::vector<std::pair<std::string, std::string>> pairs;
  std::vector<std::string> pieces;
  for (const std::string& piece : split(text, ',')) {
    const bool in_list =
        !pieces.empty() && std::ranges::count(pieces.back(), '[') > std::ranges::count(pieces.back(), ']');
    if (in_list) {
      pieces.back() += ',' + piece;
    } else {
      pieces.push_back(piece);
    }
  }
  for (const std::string& piece : pieces) {
    const std::vector<std::string> sides = split(piece, '=');
    if (sides.size() != 2) fail<InputError>("expected KEY=VALUE, not {}", quote(piece));
    pairs.emplace_back(sides[0], sides[1]);
  }
  return pairs;
}

std::string join(const std::vector<std::string>& pieces, std::string_view separator) {
  return fmt::format("{}", fmt::join(pieces, separator));
}

std::string printable(std::string_view text) {
  std::string result;
  for (const char letter : text) {
    const auto code = static_cast<unsigned char>(letter);
    if (code < 0x20 || code == 0x7f) {
      result += fmt::format("\\x{:02x}", code);
    } else {
      result += letter;
    }
  }
  return result;
}

std::string quote(std::string_view text) {
  std::size_t length = 80;
  if (text.size() <= length) return fmt::format("'{}'", printable(text));
  while (length > 0 && (static_cast<unsigned char>(text[length]) & 0xc0U) == 0x80) --length;  // whole characters
  return fmt::format("'{}...'", printable(text.substr(0, length)));
}

std::string format_bytes(double bytes) {
  constexpr std::array kUnits = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  std::size_t unit = 0;
  for (; bytes >= 1024 && unit + 1 < kUnits.size(); ++unit) bytes /= 1024;
  return fmt::format("{:.{}f} {}", bytes, unit == 0 ? 0 : 1, kUnits.at(unit));
}

std::string format_nanoseconds(double nanoseconds) {
  if (nanoseconds < 1e6) return fmt::format("{:.1f} us", nanoseconds / 1e3);
  if (nanoseconds < 1e9) return fmt::format("{:.2f} ms", nanoseconds / 1e6);
  return fmt::format("{:.2f} s", nanoseconds / 1e9);
}

double parse_duration(std::string_view text) {
  static const std::map<std::string, double, std::less<>> kUnits = {{"", 1},   {"ms", 1e-3}, {"s", 1},
                                                                    {"m", 60}, {"min", 60},  {"h", 3600}};
  constexpr double kLongest = 365.0 * 24 * 3600;
  const std::string lower = lowercase(trim(text));
  const char* end = lower.data() + lower.size();
  double value = 0;
  const auto [rest, error] = std::from_chars(lower.data(), end, value);
  const auto unit = kUnits.find(trim({rest, end}));
  if (error != std::errc() || unit == kUnits.end()) {
    fail<InputError>("{} is not a duration; write it like 30s, 2m or 1h", quote(text));
  }
  const double seconds = value * unit->second;
  if (std::isnan(seconds) || seconds <= 0 || seconds > kLongest) {
    fail<InputError>("the duration {} must be above zero and at most a year", quote(text));
  }
  return seconds;
}

std::string digest(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

}  // namespace vktune
