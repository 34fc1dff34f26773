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
           {"compaction.md", "compact:kind=runs,n=900"},
           {"compaction.md", "search:length=70,n=300"},
           {"compaction.md", "histogram:n=900,bins=50"},
           {"sorting.md", "sort:rows=5,length=37"},
           {"sorting.md", "select:rows=5,length=37,k=3"},
           {"lists.md", "concat:tensors=3,rows=19,length=58"},
           {"lists.md", "list_reduce:tensors=3,length=2503"},
           {"random.md", "random:law=normal,elements=5003"},
           {"indexing.md", "scatter:entries=300,places=9,columns=3"},
           {"indexing.md", "segment:entries=300,segments=7,columns=12,rows=19"},
           {"recurrences.md", "recurrence:cell=gru,steps=3,batch=5,hidden=19,directions=2"},
           {"sampling.md", "sample:channels=5,input=6x7,output=5x9"},
           {"sampling.md", "region:channels=5,input=9x11,regions=7,bins=2x3"},
           {"sampling.md", "suppress:boxes=9"},
           {"random.md", "categorical:categories=9"},
           {"random.md", "permutation:n=9"},
           {"recurrences.md", "ctc:steps=9,classes=5,labels=3"},
           {"windows.md", "window:kind=max,channels=8,input=9x9,output=4x4,kernel=3,stride=2"},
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
