// Reads the primitives that are one call of the runtime, which checks their shapes. Their keys are its fields.

#include <fmt/ranges.h>

#include <algorithm>
#include <limits>
#include <nlohmann/json.hpp>

#include "graph/node_reader.hpp"
#include "graph/routines.hpp"
#include "ops/attention/attention.hpp"
#include "ops/conv/conv_shape.hpp"
#include "ops/conv/convolution.hpp"
#include "ops/fill/fill.hpp"
#include "ops/index/lookup.hpp"
#include "ops/pointwise/pointwise.hpp"
#include "ops/product/product.hpp"
#include "ops/reduce/reduce.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace vktune::graph {
namespace {

constexpr std::int64_t kAnyAxis = -static_cast<std::int64_t>(kMaxRank);

RoutinePtr shared(Routine routine) {
  return std::make_shared<Routine>(std::move(routine));
}

std::optional<Sizes> unless_as(const View& view, const Sizes& strides) {
  return view.has_layout_of({.shape = view.shape, .strides = strides}) ? std::nullopt : std::optional(strides);
}

/// The first `whole` inputs must lie as the output does, and the others be row-major.
auto relayout_for_rows(const View& output, std::size_t whole) {
  return [output, whole](std::size_t input, const View& view) {
    return unless_as(view, input < whole && view.shape == output.shape ? output.strides : dense_strides(view.shape));
  };
}

RoutinePtr read_normalization(NodeReader& reader) {
  const Normalization options{.kind = lowercase(trim(reader.text("kind"))),
                              .axes = reader.optional_integers("axes", kAnyAxis),
                              .groups = reader.integer("groups", 1, 1),
                              .epsilon = reader.number("epsilon", 1e-5),
                              .momentum = reader.number("momentum", 0.1)};
  reader.input("input");
  for (const char* key : {"weight", "bias", "running_mean", "running_var"}) reader.optional_input(key);
  const View& output = reader.output("output");
  for (const char* key : {"mean", "rstd", "new_running_mean", "new_running_var"}) reader.optional_output(key);
  const auto add = [options](Submission& submission, Tensors tensors, Draws /*draws*/) {
    Normalization operation = options;
    operation.input = tensor_at(tensors, 0);
    operation.output = tensor_at(tensors, 5);
    std::tie(operation.weight, operation.bias, operation.mean, operation.rstd, operation.running_mean,
             operation.running_var) = std::tie(tensors[1], tensors[2], tensors[6], tensors[7], tensors[8], tensors[9]);
    add_launches(submission, request_of(operation));
  };
  return shared({.name = options.kind,
                 .add = add,
                 .relayout = relayout_for_rows(output, 1),
                 .updates = {{3, 3}, {4, 4}},
                 .host = reduce_host(request_of(options), {0, kNone, 1, 2, kNone, kNone, 5, 6, 7, 8, 9})});
}

RoutinePtr read_normalization_backward(NodeReader& reader) {
  const NormalizationBackward options{.kind = lowercase(trim(reader.text("kind"))),
                                      .axes = reader.optional_integers("axes", kAnyAxis),
                                      .groups = reader.integer("groups", 1, 1),
                                      .fixed_statistics = reader.flag("fixed_statistics", false)};
  for (const char* key : {"input", "grad_output"}) reader.input(key);
  for (const char* key : {"weight", "mean", "rstd"}) reader.optional_input(key);
  const View& output = reader.output("grad_input");
  for (const char* key : {"grad_weight", "grad_bias"}) reader.optional_output(key);
  const auto add = [options](Submission& submission, Tensors tensors, Draws /*draws*/) {
    NormalizationBackward operation = options;
    operation.input = tensor_at(tensors, 0);
    operation.grad_output = tensor_at(tensors, 1);
    operation.grad_input = tensor_at(tensors, 5);
    std::tie(operation.weight, operation.mean, operation.rstd, operation.grad_weight, operation.grad_bias) =
        std::tie(tensors[2], tensors[3], tensors[4], tensors[6], tensors[7]);
    add_launches(submission, request_of(operation));
  };
  return shared({.name = options.kind + " backward", .add = add, .relayout = relayout_for_rows(output, 2)});
}

RoutinePtr read_scan(NodeReader& reader) {
  const Scan options{.kind = reader.text("kind"), .axis = reader.integer("axis", kAnyAxis, -1)};
  reader.input("input");
  const View& output = reader.output("output");
  reader.optional_output("indices");
  const auto add = [options](Submission& submission, Tensors tensors, Draws /*draws*/) {
    const Scan operation{.kind = options.kind,
                         .input = tensor_at(tensors, 0),
                         .axis = options.axis,
                         .output = tensor_at(tensors, 1),
                         .indices = tensors[2]};
    add_launches(submission, request_of(operation));
  };
  return shared({.name = "scan", .add = add, .relayout = relayout_for_rows(output, 1)});
}

/// The tensors are two that it reads, a bias, and the one that it writes.
template <typename Use>
auto with_convolution(ConvPass pass, const ConvolutionGeometry& geometry, Tensors tensors, const Use& use) {
  if (pass == ConvPass::forward) {
    return use(Convolution{.input = tensor_at(tensors, 0),
                           .weight = tensor_at(tensors, 1),
                           .bias = tensors[2],
                           .output = tensor_at(tensors, 3),
                           .geometry = geometry});
  }
  ConvolutionBackward operation{.grad_output = tensor_at(tensors, 0), .geometry = geometry};
  (pass == ConvPass::backward_data ? operation.weight : operation.input) = tensors[1];
  (pass == ConvPass::backward_data ? operation.grad_input : operation.grad_weight) = tensors[3];
  return use(operation);
}

RoutinePtr read_convolution(NodeReader& reader, ConvPass pass, const std::array<const char*, 3>& keys) {
  const ConvolutionGeometry geometry{.stride = reader.optional_integers("stride", 1),
                                     .padding = reader.optional_integers("padding", 0),
                                     .dilation = reader.optional_integers("dilation", 1),
                                     .groups = reader.integer("groups", 1, 1),
                                     .transposed = reader.flag("transposed", false)};
  const View& first = reader.input(keys[0]);
  const View& second = reader.input(keys[1]);
  reader.optional_input("bias");
  const View& output = reader.output(keys[2]);
  if (std::ranges::min({first.shape.size(), second.shape.size(), output.shape.size()}) < 3)
    fail<InputError>("its tensors need two dimensions, and then the spatial ones");
  // The runtime tells the format by the images, and takes channels-first where they do not tell.
  const auto tells = [](const View& view) { return !image_view(view.dtype, view.shape, true).is_row_major(); };
  const bool is_last = reader.flag("channels_last", false) &&
                       (tells(first) || tells(pass == ConvPass::backward_weight ? second : output));
  Routine routine{.name = "convolution", .add = [=](Submission& submission, Tensors tensors, Draws /*draws*/) {
                    with_convolution(pass, geometry, tensors,
                                     [&](const auto& each) { add_launches(submission, each); });
                  }};
  routine.relayout = [is_last](std::size_t input, const View& view) {
    return unless_as(view, image_view(view.dtype, view.shape, is_last && input < 2).strides);
  };
  if (pass == ConvPass::backward_weight || !output.has_layout_of(image_view(output.dtype, output.shape, is_last)))
    return shared(routine);
  const auto describe = [=](Tensors tensors) {
    return with_convolution(pass, geometry, tensors, [](const auto& each) { return call_of(each); });
  };
  routine.host = {.describe = describe,
                  .operands = {0, 1, 3, 2},
                  .own = 3,
                  .scalars = {1.0, 0.0},
                  .signature = fmt::format("conv {} {} {} {} {} {}", static_cast<int>(pass), geometry.stride,
                                           geometry.padding, geometry.dilation, geometry.groups, geometry.transposed)};
  return shared(routine);
}

Operation convolution(const char* name, ConvPass pass, std::array<const char*, 3> tensors) {
  std::vector<std::string> keys(tensors.begin(), tensors.end());
  keys.insert(keys.end(), {"stride", "padding", "dilation", "groups", "transposed", "channels_last"});
  if (pass == ConvPass::forward) keys.emplace_back("bias");
  return {name, keys, [=](NodeReader& reader) { return read_convolution(reader, pass, tensors); }};
}

RoutinePtr read_attention(NodeReader& reader, bool is_backward) {
  Attention options{.causal = reader.flag("causal", false), .dropout = {.probability = reader.number("dropout", 0)}};
  if (reader.find("scale") != nullptr) options.scale = reader.number("scale");
  const std::size_t draw = options.dropout.probability > 0 ? reader.draw() : kNone;
  for (const char* key : {"query", "key", "value"}) reader.input(key);
  reader.optional_input("mask");
  if (is_backward) {
    for (const char* key : {"output", "logsumexp", "grad_output"}) reader.input(key);
    for (const char* key : {"grad_query", "grad_key", "grad_value"}) reader.output(key);
  } else {
    reader.output("output");
    reader.optional_output("logsumexp");
  }
  const auto add = [=](Submission& submission, Tensors tensors, Draws draws) {
    Attention forward = options;
    std::tie(forward.query, forward.key, forward.value, forward.mask, forward.output, forward.logsumexp) =
        std::tie(tensor_at(tensors, 0), tensor_at(tensors, 1), tensor_at(tensors, 2), tensors[3], tensor_at(tensors, 4),
                 tensors[5]);
    if (draw != kNone)
      std::tie(forward.dropout.seed, forward.dropout.offset) = std::tie(draws[draw].seed, draws[draw].offset);
    if (!is_backward) {
      add_launches(submission, forward);
      return;
    }
    add_launches(submission, AttentionBackward{.forward = forward,
                                               .grad_output = tensor_at(tensors, 6),
                                               .grad_query = tensor_at(tensors, 7),
                                               .grad_key = tensor_at(tensors, 8),
                                               .grad_value = tensor_at(tensors, 9)});
  };
  const auto relayout = [](std::size_t input, const View& view) {
    const bool fits = input == 3 || view.shape.empty() || view.strides.back() == 1;
    return fits ? std::nullopt : std::optional(dense_strides(view.shape));
  };
  return shared({.name = is_backward ? "attention backward" : "attention",
                 .add = add,
                 .relayout = relayout,
                 .is_random = draw != kNone,
                 .writes_rows_anywhere = true});
}

/// Those that are positions get their tensors in each run.
std::vector<Coordinate> read_coordinates(NodeReader& reader) {
  std::vector<Coordinate> coordinates;
  for (const Json& item : reader.list("coordinates")) {
    const FieldReader fields(item);
    const bool is_axis = fields.find("axis") != nullptr;
    fields.allow_only({is_axis ? "axis" : "positions"});
    if (!is_axis) reader.input_from(fields, "positions");
    coordinates.push_back(is_axis ? Coordinate(fields.integer("axis", 0)) : Tensor());
  }
  return coordinates;
}

/// The tensors are the table, the values of a scatter, the positions, and the output.
RoutinePtr read_lookup(NodeReader& reader, bool scatters) {
  const char* const name = scatters ? "scatter" : "gather";
  Lookup options{.wraps = reader.flag("wraps", false),
                 .label = printable(reader.text("label", name)),
                 .skips = reader.flag("skips", false)};
  const std::size_t combine = reader.choice("combine", {"add", "multiply", "minimum", "maximum", "replace"}, "replace");
  const View* table = scatters ? reader.optional_input("table") : &reader.input("table");
  if (scatters) reader.input("values");
  options.coordinates = read_coordinates(reader);
  reader.output("output");
  const LookupKind writing =
      combine > static_cast<std::size_t>(Combine::maximum) ? LookupKind::scatter : LookupKind::combine;
  const auto add = [=](Submission& submission, Tensors tensors, Draws /*draws*/) {
    Lookup operation = options;
    operation.table = tensor_at(tensors, scatters ? tensors.size() - 1 : 0);
    operation.values = tensor_at(tensors, scatters ? 1 : tensors.size() - 1);
    std::size_t next = scatters ? 2 : 1;
    for (Coordinate& coordinate : operation.coordinates) {
      if (std::holds_alternative<Tensor>(coordinate)) coordinate = tensor_at(tensors, next++);
    }
    add_launches(submission,
                 LookupRequest{&operation, scatters ? writing : LookupKind::gather, static_cast<Combine>(combine)});
  };
  Routine routine{.name = name, .add = add};
  if (scatters && table != nullptr) routine.updates = {{0, 0}};
  return shared(routine);
}

RoutinePtr read_product(NodeReader& reader) {
  reader.input("a");
  reader.input("b");
  reader.output("output");
  const auto add = [](Submission& submission, Tensors tensors, Draws /*draws*/) {
    add_launches(
        submission,
        Product{.left = tensor_at(tensors, 0), .right = tensor_at(tensors, 1), .output = tensor_at(tensors, 2)});
  };
  return shared({.name = "product", .add = add});
}

RoutinePtr read_bitcast(NodeReader& reader) {
  const View& input = reader.input("input");
  const View& output = reader.output("output");
  require_row_major(output, "output");
  const std::uint64_t bytes = output.operand({}, true).bytes;
  if (View::dense(input.dtype, input.shape).operand({}, false).bytes != bytes || output.dtype == DType::boolean)
    fail<InputError>("the output must have as many bytes as the input, and must not be boolean");
  // As integers, whose copy keeps every bit.
  const std::size_t narrowest = std::min(size_of(input.dtype), size_of(output.dtype));
  const DType word = std::array{DType::u8, DType::i16, DType::i32}.at(std::min<std::size_t>(narrowest / 2, 2));
  const auto as_words = [=](const Tensor& tensor) {
    return Tensor{.data = tensor.data,
                  .dtype = word,
                  .shape = {static_cast<std::int64_t>(bytes / size_of(word))},
                  .offset = tensor.offset * static_cast<std::int64_t>(size_of(tensor.dtype) / size_of(word))};
  };
  const auto add = [=](Submission& submission, Tensors tensors, Draws /*draws*/) {
    add_copy(submission, as_words(tensor_at(tensors, 1)), as_words(tensor_at(tensors, 0)));
  };
  return shared({.name = "bitcast", .add = add, .relayout = relayout_for_rows(output, 0)});
}

Scalar optional_scalar(const NodeReader& reader, const std::string& key, std::int64_t fallback) {
  const Json* item = reader.find(key);
  return item == nullptr ? fallback : read_scalar(*item, quote(key));
}

RoutinePtr read_sequence(NodeReader& reader) {
  reader.output("output");
  const auto add = [start = optional_scalar(reader, "start", 0), step = optional_scalar(reader, "step", 1)](
                       Submission& submission, Tensors tensors, Draws /*draws*/) {
    add_launches(submission, Sequence{.output = tensor_at(tensors, 0), .start = start, .step = step});
  };
  return shared({.name = "sequence", .add = add});
}

RoutinePtr read_random(NodeReader& reader) {
  reader.output("output");
  const RandomFill options{.law = static_cast<Law>(reader.choice("law", {"uniform", "normal", "integers"}, "uniform")),
                           .first = optional_scalar(reader, "first", 0),
                           .second = optional_scalar(reader, "second", 1)};
  const auto add = [options, draw = reader.draw()](Submission& submission, Tensors tensors, Draws draws) {
    RandomFill operation = options;
    operation.draw = draws[draw];
    operation.output = tensor_at(tensors, 0);
    add_launches(submission, operation);
  };
  return shared({.name = "random", .add = add, .is_random = true});
}

}  // namespace

std::vector<Operation> called_operations() {
  return {
      {"normalize",
       {"kind", "axes", "groups", "epsilon", "momentum", "input", "weight", "bias", "running_mean", "running_var",
        "output", "mean", "rstd", "new_running_mean", "new_running_var"},
       read_normalization},
      {"normalize_backward",
       {"kind", "axes", "groups", "fixed_statistics", "input", "grad_output", "weight", "mean", "rstd", "grad_input",
        "grad_weight", "grad_bias"},
       read_normalization_backward},
      {"scan", {"kind", "axis", "input", "output", "indices"}, read_scan},
      convolution("convolution", ConvPass::forward, {"input", "weight", "output"}),
      convolution("convolution_backward_input", ConvPass::backward_data, {"grad_output", "weight", "grad_input"}),
      convolution("convolution_backward_weight", ConvPass::backward_weight, {"grad_output", "input", "grad_weight"}),
      {"attention",
       {"query", "key", "value", "mask", "causal", "scale", "dropout", "draw", "output", "logsumexp"},
       [](NodeReader& reader) { return read_attention(reader, /*is_backward=*/false); }},
      {"attention_backward",
       {"query", "key", "value", "mask", "causal", "scale", "dropout", "draw", "output", "logsumexp", "grad_output",
        "grad_query", "grad_key", "grad_value"},
       [](NodeReader& reader) { return read_attention(reader, /*is_backward=*/true); }},
      {"gather",
       {"table", "coordinates", "wraps", "label", "output"},
       [](NodeReader& reader) { return read_lookup(reader, /*scatters=*/false); }},
      {"scatter",
       {"table", "values", "coordinates", "combine", "wraps", "label", "skips", "output"},
       [](NodeReader& reader) { return read_lookup(reader, /*scatters=*/true); }},
      {"product", {"a", "b", "output"}, read_product},
      {"bitcast", {"input", "output"}, read_bitcast},
      {"sequence", {"start", "step", "output"}, read_sequence},
      {"random", {"law", "first", "second", "draw", "output"}, read_random}};
}

}  // namespace vktune::graph
