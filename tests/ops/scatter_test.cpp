// Scatters and segments on seeded random sizes, strides and legal configs, against float64.

#include "vktune/scatter.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>

#include "generator/workload.hpp"
#include "ops/index/folding.hpp"
#include "runtime/verification/fixture.hpp"
#include "tests/helpers/api_test.hpp"

namespace vktune::test {
namespace {

class Scatters : public TensorTest {
 protected:
  TestTensor random_tensor(Dice& dice, DType dtype, const Sizes& shape, std::int64_t least, std::int64_t most) const {
    TestTensor tensor(engine(), random_view(dice, dtype, shape), dice.one_in(3) ? 1 : 0);
    tensor.fill([&](std::size_t) { return dice.between(least, most); });
    return tensor;
  }
};

TEST_F(Scatters, RandomConfigsMatchTheReference) {
  Dice dice(1);
  for (const auto& [spec, kernel] : std::vector<std::pair<const char*, const char*>>{
           {"scatter:entries=9001,places=700,dtype=bf16", "scatter/tiles"},
           {"scatter:kind=mean,slabs=41,entries=7,places=5,columns=3,per_element=1", "scatter/tiles"},
           {"scatter:kind=minimum,slabs=2,entries=300,places=9,columns=37,dtype=i16", "scatter/tiles"},
           {"scatter:kind=mean,slabs=3,entries=301,places=47,columns=5,dtype=f16", "scatter/atomic"},
           {"scatter:kind=mean,slabs=2,entries=3001,places=9001,columns=3,per_element=1", "scatter/bins"},
           {"scatter:kind=maximum,entries=40001,places=300,dtype=i16", "scatter/bins"},
           {"segment:entries=20011,segments=3,columns=6,rows=50,weighted=1", "segment/teams"},
           {"segment:kind=product,entries=1003,segments=90,columns=40,dtype=f16", "segment/teams"}}) {
    const ProblemPtr problem = parse_problem(spec);
    const SearchSpace space(library(), engine()->info(), problem->dense_call());
    Fixture fixture(engine(), library(), *problem, {.is_timed = false});
    for (std::uint64_t round = 0; round < rounds(); ++round) {
      const Config config = random_config(dice, space.call(), kernel);
      EXPECT_EQ(fixture.verify(*engine()->prepare(space, config)).message, "") << config.text() << " on " << spec;
    }
  }
}

TEST_F(Scatters, TakeAnyStrides) {
  Dice dice(2);
  for (std::uint64_t round = 0; round < 5 * rounds(); ++round) {
    const auto kind = static_cast<Reducing>(round % 5);
    const DType dtype = kind == Reducing::product ? DType::f64 : dice.pick({DType::f32, DType::i32, DType::f64});
    const Sizes table = {dice.between(1, 3), dice.between(2, 9), dice.between(1, 8)};
    const Sizes shape = {table[0], dice.between(1, 30), table[2]};
    const Sizes indexed = {dice.one_in(2) ? 1 : shape[0], shape[1], dice.one_in(2) ? 1 : shape[2]};
    const TestTensor values = random_tensor(dice, dtype, shape, -2, 2);
    const TestTensor positions = random_tensor(dice, DType::i32, indexed, -1, table[1]);
    const TestTensor base = random_tensor(dice, dtype, table, -9, 9);
    const TestTensor output = random_tensor(dice, dtype, table, 0, 0);
    const ScatterReduction operation{
        .lookup = {.table = output, .coordinates = {0, positions.tensor(), 2}, .values = values, .skips = true},
        .kind = kind,
        .base = base.tensor(),
        .includes_base = dice.one_in(2),
        .padding = 1};
    run(operation);

    Values wanted = base.read();
    std::vector<Values> met(wanted.size());
    const Values places = positions.read();
    for (std::int64_t i = 0; const double value : values.read()) {
      const auto place =
          static_cast<std::int64_t>(places[broadcast_index(static_cast<std::size_t>(i), shape, indexed)]);
      const std::int64_t cell = (((i / shape[2] / shape[1] * table[1]) + place) * table[2]) + (i % shape[2]);
      if (place >= 0 && place < table[1] && place != 1) met[static_cast<std::size_t>(cell)].push_back(value);
      ++i;
    }
    for (std::size_t i = 0; i < wanted.size(); ++i) {
      if (operation.includes_base || met[i].empty()) met[i].push_back(wanted[i]);
      wanted[i] = host_fold(kind, dtype, met[i]);
    }
    EXPECT_TRUE(are_close(output.read(), wanted, {.relative = 0x1p-23})) << "in round " << round;
  }
}

TEST_F(Scatters, SegmentsOfRaggedLengthsTakeChunksAndBundles) {
  Dice dice(3);
  for (std::uint64_t round = 0; round < 3 * rounds(); ++round) {
    const Reducing kind = std::array{Reducing::sum, Reducing::first_maximum, Reducing::mean}.at(round % 3);
    const auto columns = dice.pick<std::int64_t>({1, 3, 4});
    Values ends = {0};
    for (const std::int64_t most : {0, 3, 40, 5000, 0, 300, 2000, 9})
      ends.push_back(ends.back() + static_cast<double>(dice.between(most / 2, most)));
    const std::int64_t segments = std::ssize(ends) - 1;
    const TestTensor input = random_tensor(dice, DType::f32, {3000, columns}, -4000, 4000);
    const TestTensor rows = random_tensor(dice, DType::i32, {static_cast<std::int64_t>(ends.back())}, 0, 2999);
    const TestTensor offsets = make(DType::i32, {segments + 1}, ends);
    const TestTensor output = random_tensor(dice, DType::f32, {segments, columns}, 1, 1);
    const SegmentReduction operation{
        .input = input, .offsets = offsets.tensor(), .rows = rows.tensor(), .kind = kind, .output = output};
    const std::string config =
        fmt::format("segment/teams:THREADS=64,LANES={},DEPTH={},LOADS=2,STEPS=2", dice.pick({1, 4}), dice.pick({1, 2}));
    EXPECT_GE(run(operation, config), 3U) << config;

    const Values table = input.read();
    const Values named = rows.read();
    Values wanted;
    for (std::size_t i = 0; std::cmp_less(i, segments * columns); ++i) {
      const auto width = static_cast<std::size_t>(columns);
      Values met;
      for (auto entry = static_cast<std::size_t>(ends[i / width]); static_cast<double>(entry) < ends[(i / width) + 1];
           ++entry)
        met.push_back(table[(static_cast<std::size_t>(named[entry]) * width) + (i % width)]);
      wanted.push_back(host_fold(kind, DType::f32, met));
    }
    EXPECT_TRUE(are_close(output.read(), wanted, {.relative = 0x1p-23})) << config;
  }
}

using Bags = ApiTest;

TEST_F(Bags, AreANodeOfAGraphAndRefuseBadShapes) {
  const Graph graph(device(), R"({"values": [{"shape": [5, 2]}, {"shape": [2, 2]}], "inputs": [0], "outputs": [1],
      "nodes": [{"op": "segment_reduce", "input": 0, "output": 1, "kind": "minimum", "initial": 4, "includes_initial": true}]})");
  const Tensor input = floats({5, 2}, {1, 9, 3, 8, 2, 7, 6, 5, 9, 0});
  const Tensor output = floats({2, 2});
  graph.run(std::vector{input}, std::vector<Span>{output.data});
  EXPECT_EQ(read(output), Values({1, 4, 4, 0}));
  EXPECT_THROW(device().run(SegmentReduction{.input = input, .output = floats({2, 3})}), InputError);
  EXPECT_THROW(device().run(SegmentReduction{.input = input, .offsets = floats({3}), .output = output}), InputError);
}

}  // namespace
}  // namespace vktune::test
