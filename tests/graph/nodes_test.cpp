// Each operation gives the same bits as a node of a graph as it does when it is called.

#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <map>
#include <nlohmann/json.hpp>
#include <regex>
#include <set>

#include "graph/extensions.hpp"
#include "support/json.hpp"
#include "support/number.hpp"
#include "tests/helpers/dice.hpp"
#include "vktune/vktune.hpp"

namespace vktune::test {
namespace {

using enum DType;

constexpr Draw kDraw{.seed = 11, .offset = 8};

/// Makes the tensors of one call, and notes them as the values of a graph, numbered in the order in which they are
/// made. Each is also a key of the node, or an element of that key's list if the key is `inputs`.
class Trial {
 public:
  explicit Trial(Device device) : device_(std::move(device)) {}

  /// Eighths from -2 to 2, whose sums are exact in any order.
  Tensor in(const std::string& key, const Sizes& shape) { return input(key, f32, shape, -16, 16, 8); }
  Tensor positive(const std::string& key, const Sizes& shape) { return input(key, f32, shape, 1, 16, 8); }

  Tensor below(const std::string& key, DType dtype, const Sizes& shape, std::int64_t end) {
    return input(key, dtype, shape, 0, end - 1, 1);
  }

  /// In row-major order.
  Tensor given(const std::string& key, DType dtype, const Sizes& shape, const std::vector<double>& values) {
    return add_input(key, {.data = upload(dtype, values), .dtype = dtype, .shape = shape});
  }

  Tensor out(const std::string& key, const Sizes& shape, DType dtype = f32) {
    graph_["outputs"].push_back(graph_["values"].size());
    const Tensor tensor{.data = upload(dtype, blank(shape)), .dtype = dtype, .shape = shape};
    add_value(key, outputs_.emplace_back(tensor));
    return tensor;
  }

  /// A value that only the graph has.
  void between(const Sizes& shape, DType dtype = f32) { add_value("", {.dtype = dtype, .shape = shape}); }

  std::span<const Tensor> list(std::vector<Tensor> tensors) { return list_ = std::move(tensors); }
  const Device& device() const { return device_; }

  /// After the call. `nodes` is a list of them, or one that lacks its tensors.
  void expect_same_from(Json nodes) {
    if (nodes.is_object()) nodes.update(tensors_);
    graph_["nodes"] = nodes.is_object() ? Json::array({nodes}) : nodes;
    const Graph graph(device_, graph_.dump());
    std::vector<Span> spans;
    for (const Tensor& output : outputs_) spans.push_back(upload(output.dtype, blank(output.shape)));
    for (int run = 0; run < 3; ++run) {  // the later ones are replays
      for (std::size_t i = 0; i < spans.size(); ++i) {
        const std::vector bytes = bytes_of(outputs_[i].dtype, blank(outputs_[i].shape));
        ASSERT_NE(read(outputs_[i].data), bytes) << "the call left output " << i << " as it was";
        device_.upload(spans[i], bytes.data(), bytes.size());
      }
      graph.run(inputs_, spans, std::array{kDraw});
      for (std::size_t i = 0; i < spans.size(); ++i)
        ASSERT_EQ(read(spans[i]), read(outputs_[i].data)) << "output " << i << " of run " << run;
    }
  }

 private:
  static std::vector<double> blank(const Sizes& shape) {
    std::vector<double> values(static_cast<std::size_t>(count_elements(shape)), 99);
    return values;
  }

  static std::vector<std::uint8_t> bytes_of(DType dtype, const std::vector<double>& values) {
    std::vector<std::uint8_t> bytes(values.size() * size_of(dtype));
    for (std::size_t i = 0; i < values.size(); ++i) {
      const std::uint64_t bits = to_bits(dtype, values[i]);
      std::memcpy(&bytes[i * size_of(dtype)], &bits, size_of(dtype));
    }
    return bytes;
  }

  Span upload(DType dtype, const std::vector<double>& values) {
    return buffers_.emplace_back(device_.upload(bytes_of(dtype, values)));
  }
  std::vector<std::uint8_t> read(Span span) const { return device_.download<std::uint8_t>(span); }

  /// Column-major, so that a kernel which needs another layout has to ask for it.
  Tensor input(const std::string& key, DType dtype, const Sizes& shape, std::int64_t least, std::int64_t most,
               double divisor) {
    std::vector<double> values = blank(shape);
    for (double& value : values) value = static_cast<double>(dice_.between(least, most)) / divisor;
    Sizes strides = dense_strides(Sizes(shape.rbegin(), shape.rend()));
    std::ranges::reverse(strides);
    return add_input(key, {.data = upload(dtype, values), .dtype = dtype, .shape = shape, .strides = strides});
  }

  Tensor add_input(const std::string& key, const Tensor& tensor) {
    graph_["inputs"].push_back(graph_["values"].size());
    add_value(key, inputs_.emplace_back(tensor));
    return tensor;
  }

  void add_value(const std::string& key, const Tensor& tensor) {
    const std::size_t number = graph_["values"].size();
    if (key == "inputs") tensors_[key].push_back(number);
    if (key != "inputs" && !key.empty()) tensors_[key] = number;
    graph_["values"].push_back(
        {{"dtype", to_string(tensor.dtype)}, {"shape", tensor.shape}, {"strides", View::of(tensor).strides}});
  }

  Device device_;
  Dice dice_{1};
  std::vector<Buffer> buffers_;
  std::vector<Tensor> inputs_, outputs_, list_;
  Json graph_ = {{"values", Json::array()}, {"inputs", Json::array()}};
  Json tensors_ = Json::object();
};

struct Case {
  /// `make` returns the operation, or else runs it.
  template <typename Make>
  Case(const char* json, const Make& make) : nodes(json) {
    using Fields = std::invoke_result_t<Make, Trial&>;
    if constexpr (std::is_void_v<Fields>) {
      call = make;
    } else {
      operation = testing::internal::GetTypeName<Fields>().substr(std::strlen("vktune::"));
      call = [make](Trial& trial) { trial.device().run(make(trial)); };
    }
  }

  const char* nodes;
  std::string operation;
  std::function<void(Trial&)> call;
};

std::vector<Case> orders_and_masks() {
  return {
      {R"({"op": "sort", "axis": 0, "descending": true})",
       [](Trial& t) {
         return Sort{t.in("input", {9, 5}), 0, true, t.out("output", {9, 5}), t.out("indices", {9, 5}, i64)};
       }},
      {R"({"op": "top", "axis": 1, "largest": false})",
       [](Trial& t) {
         return TopK{.input = t.in("input", {5, 9}),
                     .largest = false,
                     .output = t.out("output", {5, 3}),
                     .indices = t.out("indices", {5, 3}, i64)};
       }},
      {R"({"op": "order_statistic", "kind": "kth", "k": 3})",
       [](Trial& t) {
         return OrderStatistic{.kind = Statistic::kth,
                               .input = t.in("input", {5, 9}),
                               .k = 3,
                               .output = t.out("output", {5}),
                               .indices = t.out("indices", {5}, i64)};
       }},
      {R"({"op": "tally", "marks": "run_starts"})",
       [](Trial& t) {
         return MaskTally{t.below("mask", i32, {7, 9}, 2), Marks::run_starts, t.out("output", {kTallySize}, i64)};
       }},
      {R"({"op": "compact", "filler": -7})",
       [](Trial& t) {
         return Compaction{.mask = t.below("mask", boolean, {7, 9}, 2),
                           .input = t.in("input", {7, 9}),
                           .output = t.out("output", {50}),
                           .coordinates = t.out("coordinates", {50, 2}, i64),
                           .filler = -7,
                           .ranks = t.out("ranks", {7, 9}, i32)};
       }},
      {R"({"op": "expand_masked", "adds": true})",
       [](Trial& t) {
         return Expansion{.mask = t.below("mask", boolean, {7, 9}, 2),
                          .input = t.in("input", {7, 9}),
                          .source = t.in("source", {50}),
                          .output = t.out("output", {7, 9}),
                          .adds = true};
       }},
      {R"({"op": "search", "kind": "right"})",
       [](Trial& t) {
         return SortedSearch{t.given("sorted", f32, {4}, {-1, 0, 0.5, 1}), t.in("values", {7, 9}), SearchKind::right,
                             t.out("output", {7, 9}, i32)};
       }},
      {R"({"op": "histogram", "low": -1, "high": 1.5})",
       [](Trial& t) { return Histogram{t.in("input", {7, 9}), -1, 1.5, t.out("output", {6}, i64)}; }},
  };
}

std::vector<Case> lookups_and_segments() {
  return {
      {R"({"op": "gather", "coordinates": [{"positions": 1}, {"axis": 1}]})",
       [](Trial& t) {
         t.device().gather({t.in("table", {5, 3}), {t.below("", i64, {9, 1}, 5), 1}, t.out("output", {9, 3})});
       }},
      {R"({"op": "scatter", "coordinates": [{"positions": 1}]})",
       [](Trial& t) {
         t.device().scatter({t.out("output", {5}), {t.given("", i32, {3}, {4, 0, 2})}, t.in("values", {3})});
       }},
      {R"({"op": "scatter_reduce", "coordinates": [{"positions": 1}, {"axis": 1}], "kind": "mean", "padding": 2})",
       [](Trial& t) {
         return ScatterReduction{
             .lookup = {t.out("output", {5, 3}), {t.below("", i64, {9, 1}, 5), 1}, t.in("values", {9, 3})},
             .kind = Reducing::mean,
             .base = t.in("base", {5, 3}),
             .padding = 2};
       }},
      {R"({"op": "segment_reduce", "kind": "first_maximum", "padding": 1})",
       [](Trial& t) {
         return SegmentReduction{.input = t.in("input", {5, 3}),
                                 .offsets = t.given("offsets", i64, {3}, {0, 4, 4}),
                                 .rows = t.below("rows", i64, {9}, 5),
                                 .padding = 1,
                                 .kind = Reducing::first_maximum,
                                 .output = t.out("output", {3, 3}),
                                 .counts = t.out("counts", {3}, i64),
                                 .winners = t.out("winners", {3, 3}, i64)};
       }},
      {R"({"op": "segment_owners"})",
       [](Trial& t) { return SegmentOwners{t.given("offsets", i64, {3}, {0, 4, 4}), t.out("output", {9}, i64)}; }},
      {R"({"op": "bag_gradient", "padding": 1, "divides_by_count": true})",
       [](Trial& t) {
         return BagGradient{.grad_output = t.in("grad_output", {4, 3}),
                            .rows = t.below("rows", i64, {9}, 5),
                            .owners = t.below("owners", i64, {9}, 4),
                            .weights = t.in("weights", {9}),
                            .padding = 1,
                            .divides_by_count = true,
                            .grad_input = t.out("grad_input", {5, 3})};
       }},
      {R"({"op": "bag_weight_gradient", "padding": 1})",
       [](Trial& t) {
         return BagWeightGradient{t.in("grad_output", {4, 3}),
                                  t.in("input", {5, 3}),
                                  t.below("rows", i64, {9}, 5),
                                  t.below("owners", i64, {9}, 4),
                                  1,
                                  t.out("grad_weights", {9})};
       }},
  };
}

std::vector<Case> lists_and_fills() {
  return {
      {R"({"op": "concatenate", "axis": 1})",
       [](Trial& t) {
         return Concatenation{t.list({t.in("inputs", {3, 2}), t.in("inputs", {3, 5})}), 1, t.out("output", {3, 7})};
       }},
      {R"([{"op": "view", "input": 0, "steps": [7, 1], "output": 1},
           {"op": "view", "input": 0, "steps": [7, 1], "offset": 2, "output": 2}])",
       [](Trial& t) { return Split{t.in("", {3, 7}), 1, t.list({t.out("", {3, 2}), t.out("", {3, 5})})}; }},
      {R"({"op": "list_reduction", "kind": "power_sum", "p": 3})",
       [](Trial& t) {
         return ListReduction{Summary::power_sum, t.list({t.in("inputs", {3, 2}), t.in("inputs", {700})}),
                              t.out("output", {2}), 3};
       }},
      {R"({"op": "pointwise", "formula": "mul"})",
       [](Trial& t) { return Pointwise{"mul", {t.in("inputs", {9}), t.in("inputs", {9})}, {t.out("output", {9})}}; }},
      {R"({"op": "sequence", "start": 3, "step": -2})",
       [](Trial& t) { return Sequence{t.out("output", {9}, i32), 3, -2}; }},
      {R"({"op": "triangle", "is_lower": false, "diagonal": 1})",
       [](Trial& t) { return Triangle{t.in("input", {4, 5}), false, 1, t.out("output", {4, 5})}; }},
  };
}

std::vector<Case> draws() {
  return {
      {R"({"op": "random", "law": "integers", "first": -5, "second": 70, "draw": 0})",
       [](Trial& t) { return RandomFill{Law::integers, -5, 70, kDraw, t.out("output", {37}, i32)}; }},
      {R"({"op": "random_sample", "law": "cauchy", "first": 2, "second": 3, "draw": 0})",
       [](Trial& t) {
         return RandomSample{
             .law = SampleLaw::cauchy, .first = 2, .second = 3, .draw = kDraw, .output = t.out("output", {37})};
       }},
      {R"({"op": "rejection_sample", "draw": 0})",
       [](Trial& t) {
         return RejectionSample{.first = t.positive("first", {7, 5}), .draw = kDraw, .output = t.out("output", {7, 5})};
       }},
      {R"([{"op": "keep", "probability": 0.5, "draw": 0, "output": 2},
           {"op": "pointwise", "formula": "(a, kept) 2 * a * kept", "inputs": [0, 2], "output": 1}])",
       [](Trial& t) {
         return RandomDrop{t.positive("", {37}), 0.5, kDraw, t.out("", {37}), t.out("", {37}, boolean)};
       }},
      {R"({"op": "categorical", "replaces": false, "draw": 0})",
       [](Trial& t) {
         return Categorical{t.positive("weights", {3, 9}), false, kDraw, t.out("output", {3, 4}, i64),
                            t.out("valid", {}, i32)};
       }},
      {R"({"op": "permutation", "draw": 0})",
       [](Trial& t) { return RandomPermutation{kDraw, t.out("output", {37}, i64)}; }},
  };
}

std::vector<Case> windows() {
  return {
      {R"({"op": "max_pool", "kernel": 2, "stride": [2, 1]})",
       [](Trial& t) {
         return MaxPool{.input = t.in("input", {2, 3, 4, 5}),
                        .kernel = {2, 2},
                        .stride = {2, 1},
                        .output = t.out("output", {2, 3, 2, 4}),
                        .indices = t.out("indices", {2, 3, 2, 4}, i64)};
       }},
      {R"({"op": "max_pool_backward", "kernel": 2})",
       [](Trial& t) {
         return MaxPool{.input = t.out("grad_input", {2, 3, 2, 2}),
                        .kernel = {2, 2},
                        .output = t.in("grad_output", {2, 3, 1, 1}),
                        .indices = t.below("indices", i64, {2, 3, 1, 1}, 4),
                        .is_backward = true};
       }},
      {R"({"op": "average_pool", "kernel": 2, "divisor": 8})",
       [](Trial& t) {
         return AveragePool{.input = t.in("input", {2, 3, 4, 5}),
                            .kernel = {2, 2},
                            .divisor = 8,
                            .output = t.out("output", {2, 3, 3, 4})};
       }},
      {R"({"op": "average_pool_backward", "kernel": 2})",
       [](Trial& t) {
         return AveragePool{.input = t.out("grad_input", {2, 3, 4, 5}),
                            .kernel = {2, 2},
                            .output = t.in("grad_output", {2, 3, 3, 4}),
                            .is_backward = true};
       }},
      {R"({"op": "resize", "filter": "nearest_exact"})",
       [](Trial& t) {
         return Resize{.input = t.in("input", {2, 3, 4, 5}),
                       .filter = Filter::nearest_exact,
                       .output = t.out("output", {2, 3, 7, 3})};
       }},
      {R"({"op": "resize_backward"})",
       [](Trial& t) {
         return Resize{.input = t.out("grad_input", {2, 3, 2, 3}),
                       .output = t.in("grad_output", {2, 3, 4, 6}),
                       .is_backward = true};
       }},
      {R"({"op": "pad", "before": [1, -1], "value": 7})",
       [](Trial& t) {
         return Pad{
             .input = t.in("input", {3, 4, 5}), .before = {1, -1}, .value = 7, .output = t.out("output", {3, 7, 6})};
       }},
      {R"({"op": "pad_backward", "mode": "replicate", "before": [300]})",
       [](Trial& t) {
         return Pad{.input = t.out("grad_input", {3, 5}),
                    .mode = PadMode::replicate,
                    .before = {300},
                    .output = t.in("grad_output", {3, 307}),
                    .is_backward = true};
       }},
      {R"({"op": "unfold", "stride": [2], "padding": [1]})",
       [](Trial& t) {
         return Unfold{
             .input = t.in("input", {2, 3, 7}), .stride = {2}, .padding = {1}, .output = t.out("output", {2, 3, 3, 4})};
       }},
      {R"({"op": "unfold_backward", "dilation": [2]})",
       [](Trial& t) {
         return Unfold{.input = t.out("grad_input", {2, 3, 7}),
                       .dilation = {2},
                       .output = t.in("grad_output", {2, 3, 2, 5}),
                       .is_backward = true};
       }},
      {R"({"op": "filter_bytes", "axis": 2, "fraction_bits": 2})",
       [](Trial& t) {
         return FilterBytes{t.below("input", u8, {2, 3, 4, 5}, 256), 2,
                            t.given("filters", i32, {2, 3}, {0, 1, 3, 2, 2, 2}), 2, t.out("output", {2, 3, 2, 5}, u8)};
       }},
  };
}

GridSample grid_sample(Trial& t) {
  return {.input = t.in("input", {2, 3, 4, 5}), .grid = t.in("grid", {2, 3, 3, 2}), .padding = Surround::border};
}

DeformedPatches deformed_patches(Trial& t) {
  return {.input = t.in("input", {2, 3, 3, 5}),
          .offsets = t.in("offsets", {2, 8, 2, 2}),
          .mask = t.in("mask", {2, 4, 2, 2}),
          .stride = {1, 2}};
}

Regions regions(Trial& t) {
  return {t.below("images", f32, {3}, 2), t.positive("starts", {3, 2}), t.positive("ends", {3, 2}), true, 2};
}

std::vector<Case> samples_and_regions() {
  return {
      {R"({"op": "grid_sample", "padding": "border"})",
       [](Trial& t) {
         GridSample sample = grid_sample(t);
         sample.output = t.out("output", {2, 3, 3, 3});
         return sample;
       }},
      {R"({"op": "grid_sample_backward", "padding": "border"})",
       [](Trial& t) {
         return GridSampleBackward{grid_sample(t), t.in("grad_output", {2, 3, 3, 3}), t.out("grad_input", {2, 3, 4, 5}),
                                   t.out("grad_grid", {2, 3, 3, 2})};
       }},
      {R"({"op": "affine_grid", "aligns_corners": true})",
       [](Trial& t) { return AffineGrid{t.in("matrices", {2, 2, 3}), true, t.out("output", {2, 3, 5, 2})}; }},
      {R"({"op": "deformed_patches", "stride": [1, 2]})",
       [](Trial& t) {
         DeformedPatches patches = deformed_patches(t);
         patches.output = t.out("output", {2, 3, 2, 2, 2, 2});
         return patches;
       }},
      {R"({"op": "deformed_patches_backward", "stride": [1, 2]})",
       [](Trial& t) {
         return DeformedPatchesBackward{deformed_patches(t), t.in("grad_output", {2, 3, 2, 2, 2, 2}),
                                        t.out("grad_input", {2, 3, 3, 5}), t.out("grad_offsets", {2, 8, 2, 2}),
                                        t.out("grad_mask", {2, 4, 2, 2})};
       }},
      {R"({"op": "region_pool", "ends_are_sizes": true, "scale": 2, "pooling": "maximum"})",
       [](Trial& t) {
         return RegionPool{.input = t.in("input", {2, 3, 7, 9}),
                           .regions = regions(t),
                           .pooling = BinPooling::maximum,
                           .output = t.out("output", {3, 3, 2, 2}),
                           .indices = t.out("indices", {3, 3, 2, 2}, i32)};
       }},
      {R"({"op": "region_pool_backward", "ends_are_sizes": true, "scale": 2, "samples": 2})",
       [](Trial& t) {
         return RegionPoolBackward{{.regions = regions(t), .samples = 2},
                                   t.in("grad_output", {3, 3, 2, 2}),
                                   t.out("grad_input", {2, 3, 7, 9})};
       }},
      {R"({"op": "suppress_boxes", "threshold": 0.4})",
       [](Trial& t) {
         return SuppressBoxes{t.given("boxes", f32, {3, 4}, {0, 0, 2, 2, 0, 0, 2, 3, 1, 1, 4, 4}), t.in("scores", {3}),
                              0.4, t.out("kept", {3}, i64), t.out("count", {}, i64)};
       }},
  };
}

CtcLoss ctc_inputs(Trial& t) {
  return {.log_probs = t.in("log_probs", {5, 2, 4}),
          .targets = t.below("targets", i64, {2, 2}, 3),
          .input_lengths = t.given("input_lengths", i32, {2}, {5, 4}),
          .target_lengths = t.given("target_lengths", i32, {2}, {2, 1}),
          .blank = 3};
}

std::vector<Case> sequences_and_losses() {
  return {
      {R"({"op": "recurrence", "cell": "gru"})",
       [](Trial& t) {
         return Recurrence{.cell = Cell::gru,
                           .gates = t.in("gates", {1, 6, 12}),
                           .weights = t.in("weights", {12, 4}),
                           .bias = t.in("bias", {12}),
                           .initial_hidden = t.in("initial_hidden", {1, 2, 4}),
                           .output = t.out("output", {6, 4}),
                           .final_hidden = t.out("final_hidden", {1, 2, 4}),
                           .saved = t.out("saved", {1, 6, 20}),
                           .previous = t.out("previous", {1, 6, 4})};
       }},
      {R"({"op": "recurrence_backward"})",
       [](Trial& t) {
         return RecurrenceBackward{.weights = t.in("weights", {16, 4}),
                                   .saved = t.in("saved", {1, 6, 20}),
                                   .grad_output = t.in("grad_output", {6, 4}),
                                   .grad_gates = t.out("grad_gates", {1, 6, 16}),
                                   .grad_initial_hidden = t.out("grad_initial_hidden", {1, 2, 4}),
                                   .grad_initial_cell = t.out("grad_initial_cell", {1, 2, 4})};
       }},
      {R"({"op": "ctc_loss", "blank": 3})",
       [](Trial& t) {
         CtcLoss loss = ctc_inputs(t);
         loss.losses = t.out("losses", {2});
         loss.log_alpha = t.out("log_alpha", {2, 5, 5});
         return loss;
       }},
      {R"({"op": "ctc_loss_backward", "blank": 3, "zero_infinity": true})",
       [](Trial& t) {
         CtcLoss loss = ctc_inputs(t);
         loss.losses = t.in("losses", {2});
         loss.log_alpha = t.in("log_alpha", {2, 5, 5});
         return CtcLossBackward{loss, t.in("grad_losses", {2}), true, t.out("grad_log_probs", {5, 2, 4})};
       }},
      {R"({"op": "nll_loss", "ignored": 1})",
       [](Trial& t) {
         return NegativeLogLikelihood{.input = t.in("input", {9, 4}),
                                      .labels = {t.below("classes", i64, {9}, 4), t.positive("weights", {4}), 1},
                                      .output = t.out("output", {}),
                                      .total_weight = t.out("total_weight", {})};
       }},
      {R"({"op": "nll_loss_backward"})",
       [](Trial& t) {
         return NegativeLogLikelihoodBackward{.grad_output = t.positive("grad_output", {}),
                                              .labels = {t.below("classes", i64, {9}, 4)},
                                              .grad_input = t.out("grad_input", {9, 4})};
       }},
      {R"({"op": "hinges", "longest": 2, "margin": 0.5, "is_squared": true, "is_gradient": true})",
       [](Trial& t) {
         return Hinges{.scores = t.in("scores", {3, 7}),
                       .classes = t.below("classes", i64, {3, 7}, 7),
                       .longest = 2,
                       .weights = t.positive("weights", {7}),
                       .margin = 0.5,
                       .is_squared = true,
                       .is_own = t.out("is_own", {3, 7}),
                       .is_gradient = true,
                       .output = t.out("output", {3, 7})};
       }},
      {R"([{"op": "pointwise", "formula": "mul", "inputs": [1, 2], "output": 0},
           {"op": "reduce", "input": 0, "axes": [0], "output": 3}])",
       [](Trial& t) {
         t.between({37});
         return FormulaSum{.formula = "mul", .inputs = {t.in("", {37}), t.in("", {37})}, .output = t.out("", {})};
       }},
  };
}

std::vector<Case> all_cases() {
  std::vector<Case> all;
  for (const auto group : {orders_and_masks, lookups_and_segments, lists_and_fills, draws, windows, samples_and_regions,
                           sequences_and_losses})
    std::ranges::copy(group(), std::back_inserter(all));
  return all;
}

/// The operations and the nodes that have no case, by their reason.
std::map<std::string, std::vector<std::string>> exempt() {
  return {
      {"they have no node, and torch.compile runs them between two graphs", {"FlexAttention", "FlexAttentionBackward"}},
      {"outside a graph, it is a Tensor with another dtype", {"bitcast"}},
      {"tests/jax runs its node", {"Product", "product"}},
      {"tests/python/test_compile*.py compare their nodes with the calls",
       {"Gemm", "gemm", "Convolution", "convolution", "ConvolutionBackward", "convolution_backward_input",
        "convolution_backward_weight", "Attention", "attention", "AttentionBackward", "attention_backward", "Reduction",
        "Scan", "scan", "Normalization", "normalize", "NormalizationBackward", "normalize_backward"}}};
}

TEST(Nodes, GiveTheBitsOfTheirOperations) {
  const Device device(0);
  for (const Case& each : all_cases()) {
    SCOPED_TRACE(each.nodes);
    Trial trial(device);
    EXPECT_NO_THROW({
      each.call(trial);
      trial.expect_same_from(Json::parse(each.nodes));
    });
  }
}

TEST(Nodes, EachOperationAndEachNodeHasACaseOrAReason) {
  std::set<std::string> names;
  for (const graph::NodeKind& kind : graph::extensions().nodes) names.insert(kind.name);
  const std::regex entry(R"(extern template struct (?:detail::)?Entry<(\w+)>;)");
  for (const auto& header : std::filesystem::directory_iterator(VKTUNE_SOURCES "/include/vktune")) {
    std::ifstream file(header.path());
    std::smatch match;
    for (std::string line; std::getline(file, line);) {
      if (std::regex_match(line, match, entry)) names.insert(match.str(1));
    }
  }
  for (const Case& each : all_cases()) {
    names.erase(each.operation);
    const Json nodes = Json::parse(each.nodes);
    for (const Json& node : nodes.is_object() ? Json::array({nodes}) : nodes)
      names.erase(node["op"].get<std::string>());
  }
  for (const auto& [reason, listed] : exempt()) {
    for (const std::string& name : listed) EXPECT_EQ(names.erase(name), 1U) << name << " needs no reason: " << reason;
  }
  EXPECT_EQ(names, std::set<std::string>());
}

}  // namespace
}  // namespace vktune::test
