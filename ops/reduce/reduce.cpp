#include "ops/reduce/reduce.hpp"

#include <algorithm>
#include <cmath>

#include "ops/reduce/reduce_call.hpp"
#include "support/text.hpp"

namespace vktune {
namespace {

/// Verification could not bound the error of a product or a variance of an unknown formula.
bool takes_producer(std::string_view kind) {
  constexpr auto kBounded =
      std::to_array<std::string_view>({"sum", "mean", "min", "max", "argmin", "argmax", "logsumexp", "norm2", "softmax",
                                       "log_softmax", "layer_norm", "rms_norm", "group_norm", "batch_norm"});
  return std::ranges::count(kBounded, kind) > 0;
}

bool has_p(const Reduction& reduction) {
  return is_word(reduction.kind, "norm");
}

/// The norms that need no pow are kinds of their own.
std::string_view kind_of(const Reduction& reduction) {
  if (!has_p(reduction)) return reduction.kind;
  if (std::isinf(reduction.p)) return reduction.p > 0 ? "norm_inf" : "norm_minus_inf";
  if (reduction.p == 0) return "norm0";
  if (reduction.p == 1) return "norm1";
  return reduction.p == 2 ? "norm2" : "norm";
}

/// The passes take a reduction's node to have its kind's own name, ascending axes and row-major results.
void finish_node(const Described<Reduction>& described, std::string& step) {
  Reduction& reduction = graph::fillable(&described.op());
  const Kind& kind = find_kind(kind_of(reduction), /*is_backward=*/false, std::array{Form::reduce});
  const Sizes& shape = reduction.input.shape;
  if (reduction.axes.empty()) fail<InputError>("'axes' is missing or empty");
  const AxisSet axes = axis_set(std::exchange(reduction.axes, {}), shape.size());
  std::int64_t rows = 1;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (axes[axis]) reduction.axes.push_back(static_cast<std::int64_t>(axis));
    rows *= axes[axis] ? 1 : shape[axis];
  }
  if (kind.second.empty() && reduction.second) fail<InputError>("{} has no second", kind.name);
  const Description description(described);
  for (const TensorSlot& slot : description.slots()) {
    if (!slot.is_written() || slot.tensor == nullptr) continue;
    graph::require_row_major(View::of(*slot.tensor), slot.name);
    if (count_elements(slot.tensor->shape) != rows)
      fail<InputError>("'{}' needs {} elements, but its shape is {}", slot.name, rows, describe(slot.tensor->shape));
  }
  step = reduction.kind = kind.name;
}

template <typename Fields>
graph::NodeKind named_by_kind(const char* suffix) {
  return node_of<Fields>(Described<Fields>::kName, [suffix](const Described<Fields>& described, std::string& step) {
    std::string& kind = graph::fillable(&described.op().kind);
    kind = lowercase(trim(kind));
    step = kind + suffix;
  });
}

}  // namespace

void Described<Reduction>::describe(Description& description) const {
  description.argument("kind", op().kind);
  description.argument("p", op().p);
  description.argument("correction", op().correction);
  description.depends_on(kind_of(op()));
  description.option("axes", op().axes);
  description.reads({.name = "input", .operand = "x", .fuses = takes_producer(op().kind)}, op().input);
  description.writes({"output", "first"}, op().output);
  description.writes({"second"}, op().second);
}

Call Described<Reduction>::call(Placement& placement) const {
  return rows_call({.kind = kind_of(op()), .axes = op().axes}, placement);
}

void Described<Reduction>::set_scalars(Scalars& scalars) const {
  scalars.add("argument", has_p(op()) ? op().p : op().correction);
  scalars.add("momentum", 0.0);
}

/// Its kernels read an element of x or dy before they write that of y.
template <typename Fields>
class RowOperation : public OperationOn<Fields> {  // NOLINT(misc-use-internal-linkage): a base of Described
 public:
  using OperationOn<Fields>::OperationOn;

  bool may_overlap(const TensorSlot& written, const TensorSlot& read) const override {
    const std::string_view operand = read.operand;
    return written.operand == std::string_view("y") && (operand == "x" || operand == "dy") &&
           is_same_view(*written.tensor, *read.tensor);
  }
};

template <>
struct Described<Scan> final : RowOperation<Scan> {
  static constexpr const char* kName = "scan";
  using RowOperation::RowOperation;

  void describe(Description& description) const override {
    description.option("kind", op().kind);
    description.option("axis", op().axis);
    description.reads({"input", "x"}, op().input);
    description.writes({"output", "y"}, op().output);
    description.writes({"indices", "second"}, op().indices);
  }

  Call call(Placement& placement) const override {
    return rows_call({.form = Form::scan, .kind = op().kind, .axes = {op().axis}}, placement);
  }
};

template <>
struct Described<Normalization> final : RowOperation<Normalization> {
  static constexpr const char* kName = "normalize";
  using RowOperation::RowOperation;

  void describe(Description& description) const override {
    description.option("kind", op().kind);
    description.option("axes", op().axes);
    description.option("groups", op().groups);
    description.argument("epsilon", op().epsilon);
    description.argument("momentum", op().momentum);
    description.reads({.name = "input", .operand = "x", .fuses = takes_producer(op().kind)}, op().input);
    description.reads({"weight"}, op().weight);
    description.reads({"bias"}, op().bias);
    description.writes({"output", "y"}, op().output);
    description.writes({"mean", "first"}, op().mean);
    description.writes({"rstd", "second"}, op().rstd);
    description.updates({.name = "running_mean", .key = "new_running_mean"}, op().running_mean);
    description.updates({.name = "running_var", .key = "new_running_var"}, op().running_var);
  }

  Call call(Placement& placement) const override {
    return rows_call({.form = Form::normalize, .kind = op().kind, .axes = op().axes, .groups = op().groups}, placement);
  }

  void set_scalars(Scalars& scalars) const override {
    scalars.add("argument", op().epsilon);
    scalars.add("momentum", op().momentum);
  }
};

template <>
struct Described<NormalizationBackward> final : RowOperation<NormalizationBackward> {
  static constexpr const char* kName = "normalize_backward";
  using RowOperation::RowOperation;

  void describe(Description& description) const override {
    description.option("kind", op().kind);
    description.option("axes", op().axes);
    description.option("groups", op().groups);
    description.option("fixed_statistics", op().fixed_statistics);
    description.reads({"input", "x"}, op().input);
    description.reads({"grad_output", "dy"}, op().grad_output);
    description.reads({"weight"}, op().weight);
    description.reads({"mean"}, op().mean);
    description.reads({"rstd"}, op().rstd);
    description.writes({"grad_input", "y"}, op().grad_input);
    description.writes({"grad_weight", "first"}, op().grad_weight);
    description.writes({"grad_bias", "second"}, op().grad_bias);
  }

  Call call(Placement& placement) const override {
    if (op().fixed_statistics && !is_word(op().kind, "batch_norm"))
      fail<InputError>("only batch_norm has fixed_statistics");
    return rows_call({.form = Form::normalize,
                      .is_backward = true,
                      .kind = op().fixed_statistics ? "fixed_batch_norm" : std::string_view(op().kind),
                      .axes = op().axes,
                      .groups = op().groups},
                     placement);
  }

  /// A later pass reads the inputs again for the gradients of weight and bias.
  bool may_overlap(const TensorSlot& written, const TensorSlot& read) const override {
    return !op().grad_weight && !op().grad_bias && RowOperation::may_overlap(written, read);
  }
};

template struct detail::Entry<Reduction>;
template struct detail::Entry<Scan>;
template struct detail::Entry<Normalization>;
template struct detail::Entry<NormalizationBackward>;

void register_reduce(Registry& registry) {
  registry.families.push_back(reduce_family());
  registry.nodes.insert(registry.nodes.end(),
                        {node_of<Reduction>("reduce", finish_node), node_of<Scan>(), named_by_kind<Normalization>(""),
                         named_by_kind<NormalizationBackward>(" backward")});
}

}  // namespace vktune
