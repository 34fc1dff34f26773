// The operations on masks: their fields and their checks.

#include <limits>

#include "generator/shader_types.hpp"
#include "generator/strides.hpp"
#include "ops/compact/compact_call.hpp"
#include "ops/registry.hpp"

namespace vktune {
namespace {

constexpr auto kMarksNames = std::to_array<std::string_view>({"nonzero", "run_starts"});

void require_positions(const Placed& tensor, std::int64_t count) {
  const DType dtype = tensor.view.dtype;
  if (dtype == DType::i64 || (dtype == DType::i32 && count <= std::numeric_limits<std::int32_t>::max())) return;
  fail<InputError>("{} is {}, but must be i64, or i32 if that can hold {}", tensor.slot.label(), to_string(dtype),
                   count);
}

/// Checks the tensors that the operation has, and asks for the layouts that the kernels need.
Call place_masked(Placement& placement, CompactLayout layout) {
  const View& mask = placement.at("mask").require_row_major();
  if (Placed* const tally = placement.find("given_tally")) {
    tally->expect({kTallySize}, DType::i64);
    tally->require_row_major();
  }
  if (const Placed* const whole = placement.find("whole")) {
    whole->expect(mask.shape, whole->view.dtype);
    Placed& picked = placement.at("picked");
    picked.expect({picked.view.elements()}, whole->view.dtype);
    picked.require_row_major();
    if (const Placed* const spread = placement.find("spread")) spread->expect(mask.shape, whole->view.dtype);
  }
  if (const Placed* const coordinates = placement.find("coordinates")) {
    const Sizes& shape = coordinates->view.shape;
    coordinates->expect({shape.empty() ? 1 : shape[0], std::ssize(mask.shape)}, coordinates->view.dtype);
    require_positions(*coordinates, mask.elements());
  }
  if (Placed* const ranks = placement.find("ranks")) {
    ranks->expect(mask.shape, ranks->view.dtype);
    require_positions(*ranks, mask.elements());
    ranks->require_row_major();
  }
  for (std::size_t i = 0; i < CompactLayout::kSlots; ++i) {
    if (const Placed* const tensor = placement.find(CompactLayout::kNames.at(i))) layout.views.at(i) = tensor->view;
  }
  return compact_call(layout, compact_problem(layout));
}

}  // namespace

template <>
struct Described<MaskTally> final : OperationOn<MaskTally> {
  static constexpr const char* kName = "tally";
  using OperationOn::OperationOn;

  void describe(Description& description) const override {
    description.option("marks", op().marks, kMarksNames);
    description.reads({"mask"}, op().mask);
    description.writes({"output", "tally"}, op().output);
  }

  Call call(Placement& placement) const override {
    const View& mask = placement.at("mask").require_row_major();
    placement.at("tally").expect({kTallySize}, DType::i64);
    placement.at("tally").require_row_major();
    Call call = placement.untuned_call("compact/tally");
    declare_marks(call, mask, op().marks);
    call.variables.insert(call.variables.end(), {{"HAS_GIVEN_TALLY", 0}, {"WIDE", needs_wide_offsets(call)}});
    declare_types(call, DType::i32);
    return call;
  }
};

template <>
struct Described<Compaction> final : OperationOn<Compaction> {
  static constexpr const char* kName = "compact";
  using OperationOn::OperationOn;

  void describe(Description& description) const override {
    description.option("marks", op().marks, kMarksNames);
    description.argument("filler", op().filler);
    description.reads({"mask"}, op().mask);
    description.reads({"tally", "given_tally"}, op().tally);
    description.reads({"input", "whole"}, op().input);
    description.writes({"output", "picked"}, op().output);
    description.writes({"coordinates"}, op().coordinates);
    description.writes({"ranks"}, op().ranks);
  }

  Call call(Placement& placement) const override {
    if (op().input.has_value() != op().output.has_value()) fail<InputError>("input and output must be given together");
    if (!op().output && !op().coordinates && !op().ranks) fail<InputError>("it needs an output, coordinates or ranks");
    return place_masked(placement, {.marks = op().marks});
  }

  void set_scalars(Scalars& scalars) const override { scalars.add("filler", op().filler); }
};

template <>
struct Described<Expansion> final : OperationOn<Expansion> {
  static constexpr const char* kName = "expand_masked";
  using OperationOn::OperationOn;

  void describe(Description& description) const override {
    description.option("adds", op().adds);
    description.reads({"mask"}, op().mask);
    description.reads({"tally", "given_tally"}, op().tally);
    description.reads({"input", "whole"}, op().input);
    description.reads({"source", "picked"}, op().source);
    description.writes({"output", "spread"}, op().output);
  }

  Call call(Placement& placement) const override { return place_masked(placement, {.adds = op().adds}); }

  bool may_overlap(const TensorSlot& written, const TensorSlot& read) const override {
    return read.tensor == &op().input && is_same_view(*written.tensor, *read.tensor);
  }
};

template struct detail::Entry<MaskTally>;
template struct detail::Entry<Compaction>;
template struct detail::Entry<Expansion>;

namespace {

void test_tally(TestBench& bench) {
  constexpr std::int64_t kCount = 9203;
  const auto is_marked = [](std::int64_t i) { return TestBench::scrambled(i) > 40; };
  const MaskTally tally{
      .mask = bench.tensor(DType::f32, {kCount}, [&](std::int64_t i) { return is_marked(i) ? 3.0 : 0.0; }),
      .output = bench.tensor(DType::i64, {kTallySize})};
  run_operation(bench.dispatcher(), "tally", Described<MaskTally>(tally));
  const std::array<std::int64_t, 4> ends = {kCount, 0, 4096, 8192};
  bench.expect(tally.output, [&](std::int64_t i) {
    if (i >= std::ssize(ends)) return TestBench::scrambled(i);  // the mask has only three parts
    double marks = 0;
    for (std::int64_t at = 0; at < ends.at(static_cast<std::size_t>(i)); ++at) marks += is_marked(at) ? 1 : 0;
    return marks;
  });
}

}  // namespace

void register_compact(Registry& registry) {
  registry.families.push_back(compact_family());
  registry.nodes.insert(registry.nodes.end(), {node_of<MaskTally>(), node_of<Compaction>(), node_of<Expansion>()});
  registry.tests.push_back({"compact/tally", test_tally, {DType::i64}});
}

}  // namespace vktune
