#include "generator/workload.hpp"

#include <gtest/gtest.h>

#include "support/text.hpp"
#include "tests/helpers/scratch.hpp"

namespace vktune::test {
namespace {

using namespace std::string_literals;

const char* const kPlain = R"({"name": "w", "problems": [
 {"op": "gemm", "m": 10, "n": 20, "k": 30, "trans_b": true, "count": 3},
 {"op": "gemm", "batch": 2, "m": 1, "n": 2, "k": 3, "dtype": "bf16"}]})";

std::string summary(const std::string& bytes) {
  const Workload workload = parse_workload(bytes, "w.json", {DType::f32, DType::f16});
  std::string text = workload.name;
  for (const WorkloadEntry& entry : workload.entries)
    text += " " + entry.problem->key() + "*" + std::to_string(entry.count);
  return text;
}

std::string widen(const std::string& text, std::size_t unit, bool big_endian) {
  std::string bytes;
  for (const char letter : text)
    bytes += big_endian ? std::string(unit - 1, '\0') + letter : letter + std::string(unit - 1, '\0');
  return bytes;
}

testing::AssertionResult refuses_problem(const std::string& fields, std::vector<std::string> words) {
  words.insert(words.end(), {"w.json", "problem 2"});
  return throws<InputError>(
      [&] { summary(R"({"problems": [{"op": "gemm", "m": 1, "n": 1, "k": 1}, {)" + fields + "}]}"); }, words);
}

TEST(Workload, ExpandsDtypesAndKeepsTheOrder) {
  EXPECT_EQ(summary(kPlain),
            "w gemm:m=10,n=20,k=30,trans_b=1,dtype=f32*3 gemm:m=10,n=20,k=30,trans_b=1,dtype=f16*3 "
            "gemm:batch=2,m=1,n=2,k=3,dtype=bf16*1");
}

TEST(Workload, ReadsTheSameHoweverItWasSaved) {
  const std::string plain = kPlain;
  const std::vector<std::string> variants = {
      "\xef\xbb\xbf" + plain,
      join(split(plain, '\n'), "\r\n"),
      "\xff\xfe" + widen(plain, 2, false),
      "\xfe\xff" + widen(plain, 2, true),
      widen(plain, 2, false),
      widen(plain, 2, true),
      "\xff\xfe\0\0"s + widen(plain, 4, false),
      "// A model.\n/* Traced. */" + plain + " // The end.",
      R"({"NAME": "w", "Problems": [{"OP": "GEMM", "M": 10.0, "N": 2e1, "K": 30, "Trans_B": "True", "Count": 3.0},
          {"op": "Gemm", "batch": 2, "m": 1, "n": 2, "k": 3, "trans_a": 0, "DType": "BF16"}]})"};
  for (const std::string& variant : variants) EXPECT_EQ(summary(variant), summary(plain)) << printable(variant);
}

TEST(Workload, KeepsTextThatIsNotAscii) {
  const std::string utf16 = "\xff\xfe" + widen(R"({"name": ")", 2, false) + "\xe9\0\x3d\xd8\x00\xde"s +
                            widen(R"(", "problems": [{"op": "gemm", "m": 1, "n": 1, "k": 1}]})", 2, false);
  EXPECT_EQ(parse_workload(utf16, "w.json", {DType::f32}).name, "é😀");
}

TEST(Workload, NamesTheFileTheProblemAndTheWord) {
  EXPECT_TRUE(refuses_problem(R"("op": "gemm", "m": 1, "n": 1, "Kay": 1)", {"unknown key 'Kay'"}));
  EXPECT_TRUE(refuses_problem(R"("op": "gem", "m": 1)", {"unknown op 'gem'"}));
  EXPECT_TRUE(refuses_problem(R"("op": "gemm", "m": 1, "n": 1)", {"'k' is missing"}));
  EXPECT_TRUE(refuses_problem(R"("op": "gemm", "m": -4, "n": 1, "k": 1)", {"'m'", "-4"}));
  EXPECT_TRUE(refuses_problem(R"("op": "gemm", "m": 1, "n": 2.5, "k": 1)", {"'n'", "2.5"}));
  EXPECT_TRUE(refuses_problem(R"("op": "gemm", "m": 1, "n": "many", "k": 1)", {"'n'", "many"}));
  EXPECT_TRUE(refuses_problem(R"("op": "gemm", "m": 1, "n": 1, "k": 1e30)", {"'k'", "overflows"}));
  EXPECT_TRUE(refuses_problem(R"("op": "gemm", "m": 1e9, "n": 1e9, "k": 1e9)", {"1000000000", "overflows"}));
  EXPECT_TRUE(refuses_problem(R"("op": "gemm", "m": 1, "M": 2, "n": 1, "k": 1)", {"'M' is given twice"}));
  EXPECT_TRUE(refuses_problem(R"("op": "gemm", "m": 1, "n": 1, "k": 1, "dtype": "f8")", {"'f8'"}));
  EXPECT_TRUE(refuses_problem(R"("op": "gemm", "m": 1, "n": 1, "k": 1, "trans_a": 2)", {"'trans_a'", "2"}));
  EXPECT_TRUE(refuses_problem(R"("op": "gemm", "m": 1, "n": 1, "k": 1, "count": -1)", {"'count'", "-1"}));
}

TEST(Workload, RefusesBrokenFiles) {
  const std::string plain = kPlain;
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"", "empty"},
      {plain.substr(0, 60), "line 2"},
      {plain + '\0' + "more", "NUL"},
      {"\xff\xfe" + widen(plain, 2, false) + "x", "not valid JSON"},
      {"[]", "expected an object"},
      {R"({"problems": []})", "empty"},
      {R"({"problems": [{"m": 1, "m": 2}]})", "item 1: the key 'm' is given twice"},
      {std::string(100000, '['), "limit of 16 levels"}};
  for (const auto& each : cases) EXPECT_TRUE(throws<InputError>([&] { summary(each.first); }, {"w.json", each.second}));
  const Scratch scratch;
  const auto large = scratch.write("large.json", plain + std::string(kMaxJsonBytes, ' '));
  EXPECT_TRUE(throws<InputError>([&] { load_workload(large, {DType::f32}); }, {"large.json", "16.0 MiB"}));
  EXPECT_TRUE(throws<InputError>([&] { load_workload("gpt3", {DType::f32}); }, {"gpt3", "gpt2-decode"}));
}

TEST(Workload, EveryBuiltInProblemComesBackFromItsKey) {
  EXPECT_EQ(load_workload("GPT2-decode", {DType::f32}).entries.size(), 9);
  for (const std::string& name : builtin_workload_names()) {
    for (const WorkloadEntry& entry : builtin_workload(name, {DType::f16}).entries) {
      const ProblemPtr again = parse_problem(entry.problem->key());
      EXPECT_EQ(again->key(), entry.problem->key());
      EXPECT_EQ(again->bytes(), entry.problem->bytes()) << again->key();
      EXPECT_EQ(again->distance(*entry.problem), 0) << again->key();
    }
  }
}

TEST(Workload, AKeyIsASpecOfItsProblem) {
  const std::string key = "gemm:batch=3,m=4,n=5,k=6,trans_a=1,dtype=f16";
  EXPECT_EQ(parse_problem(key)->key(), key);
  EXPECT_EQ(parse_problem("GEMM: k=6.0, N=5, m=4, batch=3, trans_a=True, trans_b=false, dtype=fp16")->key(), key);
  for (const char* bad :
       {"gemm", "gemm:m", "gemm:m=1,m=1,n=1,k=1", "gemm:m=1,n=1,k=", "gemm:m=1,n=1,k=1e999", "conv:m=1"}) {
    EXPECT_TRUE(throws<InputError>([&] { parse_problem(bad); }, {bad}));
  }
}

}  // namespace
}  // namespace vktune::test
