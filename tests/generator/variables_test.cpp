// The docs list every variable that a manifest or a shader can ask a call or the device for, and loading accepts each.

#include <gtest/gtest.h>

#include <regex>
#include <set>

#include "generator/plan.hpp"
#include "generator/template_library.hpp"
#include "generator/workload.hpp"
#include "support/text.hpp"
#include "tests/helpers/devices.hpp"

namespace vktune::test {
namespace {

/// The words in backticks, in the first column of the tables under a page's heading "Variables".
std::set<std::string> listed_in(const std::string& page) {
  const std::string text = read_file(source_folder() / "docs" / page, kMiB);
  const std::string section = text.substr(text.find("\n## Variables\n"));
  const std::regex quoted("`(\\w+)`");
  std::set<std::string> words;
  for (const std::string& line : split(section.substr(0, section.find("\n## ", 1)), '\n')) {
    const std::string cell = line.starts_with('|') ? split(line, '|').at(1) : "";
    for (std::sregex_iterator each(cell.begin(), cell.end(), quoted), end; each != end; ++each)
      words.insert((*each)[1]);
  }
  return words;
}

TEST(Docs, ListEveryVariable) {
  const TemplateLibrary library(std::nullopt);
  const std::set<std::string> shared = listed_in("templates.md");
  for (const auto& [name, value] : runtime_variables(DeviceInfo())) EXPECT_TRUE(shared.contains(name)) << name;
  for (const auto& [name, value] : DeviceInfo().variables()) EXPECT_TRUE(shared.contains(name)) << name;
  for (const auto& [page, key] : std::vector<std::pair<std::string, std::string>>{
           {"templates.md", "gemm:m=4,n=4,k=4"},
           {"templates.md", "gemm:m=4,n=4,k=4,walk=[16],formula=relu,operands=-> f32 -> f32"},
           {"templates.md", "pointwise:kind=add,shape=8x8,layout=transposed"},
           {"templates.md", "pointwise:kind=add,shape=8x8,layout=list"},
           {"templates.md", "pairwise:m=9,n=9,formula=hypot,operands=f32[0] f32[1] -> f32 -> f32"},
           {"templates.md", "product:m=9,n=9,k=9"},
           {"convolution.md", "conv:in_channels=4,out_channels=4,input=8x8,kernel=1"},
           {"attention.md", "attention:heads=4,q_len=8,head_dim=8,pass=backward"},
           {"reductions.md", "reduce:kind=layer_norm,pass=backward,shape=8x8"}}) {
    std::set<std::string> listed = listed_in(page);
    listed.insert(shared.begin(), shared.end());
    Template user{.family = key.substr(0, key.find(':'))};
    for (const auto& [name, value] : parse_problem(key)->dense_call().variables) {
      EXPECT_TRUE(listed.contains(name)) << page << " lacks " << name << ", of " << key;
      user.inputs.push_back({.symbol = Symbol(name), .file = key, .expression = name});
    }
    EXPECT_NO_THROW(library.check_variables(user));
  }
}

}  // namespace
}  // namespace vktune::test
