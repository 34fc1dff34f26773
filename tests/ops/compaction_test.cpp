// Compaction, search and histograms on seeded random sizes, strides, dtypes and legal configs, against the host.

#include "vktune/compaction.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "generator/search_space.hpp"
#include "generator/shader_compiler.hpp"
#include "generator/workload.hpp"
#include "tests/helpers/devices.hpp"
#include "tests/helpers/scratch.hpp"
#include "tests/helpers/tensors.hpp"
#include "vktune/histogram.hpp"
#include "vktune/search.hpp"

namespace vktune::test {
namespace {

class Compacting : public TensorTest {
 protected:
  /// Whole numbers from 0 to `most`.
  TestTensor whole_numbers(DType dtype, const Sizes& shape, std::int64_t most) {
    TestTensor tensor(engine(), random_view(dice_, dtype, shape), dice_.pick({0, 0, 1, 4}));
    tensor.fill([&](std::size_t) { return dice_.between(0, dtype == DType::boolean ? 1 : most); });
    return tensor;
  }

  template <typename Fields>
  std::string run_randomly(const Fields& operation) {
    const std::string config = random_config(dice_, call_of(operation)).text();
    run(operation, config);
    return config;
  }

  Dice& dice() { return dice_; }

 private:
  Dice dice_{26};
};

struct Listed {
  Values values, coordinates, ranks;
};

Listed list_on_host(const Values& mask, const Values& input, Marks marks, std::size_t width, std::size_t room) {
  Listed listed;
  for (std::size_t i = 0; i < mask.size(); ++i) {
    if (marks == Marks::nonzero ? mask[i] != 0 : i == 0 || mask[i] != mask[i - 1]) {
      const std::size_t row = i / width;
      listed.values.push_back(input[i]);
      listed.coordinates.insert(listed.coordinates.end(), {static_cast<double>(row), static_cast<double>(i % width)});
    }
    listed.ranks.push_back(static_cast<double>(listed.values.size()) - 1);
  }
  listed.values.resize(room, 0);
  listed.coordinates.resize(2 * room, -7);
  return listed;
}

TEST_F(Compacting, ListsWhatIsMarked) {
  for (const auto& [dtype, marks] : {std::pair(DType::boolean, Marks::nonzero),
                                     {DType::f64, Marks::nonzero},
                                     {DType::f16, Marks::run_starts},
                                     {DType::i32, Marks::run_starts}}) {
    const Sizes shape = {dice().between(50, 99), dice().between(100, 150)};
    const std::int64_t room = dice().between(1, count_elements(shape));
    const TestTensor mask = whole_numbers(dtype, shape, 1);
    const TestTensor input = whole_numbers(dice().pick({DType::u8, DType::bf16, DType::i64}), shape, 100);
    const TestTensor output = make(input.tensor().dtype, {room});
    const TestTensor coordinates(engine(), random_view(dice(), dice().pick({DType::i32, DType::i64}), {room, 2}));
    const TestTensor ranks = make(DType::i32, shape);
    SCOPED_TRACE(run_randomly(Compaction{.mask = mask,
                                         .marks = marks,
                                         .input = input.tensor(),
                                         .output = output.tensor(),
                                         .coordinates = coordinates.tensor(),
                                         .filler = -7,
                                         .ranks = ranks.tensor()}));
    const Listed wanted = list_on_host(mask.read(), input.read(), marks, static_cast<std::size_t>(shape[1]),
                                       static_cast<std::size_t>(room));
    EXPECT_TRUE(are_close(output.read(), wanted.values));
    EXPECT_TRUE(are_close(coordinates.read(), wanted.coordinates));
    EXPECT_TRUE(are_close(ranks.read(), wanted.ranks));
  }
}

TEST_F(Compacting, SpreadsASourceInPlaceUntilItRunsOut) {
  for (const bool adds : {false, true}) {
    const Sizes shape = {dice().between(50, 99), dice().between(100, 150)};
    const TestTensor mask = whole_numbers(DType::boolean, shape, 1);
    const TestTensor target = whole_numbers(adds ? DType::f16 : DType::i64, shape, 100);
    const TestTensor source = whole_numbers(target.tensor().dtype, {count_elements(shape) / 3}, 100);
    const TestTensor tally = make(DType::i64, {kTallySize});
    const Values flags = mask.read();
    const Values taken = source.read();
    Values wanted = target.read();
    for (std::size_t i = 0, rank = 0; rank < taken.size(); ++i) {
      if (flags.at(i) != 0) wanted[i] = (adds ? wanted[i] : 0) + taken[rank++];
    }
    run(MaskTally{.mask = mask, .output = tally});
    EXPECT_EQ(tally.read()[0], std::ranges::count(flags, 1));
    SCOPED_TRACE(run_randomly(Expansion{
        .mask = mask, .tally = tally.tensor(), .input = target, .source = source, .output = target, .adds = adds}));
    EXPECT_TRUE(are_close(target.read(), wanted));
  }
}

TEST_F(Compacting, SearchesSortedRows) {
  for (const SearchKind kind : {SearchKind::left, SearchKind::right, SearchKind::present, SearchKind::absent}) {
    const auto [rows, length, width] =
        std::array{dice().between(1, 3), dice().between(1, 900), dice().between(1, 2500)};
    TestTensor sorted = make(dice().pick({DType::f32, DType::f16, DType::i64}), {rows, length});
    sorted.fill([&](std::size_t i) { return static_cast<std::int64_t>(i) / 2 * 3; });
    const TestTensor values = whole_numbers(sorted.tensor().dtype, {rows, width}, 2 * rows * length);
    const TestTensor output = make(DType::i32, {rows, width});
    SCOPED_TRACE(
        run_randomly(SortedSearch{.sorted = sorted, .values = values.tensor(), .kind = kind, .output = output}));
    const Values all = sorted.read();
    Values wanted;
    for (const double value : values.read()) {
      const auto row = all.begin() + (std::ssize(wanted) / width * length);
      const auto [left, right] = std::equal_range(row, row + length, value);
      const std::array<std::int64_t, 4> by_kind = {left - row, right - row, left != right, left == right};
      wanted.push_back(static_cast<double>(by_kind.at(static_cast<std::size_t>(kind))));
    }
    EXPECT_TRUE(are_close(output.read(), wanted));
  }
}

TEST_F(Compacting, SearchesATreeWithGaps) {
  TestTensor sorted = make(DType::i32, {37});
  sorted.fill([](std::size_t i) { return static_cast<std::int64_t>(2 * i) + 1; });
  const TestTensor output = make(DType::i32, {80});
  run(SortedSearch{.sorted = sorted, .output = output}, "search/bisect:NODES=64");
  Values wanted;
  for (int value = 0; value < 80; ++value) wanted.push_back(std::min(value / 2, 37));
  EXPECT_TRUE(are_close(output.read(), wanted));
}

TEST_F(Compacting, CountsInFewAndManyBins) {
  for (const std::int64_t bins : {2, 700, 14000, 30011}) {
    const TestTensor input =
        whole_numbers(dice().pick({DType::i32, DType::i64}), {dice().between(5, 9), 2003}, bins + 2);
    const TestTensor output = make(dice().pick({DType::i64, DType::f32}), {bins});
    Values wanted(static_cast<std::size_t>(bins) + 3);
    for (const double value : input.read()) ++wanted[static_cast<std::size_t>(value)];
    wanted.resize(wanted.size() - 3);
    SCOPED_TRACE(run_randomly(Histogram{.input = input, .output = output}));
    EXPECT_TRUE(are_close(output.read(), wanted));
  }
}

TEST_F(Compacting, ScansStripedAndSplitRows) {
  for (const auto& [axis, config] : {std::pair(1, "reduce/scan_rows:VECTOR=4,THREADS=64,LANES=64,ITEMS=3,SPLIT=3"),
                                     {1, "reduce/scan_rows:VECTOR=2,THREADS=128,LANES=128,ITEMS=2,SPLIT=1"},
                                     {0, "reduce/scan_columns:VECTOR=1,THREADS=64,LANES=32,ITEMS=2,SPLIT=4"}}) {
    const std::size_t length = 5003;
    const Sizes shape = axis == 1 ? Sizes{3, length} : Sizes{length, 3};
    TestTensor input = make(DType::f32, shape);
    input.fill([&](std::size_t) { return dice().between(-9, 9); });
    const TestTensor output = make(DType::f32, shape);
    run(Scan{.input = input, .axis = axis, .output = output}, std::string(config) + ",STRIPED=1");
    Values wanted = input.read();
    for (std::size_t i = 0; i < wanted.size(); ++i) {
      if (axis == 1 ? i % length > 0 : i >= 3) wanted[i] += wanted[i - (axis == 1 ? 1 : 3)];
    }
    EXPECT_TRUE(are_close(output.read(), wanted)) << config;
  }
}

TEST_F(Compacting, RefusesWhatDoesNotFit) {
  const TestTensor floats = make(DType::f32, {6});
  const TestTensor rows = make(DType::f32, {2, 3});
  const TestTensor longs = make(DType::i64, {6});
  EXPECT_THROW(run(Compaction{.mask = floats}), InputError);
  EXPECT_THROW(run(Compaction{.mask = floats, .coordinates = longs.tensor()}), InputError);
  EXPECT_THROW(run(Expansion{.mask = floats, .input = floats, .source = longs, .output = floats}), InputError);
  EXPECT_THROW(run(SortedSearch{.sorted = rows, .values = floats.tensor(), .output = longs}), InputError);
  EXPECT_THROW(run(Histogram{.input = floats, .output = longs}), InputError);
  EXPECT_THROW(run(Histogram{.input = floats, .low = 1, .high = 1, .output = longs}), InputError);
}

TEST(CompactingPresets, AreLegalOnRecordedDevices) {
  const TemplateLibrary library;
  for (DeviceInfo device : recorded_devices()) {
    device.features.int64 = true;
    for (const char* spec :
         {"compact:kind=runs,n=9,dtype=i64", "compact:kind=select,n=9999999,dtype=f16", "search:length=1,n=1",
          "search:length=999,n=9999999,dtype=i64", "search:rows=99999,length=64,n=7", "histogram:n=9999999,bins=2",
          "histogram:n=9999999,bins=9000,dtype=f16", "histogram:n=99,bins=9999999,dtype=i64",
          "reduce:kind=cumsum,shape=9999999,dtype=f16", "reduce:kind=cummax,shape=128x99999",
          "reduce:kind=cumsum,shape=999999x7", "reduce:kind=logcumsumexp,shape=4096x4096,axes=0,dtype=f16",
          "reduce:kind=cumsum,shape=999999x3,axes=0"}) {
      const SearchSpace space(library, device, parse_problem(spec)->dense_call());
      EXPECT_FALSE(space.presets().empty()) << spec << " on " << device.identity.name;
    }
  }
}

/// Those of over 2^30 elements have 64-bit offsets, and are too large to run here.
TEST(CompactingPresets, FitSmallAndLargeDevices) {
  const TemplateLibrary library;
  DeviceInfo least = minimal_device();
  least.features.int64 = least.features.storage8 = true;
  least.max_buffer_bytes = 64 * kGiB;
  for (const DeviceInfo& device : {least, hopper_device()}) {
    for (const char* spec : {"compact:kind=runs,n=3000000000,dtype=f16", "compact:kind=expand,n=3000000000",
                             "search:rows=3,length=5000,n=900000000", "histogram:n=5000000000,bins=9000,dtype=i32"}) {
      const SearchSpace space(library, device, parse_problem(spec)->dense_call());
      for (const Dispatch& dispatch : space.plan(space.default_config()).dispatches)
        EXPECT_LE(compile_shader(dispatch.shader).interface.shared_bytes, device.max_shared_bytes) << spec;
    }
  }
}

}  // namespace
}  // namespace vktune::test
