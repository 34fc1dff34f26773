#pragma once

#include <charconv>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace vktune {

std::string lowercase(std::string_view text);
std::string uppercase(std::string_view text);
std::string_view trim(std::string_view text);

/// Whether the text is this lowercase word, in any case and with any blanks around it.
inline bool is_word(std::string_view text, std::string_view word) {
  return text.size() >= word.size() && (text == word || lowercase(trim(text)) == word);
}

/// Whether it may be in an identifier.
constexpr bool is_in_word(char letter) {
  return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') || (letter >= '0' && letter <= '9') ||
         letter == '_';
}

/// The trimmed pieces between separators. Blank text has none.
std::vector<std::string> split(std::string_view text, char separator);

/// The pairs of "a=1,b=[2,3]". Throws InputError.
std::vector<std::pair<std::string, std::string>> split_assignments(std::string_view text);

std::string join(const std::vector<std::string>& pieces, std::string_view separator);

/// Text that is safe on a terminal: control characters become escapes.
std::string printable(std::string_view text);

/// A user's word for a message: printable, in quotes, and cut short if it is long.
std::string quote(std::string_view text);

/// Nothing unless the text is one whole number that fits, perhaps between spaces.
template <typename Integer = std::int64_t>
std::optional<Integer> parse_integer(std::string_view text) {
  const std::string_view digits = trim(text);
  Integer number = 0;
  const auto [end, error] = std::from_chars(std::to_address(digits.begin()), std::to_address(digits.end()), number);
  return error == std::errc() && end == std::to_address(digits.end()) ? std::optional(number) : std::nullopt;
}

std::string format_bytes(double bytes);
std::string format_nanoseconds(double nanoseconds);

/// Seconds from "90", "30s", "1.5m", "2min", "1h" or "500ms". Throws InputError.
double parse_duration(std::string_view text);

/// A 128-bit hash as 32 hexadecimal digits, the same on every machine.
std::string digest(std::string_view bytes);

}  // namespace vktune
