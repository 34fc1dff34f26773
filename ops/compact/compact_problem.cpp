#include "ops/compact/compact_call.hpp"

#include <algorithm>

#include "support/number.hpp"

namespace vktune {
namespace {

/// The usual sets of operands. The dtype is the mask's for `nonzero` and `runs`, and the others have a boolean mask.
enum class CompactKind : std::uint8_t { nonzero, select, runs, expand };
constexpr auto kCompactKindNames = std::to_array<std::string_view>({"nonzero", "select", "runs", "expand"});

class CompactProblem final : public Problem {
 public:
  CompactProblem(CompactKind kind, std::int64_t count, DType dtype) : kind_(kind), count_(count), dtype_(dtype) {}

  std::string_view family() const override { return "compact"; }
  DType dtype() const override { return dtype_; }
  std::vector<Field> fields() const override { return {choice_field("kind", kind_, kCompactKindNames), {"n", count_}}; }
  double flops() const override { return 4 * static_cast<double>(count_); }

  std::optional<double> distance(const Problem& other) const override {
    const auto* theirs = dynamic_cast<const CompactProblem*>(&other);
    if (theirs == nullptr || theirs->kind_ != kind_ || !is_as_wide_as(other)) return std::nullopt;
    return doublings(count_, theirs->count_) + dtype_distance(other);
  }

  Call dense_call() const override { return dense_call_into(dtype_); }
  Call reference_call() const override { return dense_call_into(expected_dtype(dtype_)); }

  double host_result(std::size_t operand, std::uint64_t element, const InputReader& input) const override {
    std::uint64_t rank = 0;
    if (operand == CompactLayout::kRanks || operand == CompactLayout::kSpread) {
      for (std::uint64_t at = 0; at <= element; ++at) rank += static_cast<std::uint64_t>(is_marked(at, input));
      if (operand == CompactLayout::kRanks) return static_cast<double>(rank) - 1;
      const bool takes = is_marked(element, input) && std::cmp_less_equal(rank, room());
      return takes ? input(CompactLayout::kPicked, rank - 1) : input(CompactLayout::kWhole, element);
    }
    for (std::uint64_t at = 0; std::cmp_less(at, count_); ++at) {
      if (!is_marked(at, input) || rank++ < element) continue;
      return operand == CompactLayout::kPicked ? input(CompactLayout::kWhole, at) : static_cast<double>(at);
    }
    return operand == CompactLayout::kPicked ? 0 : -1;
  }
  double host_flops(std::size_t /*operand*/) const override { return 4 * static_cast<double>(count_); }

  ProblemPtr miniature() const override {
    constexpr std::int64_t kMostElements = 10000;
    return count_ > kMostElements ? std::make_shared<CompactProblem>(kind_, kMostElements, dtype_) : nullptr;
  }

  Tolerance tolerance(std::size_t /*operand*/, DType /*stored*/) const override { return {}; }

 private:
  /// Half the mask is zero. So a list is left with room to fill, but one of runs has too little.
  std::int64_t room() const { return (count_ * 9 / 16) + 1; }

  bool is_marked(std::uint64_t at, const InputReader& input) const {
    if (kind_ != CompactKind::runs) return input(CompactLayout::kMask, at) != 0;
    return at == 0 || input(CompactLayout::kMask, at) != input(CompactLayout::kMask, at - 1);
  }

  Call dense_call_into(DType output) const {
    const bool is_own_mask = kind_ == CompactKind::nonzero || kind_ == CompactKind::runs;
    CompactLayout layout{.marks = kind_ == CompactKind::runs ? Marks::run_starts : Marks::nonzero};
    auto& views = layout.views;
    views[CompactLayout::kMask] = View::dense(is_own_mask ? dtype_ : DType::boolean, {count_});
    if (is_own_mask) views[CompactLayout::kCoordinates] = View::dense(DType::i64, {room(), 1});
    if (kind_ != CompactKind::nonzero) {
      views[CompactLayout::kWhole] = View::dense(dtype_, {count_});
      views[CompactLayout::kPicked] = View::dense(kind_ == CompactKind::expand ? dtype_ : output, {room()});
    }
    if (kind_ == CompactKind::runs) views[CompactLayout::kRanks] = View::dense(DType::i64, {count_});
    if (kind_ == CompactKind::expand) views[CompactLayout::kSpread] = View::dense(output, {count_});
    Call call = compact_call(layout, shared_from_this());
    for (Operand& operand : call.operands) operand.distribution = {.centre = 64, .radius = 32};
    call.operands[CompactLayout::kMask].distribution.share = 0.5;
    return call;
  }

  CompactKind kind_;
  std::int64_t count_;
  DType dtype_;
};

ProblemPtr parse_compact(const FieldReader& fields, DType dtype) {
  const std::size_t kind = fields.choice("kind", {kCompactKindNames.begin(), kCompactKindNames.end()}, "nonzero");
  return std::make_shared<CompactProblem>(static_cast<CompactKind>(kind), count_elements({fields.integer("n", 1)}),
                                          dtype);
}

}  // namespace

ProblemPtr compact_problem(const CompactLayout& layout) {
  const View& mask = *layout.views[CompactLayout::kMask];
  const auto& whole = layout.views[CompactLayout::kWhole];
  const std::int64_t count = std::max<std::int64_t>(mask.elements(), 1);
  if (layout.marks == Marks::run_starts) return std::make_shared<CompactProblem>(CompactKind::runs, count, mask.dtype);
  if (!whole) return std::make_shared<CompactProblem>(CompactKind::nonzero, count, mask.dtype);
  const CompactKind kind = layout.views[CompactLayout::kSpread] ? CompactKind::expand : CompactKind::select;
  return std::make_shared<CompactProblem>(kind, count, whole->dtype);
}

Family compact_family() {
  return {.name = "compact", .keys = {"kind", "n"}, .parse = parse_compact};
}

}  // namespace vktune
