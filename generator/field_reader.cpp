#include "generator/field_reader.hpp"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "support/fail.hpp"
#include "support/text.hpp"

namespace vktune {
namespace {

std::string describe(const Json& value) {
  if (value.is_object()) return "an object";
  if (value.is_array()) return "a list";
  return value.is_string() ? "the text " + quote(value.get<std::string>()) : value.dump();
}

/// A number in quotes, as a spreadsheet or the command line gives it, is that number.
Json unquoted(const Json& value) {
  if (!value.is_string()) return value;
  const std::string text(trim(value.get<std::string>()));
  return text.find_first_not_of("0123456789+-.eE") == std::string::npos && Json::accept(text) ? Json::parse(text)
                                                                                              : value;
}

std::int64_t whole_number(const std::string& subject, const Json& given, std::int64_t least) {
  const Json value = unquoted(given);
  if (!value.is_number() || value.get<double>() != std::floor(value.get<double>())) {
    fail<InputError>("{} must be a whole number, not {}", subject, describe(value));
  }
  const auto number = value.get<double>();
  if (number < static_cast<double>(least)) {
    fail<InputError>("{} must be at least {}, not {}", subject, least, describe(value));
  }
  if (number >= 0x1p63) fail<InputError>("{} is too large: {} overflows 64 bits", subject, describe(value));
  return value.get<std::int64_t>();
}

}  // namespace

FieldReader::FieldReader(const Json& object) {
  if (!object.is_object()) fail<InputError>("expected an object in braces, not {}", describe(object));
  for (const auto& [key, value] : object.items()) {
    if (!fields_.try_emplace(lowercase(trim(key)), key, &value).second) {
      fail<InputError>("the key {} is given twice", quote(key));
    }
  }
}

void FieldReader::allow_only(const std::vector<std::string>& keys) const {
  for (const auto& [key, field] : fields_) {
    if (std::ranges::find(keys, key) == keys.end()) {
      fail<InputError>("unknown key {}; the keys are {}", quote(field.first), join(keys, ", "));
    }
  }
}

const Json* FieldReader::find(const std::string& key) const {
  const auto field = fields_.find(key);
  return field == fields_.end() ? nullptr : field->second.second;
}

const Json& FieldReader::require(const std::string& key) const {
  const Json* value = find(key);
  if (value == nullptr) fail<InputError>("the key {} is missing", quote(key));
  return *value;
}

std::int64_t FieldReader::integer(const std::string& key, std::int64_t least,
                                  std::optional<std::int64_t> fallback) const {
  if (fallback && find(key) == nullptr) return *fallback;
  return whole_number(quote(key), require(key), least);
}

std::vector<std::int64_t> FieldReader::integers(const std::string& key, std::int64_t least) const {
  Json items = require(key);
  if (items.is_string()) {
    std::string list = lowercase(trim(items.get<std::string>()));
    if (list.starts_with('[') && list.ends_with(']')) list = list.substr(1, list.size() - 2);
    items = split(list, list.find(',') == std::string::npos ? 'x' : ',');
  }
  if (!items.is_array()) items = Json::array({items});
  std::vector<std::int64_t> numbers;
  for (const Json& item : items) numbers.push_back(whole_number("an item of " + quote(key), item, least));
  return numbers;
}

std::size_t FieldReader::choice(const std::string& key, const std::vector<std::string>& words,
                                std::optional<std::string> fallback) const {
  const std::string word = text(key, std::move(fallback));
  const auto found = std::ranges::find(words, lowercase(trim(word)));
  if (found == words.end()) fail<InputError>("unknown {} {}; it may be {}", key, quote(word), join(words, ", "));
  return static_cast<std::size_t>(found - words.begin());
}

double FieldReader::number(const std::string& key, std::optional<double> fallback) const {
  if (fallback && find(key) == nullptr) return *fallback;
  const Json value = unquoted(require(key));
  if (!value.is_number()) fail<InputError>("{} must be a number, not {}", quote(key), describe(value));
  return value.get<double>();
}

const Json& FieldReader::object(const std::string& key) const {
  static const auto* const kEmpty = new Json(Json::object());
  const Json* value = find(key);
  if (value != nullptr && !value->is_object())
    fail<InputError>("{} must be an object in braces, not {}", quote(key), describe(*value));
  return value == nullptr ? *kEmpty : *value;
}

bool FieldReader::flag(const std::string& key, bool fallback) const {
  const Json* value = find(key);
  if (value == nullptr) return fallback;
  const std::string word = lowercase(value->is_string() ? value->get<std::string>() : value->dump());
  if (word == "true" || unquoted(*value) == 1) return true;
  if (word == "false" || unquoted(*value) == 0) return false;
  fail<InputError>("{} must be true or false, not {}", quote(key), describe(*value));
}

std::string FieldReader::text(const std::string& key, std::optional<std::string> fallback) const {
  if (fallback && find(key) == nullptr) return *fallback;
  const Json& value = require(key);
  if (!value.is_string()) fail<InputError>("{} must be text in quotes, not {}", quote(key), describe(value));
  return value.get<std::string>();
}

const Json& FieldReader::list(const std::string& key) const {
  const Json& value = require(key);
  if (!value.is_array()) fail<InputError>("{} must be a list in brackets, not {}", quote(key), describe(value));
  return value;
}

}  // namespace vktune
