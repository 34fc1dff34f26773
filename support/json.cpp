#include "support/json.hpp"

#include <rapidjson/encodedstream.h>
#include <rapidjson/memorystream.h>
#include <rapidjson/stringbuffer.h>

#include <nlohmann/json.hpp>
#include <set>
#include <vector>

#include "support/fail.hpp"
#include "support/text.hpp"

namespace vktune {
namespace {

/// RapidJSON tells the encoding. The parser reads UTF-8 as it is, so a stray byte in a comment does no harm.
std::string to_utf8(std::string_view bytes) {
  const char* const first = bytes.data();
  if (first == nullptr) return {};
  rapidjson::MemoryStream memory(first, bytes.size());
  rapidjson::AutoUTFInputStream<unsigned, rapidjson::MemoryStream> input(memory);
  if (input.GetType() == rapidjson::kUTF8) return std::string(bytes);
  rapidjson::StringBuffer text;
  while (input.Peek() != 0 || memory.Tell() < bytes.size()) {
    if (!rapidjson::Transcoder<rapidjson::AutoUTF<unsigned>, rapidjson::UTF8<>>::Transcode(input, text))
      fail<InputError>("not valid JSON: the text has a broken character before byte {}", memory.Tell());
  }
  return {text.GetString(), text.GetSize()};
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

}  // namespace

Json parse_json(std::string_view bytes) {
  const std::string text = to_utf8(bytes);
  if (trim(text).empty()) fail<InputError>("the file is empty");
  // The parser takes a NUL for the end of the text, and would drop what follows.
  if (text.find('\0') != std::string::npos) fail<InputError>("not valid JSON: it holds a NUL character");
  StructureCheck check;
  Json::sax_parse(text, &check, Json::input_format_t::json, /*strict=*/true, /*ignore_comments=*/true);
  return Json::parse(text, nullptr, /*allow_exceptions=*/true, /*ignore_comments=*/true);
}

std::string to_line(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace vktune
