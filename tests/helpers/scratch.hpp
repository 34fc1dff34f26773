#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <string>

#include "support/files.hpp"
#include "support/json.hpp"
#include "support/platform.hpp"

namespace vktune::test {

/// The checkout. A bundle's tests are told where one is.
inline std::filesystem::path source_folder() {
  return environment("VKTUNE_SOURCES").value_or(VKTUNE_SOURCES);
}

/// A temporary folder.
class Scratch {
 public:
  Scratch() {
    std::string pattern = (std::filesystem::temp_directory_path() / "vktune-test-XXXXXX").string();
    path_ = mkdtemp(pattern.data());
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(const std::string& name) const { return path_ / name; }

  std::filesystem::path write(const std::string& name, std::string_view bytes) const {
    std::filesystem::create_directories((path_ / name).parent_path());
    write_file(path_ / name, bytes);
    return path_ / name;
  }

  std::string read(const std::string& name) const { return read_file(path_ / name, kGiB); }

 private:
  std::filesystem::path path_;
};

/// Sets a variable for a while, for this process and those that it starts.
class ScopedEnvironment {
 public:
  ScopedEnvironment(const char* name, const std::string& value) : name_(name), before_(environment(name)) {
    setenv(name, value.c_str(), 1);
  }
  ScopedEnvironment(const ScopedEnvironment&) = delete;
  ScopedEnvironment& operator=(const ScopedEnvironment&) = delete;
  ~ScopedEnvironment() { before_ ? setenv(name_, before_->c_str(), 1) : unsetenv(name_); }

 private:
  const char* name_;
  std::optional<std::string> before_;
};

inline testing::AssertionResult has(const std::string& text, const std::vector<std::string>& words) {
  for (const std::string& word : words) {
    if (text.find(word) == std::string::npos)
      return testing::AssertionFailure() << "no \"" << word << "\" in: " << text;
  }
  return testing::AssertionSuccess();
}

/// Whether `action` throws an Exception whose message has all the words.
template <typename Exception, typename Action>
testing::AssertionResult throws(const Action& action, const std::vector<std::string>& words) {
  try {
    action();
  } catch (const Exception& error) {
    return has(error.what(), words);
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

}  // namespace vktune::test
