// Many small pointwise operations in one launch.

#include <algorithm>

#include "ops/pointwise/pointwise.hpp"
#include "ops/pointwise/pointwise_call.hpp"
#include "runtime/dispatch/hazard_tracker.hpp"

namespace vktune {
namespace {

/// Items that are alike, each of dense tensors with one layout or of inputs that are one number, and that do not
/// depend on each other.
class ListLaunch final : public Operation {
 public:
  ListLaunch(std::span<const Pointwise> items, const Formula* formula) : items_(items), formula_(formula) {}

  void describe(Description& description) const override {
    description.depends_on(items_.size());
    Described<Pointwise>(items_.front()).describe(description);
    for (const Pointwise& item : items_.subspan(1)) describe_tensors(description, item);
    description.trust_overlaps();
  }

  Call call(Placement& /*placement*/) const override {
    std::vector<FormulaLayout> layouts;
    for (const Pointwise& item : items_) {
      FormulaLayout& layout = layouts.emplace_back(FormulaLayout{.scalars = item.scalars});
      std::ranges::transform(item.inputs, std::back_inserter(layout.inputs), View::of);
      std::ranges::transform(item.outputs, std::back_inserter(layout.outputs), View::of);
    }
    return pointwise_list_call(formula_ != nullptr ? *formula_ : Formula(items_.front().formula), layouts);
  }

  void set_scalars(Scalars& scalars) const override {
    const std::span<const Scalar> all = scalars.defaults;
    scalars.defaults = all.first(all.size() / items_.size());
    for (const Pointwise& item : items_) Described<Pointwise>(item).set_scalars(scalars);
  }

 private:
  std::span<const Pointwise> items_;
  const Formula* formula_;
};

bool is_like(const Pointwise& one, const Pointwise& other) {
  const auto sort = [](const Tensor& input) { return std::pair(input.dtype, input.shape.empty()); };
  return one.formula == other.formula && std::ranges::equal(one.inputs, other.inputs, {}, sort, sort) &&
         std::ranges::equal(one.outputs, other.outputs, {}, &Tensor::dtype, &Tensor::dtype) &&
         std::ranges::equal(one.scalars, other.scalars, {}, &Scalar::index, &Scalar::index);
}

/// Of overlaps with the item's earlier accesses, only an input that is written in place can stay.
bool clashes(const Access& write, std::span<const Access> earlier, const Pointwise& item, std::int64_t elements) {
  for (std::size_t i = 0; const Access& other : earlier) {
    const bool is_whole = !other.is_write && (!item.inputs[i++].shape.empty() || elements == 1);
    const bool is_in_place = is_whole && other.begin == write.begin && other.end == write.end;
    if (!is_in_place && other.begin < write.end && write.begin < other.end) return true;
  }
  return false;
}

/// Its elements, or 0 unless it is dense. A row-major tensor, as most are, needs no View.
std::int64_t dense_elements(const Tensor& tensor) {
  const std::int64_t elements = count_elements(tensor.shape);
  bool is_row_major = tensor.strides.empty() || tensor.strides.size() == tensor.shape.size();
  std::int64_t step = 1;
  for (std::size_t i = tensor.strides.size(); is_row_major && i-- > 0; step *= tensor.shape[i])
    is_row_major = tensor.shape[i] == 1 || tensor.strides[i] == step;
  return is_row_major || View::of(tensor).is_dense() ? elements : 0;
}

std::optional<Access> access_within_span(const Tensor& tensor, std::int64_t elements, bool is_write) {
  const std::uint64_t size = size_of(tensor.dtype);
  if (tensor.offset < 0 || std::cmp_greater(tensor.offset, tensor.data.size() / size)) return std::nullopt;
  const std::uint64_t begin = first_address(tensor);
  const std::uint64_t end = begin + (static_cast<std::uint64_t>(elements) * size);
  if (end > tensor.data.address() + tensor.data.size()) return std::nullopt;
  return Access{.begin = begin, .end = end, .is_write = is_write};
}

/// Finds the bytes that an item reads and writes. Returns whether it can be in a ListLaunch.
bool find_accesses(const Pointwise& item, std::vector<Access>& accesses) {
  accesses.clear();
  if (item.outputs.empty()) return false;
  const Tensor& model = item.outputs.front();
  const std::int64_t elements = dense_elements(model);
  if (elements == 0 || elements > kMostListedElements) return false;
  for (const std::vector<Tensor>* side : {&item.inputs, &item.outputs}) {
    for (const Tensor& tensor : *side) {
      const bool is_write = side == &item.outputs;
      const bool is_spelt_alike = tensor.shape == model.shape && tensor.strides == model.strides;
      const bool is_single = !is_write && tensor.shape.empty();
      if (!is_spelt_alike && !is_single && !View::of(tensor).has_layout_of(View::of(model))) return false;
      const std::optional<Access> access = access_within_span(tensor, is_single ? 1 : elements, is_write);
      if (!access || (is_write && clashes(*access, accesses, item, elements))) return false;
      accesses.push_back(*access);
    }
  }
  return true;
}

/// Appends those of an item, but for the reads of what it writes in place.
void append_distinct(std::vector<Access>& all, std::span<const Access> accesses, std::size_t outputs) {
  for (const Access& access : accesses) {
    const auto writes = accesses.last(outputs);
    if (access.is_write || std::ranges::find(writes, access.begin, &Access::begin) == writes.end())
      all.push_back(access);
  }
}

/// Whether a write overlaps any other access. It sorts them.
bool has_hazard(std::span<Access> accesses) {
  std::ranges::sort(accesses, {}, &Access::begin);
  std::uint64_t end = 0;
  std::uint64_t written_end = 0;
  for (const Access& access : accesses) {
    if (access.begin < (access.is_write ? end : written_end)) return true;
    end = std::max(end, access.end);
    if (access.is_write) written_end = access.end;
  }
  return false;
}

}  // namespace

void add_list(Submission& submission, std::span<const Pointwise> items, const Formula* formula) {
  std::size_t first = 0;  // of those that are gathered for the next launch
  const auto launch_up_to = [&](std::size_t end) {
    with_lazy_context([&] { return fmt::format("item {}", first); },
                      [&] {
                        if (end == first + 1) Described<Pointwise>(items[first], formula).add_to(submission);
                        if (end > first + 1) ListLaunch(items.subspan(first, end - first), formula).add_to(submission);
                      });
    first = end;
  };
  std::vector<Access> gathered;
  // Items seldom depend on each other, and one sort shows that sooner than tracking them does.
  const auto launch_gathered = [&](std::size_t end) {
    if (has_hazard(gathered)) {
      HazardTracker hazards;
      for (std::size_t i = first; i < end; ++i) {
        find_accesses(items[i], gathered);
        if (hazards.add(gathered)) launch_up_to(i);
      }
    }
    launch_up_to(end);
    gathered.clear();
  };
  std::vector<Access> accesses;
  for (std::size_t i = 0; i < items.size(); ++i) {
    bool is_listed = false;
    try {
      is_listed = find_accesses(items[i], accesses);
    } catch (const InputError&) {
      is_listed = false;  // alone, it is refused with the name of the tensor
    }
    if (!is_listed || i == first + kListCapacity || !is_like(items[first], items[i])) launch_gathered(i);
    if (is_listed) {
      append_distinct(gathered, accesses, items[i].outputs.size());
    } else {
      launch_up_to(i + 1);
    }
  }
  launch_gathered(items.size());
}

template <>
struct Described<std::span<const Pointwise>> final : OperationOn<std::span<const Pointwise>> {
  static constexpr const char* kName = "pointwise_list";
  using OperationOn::OperationOn;

  void describe(Description& /*description*/) const override {}
  void add_to(Submission& submission) const override { add_list(submission, op(), nullptr); }
};

template struct detail::Entry<std::span<const Pointwise>>;

void Device::pointwise_list(std::span<const Pointwise> operations) const {
  run(operations);
}

}  // namespace vktune
