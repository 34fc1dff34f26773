#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "support/json.hpp"

namespace vktune {

/// Reads a JSON object that a user wrote. Keys match in any letter case, and every error is an InputError that
/// names the key and the value. The object must outlive the reader.
class FieldReader {
 public:
  explicit FieldReader(const Json& object);

  /// Call this before the getters, so that a misspelt key is reported as that and not as a missing one.
  void allow_only(const std::vector<std::string>& keys) const;

  const Json* find(const std::string& key) const;

  /// A key with no fallback is required. 10.0 and 1e1 are 10.
  std::int64_t integer(const std::string& key, std::int64_t least, std::optional<std::int64_t> fallback = {}) const;

  /// A list such as [8, 768]. One number, or text such as "[8,768]" or "8x768", will do too.
  std::vector<std::int64_t> integers(const std::string& key, std::int64_t least) const;

  /// The position of a word among `words`, in any letter case.
  std::size_t choice(const std::string& key, const std::vector<std::string>& words,
                     std::optional<std::string> fallback = {}) const;

  double number(const std::string& key, std::optional<double> fallback = {}) const;
  bool flag(const std::string& key, bool fallback) const;
  std::string text(const std::string& key, std::optional<std::string> fallback = {}) const;
  const Json& list(const std::string& key) const;

  /// An empty one if the key is absent.
  const Json& object(const std::string& key) const;

 private:
  const Json& require(const std::string& key) const;

  std::map<std::string, std::pair<std::string, const Json*>> fields_;  // by lower-case key: its spelling and value
};

}  // namespace vktune
