// The families concat, list_reduce and random on random configs, and what their operations refuse.

#include "vktune/lists.hpp"

#include "generator/workload.hpp"
#include "runtime/verification/fixture.hpp"
#include "tests/helpers/api_test.hpp"
#include "vktune/loss.hpp"
#include "vktune/random.hpp"

namespace vktune::test {
namespace {

class ListFamilies : public TensorTest {
 protected:
  void verify(Dice& dice, const std::string& key) const {
    const ProblemPtr problem = parse_problem(key);
    const Config config = random_config(dice, problem->dense_call());
    Fixture fixture(engine(), library(), *problem, {.is_timed = false});
    const Trial trial =
        fixture.verify(*engine()->prepare(SearchSpace(library(), engine()->info(), problem->dense_call()), config));
    EXPECT_EQ(trial.outcome, Outcome::ok) << key << " " << config.text() << ": " << trial.message;
  }
};

TEST_F(ListFamilies, RandomConfigsConcatenate) {
  Dice dice(1);
  for (const char* dtype : {"f32", "bf16", "u8", "f64"}) {
    verify(dice, fmt::format("concat:tensors={},rows={},length={},dtype={}", dice.between(1, 20), dice.between(1, 40),
                             dice.between(1, 90) * dice.pick({1, 8}), dtype));
  }
}

TEST_F(ListFamilies, RandomConfigsReduce) {
  Dice dice(2);
  for (const char* kind : {"norm2,dtype=f16", "norm_minus_inf", "max,dtype=i32", "squares"}) {
    verify(dice,
           fmt::format("list_reduce:tensors={},length={},kind={}", dice.between(1, 5), dice.between(1, 30000), kind));
  }
}

TEST_F(ListFamilies, RandomConfigsDrawTheSameNumbers) {
  Dice dice(3);
  for (const char* law :
       {"uniform,dtype=bf16", "normal", "integers,dtype=i64", "bernoulli,dtype=u8", "cauchy", "dropout,dtype=bf16"}) {
    verify(dice, fmt::format("random:elements={},law={}", dice.between(1, 9000), law));
  }
}

TEST_F(ListFamilies, PiecesOfAnyLayoutComeBackFromTheirWhole) {
  Dice dice(4);
  const TestTensor whole(engine(), random_view(dice, DType::f32, {5, 12, 8}), 1);
  std::vector<TestTensor> owners;
  std::vector<Tensor> given;
  std::vector<Tensor> returned;
  for (const std::int64_t length : {3, 0, 8, 1}) {
    owners.emplace_back(engine(), random_view(dice, DType::f32, {5, length, 8}), dice.between(0, 3))
        .fill([&](std::size_t) { return dice.uniform(-1, 1); });
    given.push_back(owners.back());
    returned.push_back(owners.emplace_back(engine(), random_view(dice, DType::f32, {5, length, 8})));
  }
  EXPECT_EQ(run(Concatenation{.pieces = given, .axis = 1, .output = whole}), 1U);
  EXPECT_EQ(whole.read().at((12UL + 3) * 8), owners[4].read().at(8UL * 8));
  EXPECT_EQ(run(Split{.input = whole, .axis = -2, .pieces = returned}), 1U);
  for (std::size_t i = 0; i < owners.size(); i += 2) EXPECT_EQ(owners[i + 1].read(), owners[i].read());
}

using ListOperations = ApiTest;

TEST_F(ListOperations, APieceMayLieInItsWhole) {
  const Tensor whole = floats({5}, {1, 2, 3, 4, 5});
  const std::array pieces = {view(whole, {2}, {}, 3), view(whole, {3})};
  device().run(Concatenation{.pieces = pieces, .output = whole});
  EXPECT_EQ(read(whole), Values({4, 5, 1, 2, 3}));
  device().run(Split{.input = whole, .pieces = pieces});
  EXPECT_EQ(read(whole), Values({1, 2, 3, 4, 5}));
}

TEST_F(ListOperations, BadInputIsRefusedByItsCause) {
  const Tensor row = floats({3});
  const std::array pieces = {row, row};
  const auto refuses = [&](const auto& operation, const char* cause) {
    EXPECT_TRUE(throws<InputError>([&] { device().run(operation); }, {cause}));
  };
  refuses(Concatenation{.pieces = pieces, .output = floats({5})}, "piece 1");
  refuses(Concatenation{.pieces = pieces, .output = floats({7})}, "cover 6 of the 7");
  refuses(Concatenation{.pieces = pieces, .output = floats({7}), .corners = Sizes{0, 5}}, "piece 1");
  refuses(ListReduction{.inputs = pieces, .output = row}, "2 inputs");
  refuses(RandomSample{.law = SampleLaw::exponential, .first = -1, .output = row}, "parameters -1");
  refuses(RejectionSample{.law = RejectionLaw::binomial, .first = row, .output = row}, "second parameter");
  refuses(FormulaSum{.formula = "add", .inputs = {row}, .output = floats({})}, "2 inputs");
  refuses(NegativeLogLikelihood{.input = floats({3, 2}), .labels = {.classes = row}, .output = floats({})}, "integers");
}

TEST_F(ListOperations, AGraphHasTrianglesSamplesAndLosses) {
  const Graph graph(device(), R"({
    "values": [{"shape": [2, 2]}, {"shape": [2, 2]}, {"shape": [2], "dtype": "i32"}, {"shape": []}],
    "inputs": [0], "outputs": [3],
    "nodes": [{"op": "triangle", "input": 0, "output": 1},
              {"op": "random_sample", "law": "bernoulli", "first": 1, "draw": 0, "output": 2},
              {"op": "nll_loss", "input": 1, "classes": 2, "output": 3}]})");
  const Tensor loss = floats({});
  graph.run(std::array{floats({2, 2}, {1, 2, 3, 5})}, std::array{loss.data}, std::array{Draw()});
  EXPECT_EQ(read(loss), Values({-2.5}));
}

TEST_F(ListOperations, ATransferOfManyPiecesKeepsEveryWord) {
  std::vector<std::uint32_t> words(1400003);
  std::iota(words.begin(), words.end(), 7U);  // NOLINT(modernize-use-ranges): that is C++23
  EXPECT_TRUE(device().download<std::uint32_t>(device().upload(words)) == words);
}

}  // namespace
}  // namespace vktune::test
