#include <gtest/gtest.h>

#include <cmath>
#include <nlohmann/json.hpp>
#include <thread>

#include "support/json.hpp"
#include "tests/helpers/api_test.hpp"

namespace vktune::test {
namespace {

/// relu(x w), and the sums of its rows.
Json layer() {
  return Json::parse(R"json({
    "values": [{"shape": [4, 20]}, {"shape": [20, 20]}, {"shape": [4, 20]}, {"shape": [4, 20]}, {"shape": [4]}],
    "inputs": [0, 1],
    "nodes": [{"op": "gemm", "a": 0, "b": 1, "output": 2},
              {"op": "pointwise", "formula": "relu", "inputs": [2], "output": 3},
              {"op": "reduce", "kind": "sum", "input": 3, "axes": [1], "output": 4}],
    "outputs": [4]})json");
}

/// Each node takes the value before it.
Json chain(const Sizes& shape, int length, const Json& node) {
  Json graph = {{"values", Json::array()}, {"inputs", {0}}, {"nodes", Json::array()}, {"outputs", {length}}};
  for (int i = 0; i <= length; ++i) graph["values"].push_back({{"shape", shape}});
  for (int i = 0; i < length; ++i) {
    Json& next = graph["nodes"].emplace_back(node);
    next[node["op"] == "pointwise" ? "inputs" : "input"] = i;
    next["output"] = i + 1;
  }
  return graph;
}

class Graphs : public ApiTest {
 protected:
  Values layer_on_host(const Tensor& x, const Tensor& w) const {
    const Values rows = read(x);
    const Values weights = read(w);
    Values sums(4);
    for (std::size_t i = 0; i < std::size_t{4} * 20; ++i) {
      double sum = 0;
      for (std::size_t k = 0; k < 20; ++k) sum += rows[(i / 20 * 20) + k] * weights[(k * 20) + (i % 20)];
      sums[i / 20] += std::max(sum, 0.0);
    }
    return sums;
  }

  std::string refusal(const Json& json) const {
    return input_error([&] { Graph(device(), json.dump()); });
  }

  static std::string input_error(const std::function<void()>& action) {
    try {
      action();
    } catch (const InputError& error) {
      return error.what();
    }
    return "no error";
  }
};

TEST_F(Graphs, AReplayIsOrderedWithTheWorkAroundItAndCountsItsCalls) {
  const Graph graph(device(), layer().dump());
  const std::array inputs = {random({4, 20}), random({20, 20})};
  const Tensor sums = floats({4});
  const Tensor total = floats({4});
  const Values once = layer_on_host(inputs[0], inputs[1]);
  for (int round = 0; round < 5; ++round) {
    graph.run(inputs, std::array{sums.data});
    device().pointwise({.formula = "add", .inputs = {total, sums}, .outputs = {total}});
    device().pointwise({.formula = "(a) 2 * a", .inputs = {inputs[0]}, .outputs = {inputs[0]}});
    if (round == 2) device().reload_winners();
  }
  for (std::size_t i = 0; i < once.size(); ++i) EXPECT_NEAR(read(total)[i], 31 * once[i], 1e-3);
  const GraphReport report = graph.report();
  EXPECT_EQ(report.steps, (std::vector<std::string>{"gemm with a formula", "sum"}));
  EXPECT_EQ(report.runs, 5);
  EXPECT_EQ(report.replays, 3);  // not the first, nor the first with new winners
  const std::vector<ProblemUsage> usage = device().usage();
  EXPECT_TRUE(has(usage.front().problem, {"gemm", "expression=h"}));
  EXPECT_EQ(usage.front().calls, 5);
}

TEST_F(Graphs, ItsCommandsOutliveItAndATraceSeesEachLaunch) {
  const std::array inputs = {random({4, 20}), random({20, 20})};
  const Tensor sums = floats({4});
  {
    const Graph graph(device(), layer().dump());
    for (int round = 0; round < 3; ++round) graph.run(inputs, std::array{sums.data});
    device().start_trace();
    graph.run(inputs, std::array{sums.data});
    EXPECT_EQ(device().stop_trace().size(), 2);
    device().pointwise({.formula = "fill", .outputs = {sums}, .scalars = {0.0}});
    graph.run(inputs, std::array{sums.data});
  }
  EXPECT_TRUE(are_close(read(sums), layer_on_host(inputs[0], inputs[1]), {.absolute = 1e-4}));
}

TEST_F(Graphs, ThreadsShareOne) {
  const Graph graph(device(), layer().dump());
  const Tensor w = random({20, 20});
  const std::array xs = {random({4, 20}), random({4, 20}), random({4, 20})};
  const std::array sums = {floats({4}), floats({4}), floats({4})};
  std::vector<std::jthread> threads;
  for (std::size_t i = 0; i < xs.size(); ++i) {
    threads.emplace_back([&, i] {
      for (int round = 0; round < 30; ++round) graph.run(std::array{xs.at(i), w}, std::array{sums.at(i).data});
    });
  }
  threads.clear();
  for (std::size_t i = 0; i < xs.size(); ++i)
    EXPECT_TRUE(are_close(read(sums.at(i)), layer_on_host(xs.at(i), w), {.absolute = 1e-4}));
}

TEST_F(Graphs, AnInputWithOtherStridesIsCopied) {
  const Tensor x = random({4, 20});
  const Tensor w = random({20, 20});
  const Tensor transposed = floats({20, 20});
  const Tensor sums = floats({4});
  device().pointwise({.formula = "copy", .inputs = {view(w, {20, 20}, {1, 20})}, .outputs = {transposed}});
  Graph(device(), layer().dump()).run(std::array{x, view(transposed, {20, 20}, {1, 20})}, std::array{sums.data});
  EXPECT_TRUE(are_close(read(sums), layer_on_host(x, w), {.absolute = 1e-4}));
}

TEST_F(Graphs, BuffersThatLiveAtOtherTimesShareMemory) {
  const Graph graph(device(), chain({64, 512}, 30, {{"op", "scan"}, {"kind", "cummax"}}).dump());
  EXPECT_EQ(graph.report().steps.size(), 30);
  EXPECT_GE(graph.report().scratch_bytes, 2 * 4 * 64 * 512);
  EXPECT_LT(graph.report().scratch_bytes, 3 * 4 * 64 * 512);
}

TEST_F(Graphs, SmallBuffersShareTheBytesOfALargeOne) {
  Json json = chain({4, 16, 512}, 4, {{"op", "scan"}, {"kind", "cumsum"}, {"axis", 0}});
  json["nodes"][1] = {{"op", "reduce"}, {"kind", "sum"}, {"input", 1}, {"axes", {0}}, {"output", 2}};
  for (const std::size_t small : {2U, 3U, 4U}) json["values"][small]["shape"] = {16, 512};
  const Graph graph(device(), json.dump());
  EXPECT_EQ(graph.report().scratch_bytes, 4 * (4 + 1) * 16 * 512);
  const Tensor x = floats({4, 16, 512}, std::vector(std::size_t{4} * 16 * 512, 1.0F));
  const Tensor y = floats({16, 512});
  graph.run(std::array{x}, std::array{y.data});
  EXPECT_EQ(read(y).back(), (1 + 2 + 3 + 4) * (16 * 17 / 2));
}

TEST_F(Graphs, AVeryDeepChainIsSplit) {
  const Graph graph(device(), chain({3}, 20000, {{"op", "pointwise"}, {"formula", "(a) a + 1"}}).dump());
  const Tensor result = floats({3});
  graph.run(std::array{floats({3}, {1, 2, 3})}, std::array{result.data});
  EXPECT_EQ(read(result), (Values{20001, 20002, 20003}));
  EXPECT_GE(graph.report().steps.size(), 25);
  EXPECT_LE(graph.report().steps.size(), 40);
}

TEST_F(Graphs, AnOutputMayBeAnInputAConstantOrGivenTwice) {
  const Graph graph(device(), R"({"values": [{"shape": [2]}, {"shape": [2]}], "inputs": [0], "outputs": [0, 1, 1],
                                  "nodes": [{"op": "constant", "elements": [7, "-inf"], "output": 1}]})");
  const std::array outputs = {floats({2}), floats({2}), floats({2})};
  graph.run(std::array{floats({2}, {1, 2})}, std::array{outputs[0].data, outputs[1].data, outputs[2].data});
  EXPECT_EQ(read(outputs[0]), (Values{1, 2}));
  EXPECT_EQ(read(outputs[1]), (Values{7, -INFINITY}));
  EXPECT_EQ(read(outputs[2]), read(outputs[1]));
}

TEST_F(Graphs, AScatterWithNoTableUpdatesItsOutputAndMaySkip) {
  const Graph graph(device(), R"({"values": [{"shape": [2]}, {"shape": [2], "dtype": "i32"}, {"shape": [3]}],
    "inputs": [0], "outputs": [2],
    "nodes": [{"op": "constant", "elements": [3, 1], "output": 1},
              {"op": "scatter", "values": 0, "coordinates": [{"positions": 1}], "skips": true, "output": 2}]})");
  const Tensor table = floats({3}, {1, 2, 3});
  graph.run(std::array{floats({2}, {8, 9})}, std::array{table.data});
  EXPECT_EQ(read(table), (Values{1, 9, 3}));
}

TEST_F(Graphs, ABadGraphIsRefusedWithItsPlace) {
  const auto with = [&](const char* pointer, const char* value) {
    Json json = layer();
    json[Json::json_pointer(pointer)] = Json::parse(value);
    return refusal(json);
  };
  EXPECT_TRUE(has(with("/nodes/0/op", R"("fft")"), {"node 0", "fft", "gemm"}));
  EXPECT_TRUE(has(with("/nodes/0/b", "3"), {"node 0", "value 3", "no earlier node"}));
  EXPECT_TRUE(has(with("/nodes/0/b", "99"), {"node 0", "there are 5 values"}));
  EXPECT_TRUE(has(with("/nodes/1/output", "2"), {"node 1", "already made"}));
  EXPECT_TRUE(has(with("/values/1/shape", "[21, 20]"), {"node 0", "[21, 20]"}));
  EXPECT_TRUE(has(with("/values/0/shape", "[0, 20]"), {"value 0", "shape"}));
  EXPECT_TRUE(has(with("/values/3/strides", "[0, 1]"), {"node 1", "overlaps"}));
  EXPECT_TRUE(has(with("/nodes/1/formula", R"("(a) a; main")"), {"node 1", "formula"}));
  EXPECT_TRUE(has(with("/nodes/2", R"({"op": "bitcast", "input": 3, "output": 4})"), {"node 2", "as many bytes"}));
  EXPECT_TRUE(has(with("/nodes/2", R"({"op": "product", "a": 3, "b": 1, "output": 4})"), {"node 2", "three axes"}));
  EXPECT_TRUE(has(with("/nodes/2/axes", "[2]"), {"node 2", "axis 2"}));
  EXPECT_TRUE(has(with("/nodes/2/axes", "[0]"), {"node 2", "needs 20 elements"}));
  EXPECT_TRUE(
      has(with("/nodes/1", R"({"op": "view", "input": 2, "offset": 1, "output": 3})"), {"node 1", "leaves the 80"}));
  EXPECT_TRUE(
      has(with("/nodes/2", R"({"op": "normalize", "kind": "softmax", "input": 3, "output": 4})"), {"node 2", "shape"}));
}

TEST_F(Graphs, ABadRunIsRefused) {
  const Graph graph(device(), layer().dump());
  const Tensor x = random({4, 20});
  const Tensor w = random({20, 20});
  const Span sums = floats({8}).data;
  const auto error = [&](std::vector<Tensor> inputs, Span output) {
    return input_error([&] { graph.run(inputs, std::array{output}); });
  };
  EXPECT_TRUE(has(error({x}, sums), {"takes 2 inputs"}));
  EXPECT_TRUE(has(error({w, w}, sums), {"input 0", "[4, 20]"}));
  EXPECT_TRUE(has(error({x, view(x, {20, 20})}, sums), {"input 1", "1600 bytes"}));
  EXPECT_TRUE(has(error({x, w}, sums.subspan(0, 12)), {"output 0", "16 bytes"}));
  EXPECT_TRUE(has(error({x, w}, sums.subspan(4)), {"output 0", "multiple of 16"}));
  EXPECT_TRUE(has(error({x, w}, w.data.subspan(32)), {"overlaps input 1"}));
  EXPECT_EQ(graph.report().runs, 0);
}

}  // namespace
}  // namespace vktune::test
