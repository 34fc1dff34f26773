#pragma once

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>
#include <string>

#include "tests/helpers/scratch.hpp"

namespace vktune::test {

/// A user's kernel, y = 2 x, with a folder and a database of its own.
template <typename Base = testing::Test>
class TwiceKernel : public Base {
 protected:
  static constexpr const char* kArguments = "#include \"vktune/arguments.glsl\"\n";

  static std::string main_with(const std::string& index = "gl_GlobalInvocationID.x",
                               const std::string& result = "2 * load_x(i)") {
    return "layout(local_size_x = 8) in;\nvoid main() { const uint i = " + index + "; if (i < args.n) store_y(i, " +
           result + "); }\n";
  }

  /// Returns the path of the manifest, to which the patch is applied.
  std::string write(const std::string& patch = "{}", const std::string& shader = kArguments + main_with()) const {
    Json manifest = Json::parse(R"json({
      "sizes": {"n": 100}, "inputs": {"x": ["n"]}, "outputs": {"y": ["n"]},
      "shader": "twice.comp", "groups": "ceil_div(n, 8)",
      "reference": {"shader": "plain.comp", "groups": "ceil_div(n, 8)"}})json");
    manifest.merge_patch(Json::parse(patch));
    scratch.write("twice.comp", shader);
    scratch.write("plain.comp", kArguments + main_with("GROUP_INDEX * 8 + gl_LocalInvocationID.x"));
    return scratch.write("twice.json", manifest.dump());
  }

  Scratch scratch;
  ScopedEnvironment database{"VKTUNE_DB", scratch / "a.db"};
};

}  // namespace vktune::test
