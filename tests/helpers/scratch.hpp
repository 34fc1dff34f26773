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

class Scratch : public TemporaryFolder {
 public:
  std::filesystem::path write(const std::string& name, std::string_view bytes) const {
    std::filesystem::create_directories((path() / name).parent_path());
    write_file(path() / name, bytes);
    return path() / name;
  }

  std::string read(const std::string& name) const { return read_file(path() / name, kGiB); }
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
