#include "support/json.hpp"

#include <nlohmann/json.hpp>
#include <set>
#include <string>
#include <vector>

#include "support/fail.hpp"
#include "support/text.hpp"

namespace vktune {
namespace {

using namespace std::string_view_literals;

struct Encoding {
  std::size_t unit_bytes;
  bool big_endian;
};

/// JSON opens with an ASCII character, so its zero bytes tell the encoding where no byte-order mark does.
Encoding detect_encoding(std::string_view bytes) {
  const auto zero = [&](std::size_t i) { return i < bytes.size() && bytes[i] == '\0'; };
  if (zero(0) && zero(1)) return {.unit_bytes = 4, .big_endian = true};
  if (zero(2) && zero(3)) return {.unit_bytes = 4, .big_endian = false};
  if (zero(0) || bytes.starts_with("\xfe\xff"sv)) return {.unit_bytes = 2, .big_endian = true};
  if (zero(1) || bytes.starts_with("\xff\xfe"sv)) return {.unit_bytes = 2, .big_endian = false};
  return {.unit_bytes = 1, .big_endian = false};
}

template <typename Text>
Text code_units(std::string_view bytes, bool big_endian) {
  using Unit = Text::value_type;
  if (bytes.size() % sizeof(Unit) != 0) fail<InputError>("the UTF-{} text ends inside a character", 8 * sizeof(Unit));
  Text text;
  for (std::size_t at = 0; at < bytes.size(); at += sizeof(Unit)) {
    std::uint32_t unit = 0;
    for (std::size_t i = 0; i < sizeof(Unit); ++i) {
      unit = (unit << 8U) | static_cast<unsigned char>(bytes[at + (big_endian ? i : sizeof(Unit) - 1 - i)]);
    }
    text += static_cast<Unit>(unit);
  }
  return text;
}

/// A first pass that builds nothing, so that the limits hold before memory or stack is spent.
class StructureCheck : public nlohmann::json_sax<Json> {
 public:
  bool null() override { return value(); }
  bool boolean(bool /*value*/) override { return value(); }
  bool number_integer(number_integer_t /*value*/) override { return value(); }
  bool number_unsigned(number_unsigned_t /*value*/) override { return value(); }
  bool number_float(number_float_t /*value*/, const string_t& /*text*/) override { return value(); }
  bool string(string_t& /*value*/) override { return value(); }
  bool binary(binary_t& /*value*/) override { return value(); }
  bool start_object(std::size_t /*size*/) override { return open(); }
  bool start_array(std::size_t /*size*/) override { return open(); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }

  bool key(string_t& key) override {
    Level& level = levels_.back();
    if (!level.keys.insert(key).second) fail<InputError>("{}the key {} is given twice", place(), quote(key));
    if (level.keys.size() > kMaxJsonKeys) fail<InputError>("{}more than the limit of {} keys", place(), kMaxJsonKeys);
    level.key = key;
    return true;
  }

  bool parse_error(std::size_t /*position*/, const std::string& /*token*/, const Json::exception& error) override {
    const std::string_view message = error.what();
    fail<InputError>("not valid JSON: {}", printable(message.substr(message.find("] ") + 2, 300)));
  }

 private:
  struct Level {
    std::set<std::string> keys;
    std::string key;
    std::size_t items = 0;
  };

  bool value() {
    if (!levels_.empty()) ++levels_.back().items;
    return true;
  }

  bool open() {
    value();
    levels_.emplace_back();
    if (levels_.size() > kMaxJsonDepth) fail<InputError>("nested deeper than the limit of {} levels", kMaxJsonDepth);
    return true;
  }

  bool close() {
    levels_.pop_back();
    return true;
  }

  std::string place() const {
    std::string text;
    for (std::size_t i = 0; i + 1 < levels_.size(); ++i) {
      text += levels_[i].keys.empty() ? fmt::format("item {}: ", levels_[i].items) : quote(levels_[i].key) + ": ";
    }
    return text;
  }

  std::vector<Level> levels_;
};

template <typename Text>
Json parse_text(const Text& text) {
  // The parser takes a NUL for the end of the text, and would drop what follows.
  if (text.find(typename Text::value_type{}) != Text::npos)
    fail<InputError>("not valid JSON: it holds a NUL character");
  StructureCheck check;
  Json::sax_parse(text, &check, Json::input_format_t::json, /*strict=*/true, /*ignore_comments=*/true);
  return Json::parse(text, nullptr, /*allow_exceptions=*/true, /*ignore_comments=*/true);
}

}  // namespace

Json parse_json(std::string_view bytes) {
  if (trim(bytes).empty()) fail<InputError>("the file is empty");
  const Encoding encoding = detect_encoding(bytes);
  if (encoding.unit_bytes == 2) return parse_text(code_units<std::u16string>(bytes, encoding.big_endian));
  if (encoding.unit_bytes == 4) return parse_text(code_units<std::u32string>(bytes, encoding.big_endian));
  return parse_text(bytes);
}

std::string to_line(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace vktune
