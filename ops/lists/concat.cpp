// Many pieces, copied to or from their windows in one whole tensor.

#include <algorithm>

#include "generator/shader_types.hpp"
#include "generator/strides.hpp"
#include "ops/lists/lists.hpp"
#include "support/arithmetic.hpp"

namespace vktune {
namespace {

/// How a piece and its window are walked, in units of as many bytes as their alignment allows.
struct PieceWalk {
  std::int64_t unit = 0;
  std::int64_t place = 0;
  Axes axes;  // with the strides of the whole, then of the piece
};

PieceWalk walk_of(const View& whole, const View& piece, std::int64_t place) {
  const auto size = static_cast<std::int64_t>(size_of(piece.dtype));
  Axes axes;
  for (std::size_t i = piece.shape.size(); i-- > 0;)
    axes.push_back({.size = piece.shape[i], .strides = {whole.strides[i], piece.strides[i]}});
  sort_axes(axes);
  axes = collapse(axes, 2);
  if (axes.front().strides != Sizes{1, 1}) return {.unit = size, .place = place, .axes = axes};
  Sizes offsets = {static_cast<std::int64_t>(whole.address | piece.address), place * size, axes.front().size * size};
  for (const Axis& axis : std::span(axes).subspan(1)) offsets.push_back((axis.strides[0] | axis.strides[1]) * size);
  const std::int64_t run = common_alignment(offsets) / size;
  axes.front().size /= run;
  for (Axis& axis : std::span(axes).subspan(1)) axis.strides = {axis.strides[0] / run, axis.strides[1] / run};
  return {.unit = run * size, .place = place / run, .axes = axes};
}

void declare_walks(Call& call, std::vector<PieceWalk> walks) {
  std::size_t rank = 1;
  for (const PieceWalk& walk : walks) rank = std::max(rank, walk.axes.size());
  Sizes bytes;
  Sizes& numbers = call.arrays["walks"];
  for (auto& [unit, place, axes] : walks) {
    bytes.push_back(unit * count_positions(axes));
    numbers.insert(numbers.end(), {unit, count_positions(axes), place});
    axes.resize(rank, {.strides = {0, 0}});
    for (const Axis& axis : axes) {
      numbers.insert(numbers.end(), axis.strides.begin(), axis.strides.end());
      if (&axis != &axes.back()) numbers.insert(numbers.end(), {axis.size, division_multiplier(axis.size)});
    }
  }
  call.variables.emplace_back("RANK", rank);
  declare_members(call, bytes);
}

/// Equal pieces of `rows` x `length`, side by side. It stands for all calls, in both directions.
class ConcatProblem final : public Problem {
 public:
  ConcatProblem(std::int64_t tensors, std::int64_t rows, std::int64_t length, DType dtype)
      : tensors_(tensors), rows_(rows), length_(length), dtype_(dtype) {}

  std::string_view family() const override { return "concat"; }
  DType dtype() const override { return dtype_; }
  std::vector<Field> fields() const override {
    return {{"tensors", tensors_}, {"rows", rows_, rows_ == 1}, {"length", length_}};
  }

  double flops() const override { return static_cast<double>(tensors_ * rows_ * length_); }
  double bytes() const override { return 2 * flops() * static_cast<double>(size_of(dtype_)); }

  std::optional<double> distance(const Problem& other) const override {
    const auto* theirs = dynamic_cast<const ConcatProblem*>(&other);
    if (theirs == nullptr || !is_as_wide_as(other)) return std::nullopt;
    return doublings(tensors_, theirs->tensors_) + doublings(rows_ * length_, theirs->rows_ * theirs->length_) +
           (doublings(rows_, theirs->rows_) / 4) + dtype_distance(other);
  }

  Call dense_call() const override { return dense_call_into(dtype_); }
  Call reference_call() const override { return dense_call_into(expected_dtype(dtype_)); }

  Call call(const View& whole, std::span<const View> pieces, std::span<const std::int64_t> places,
            bool is_split) const {
    Call call{.problem = shared_from_this()};
    add_tensor(call, whole.operand("whole", !is_split));
    std::vector<PieceWalk> walks;
    for (std::size_t i = 0; i < pieces.size(); ++i) {
      Operand operand = pieces[i].operand("pieces", is_split);
      if (!is_floating(dtype_)) operand.distribution = {.centre = 64, .radius = 64};
      add_tensor(call, operand);
      walks.push_back(walk_of(whole, pieces[i], places[i]));
    }
    declare_walks(call, std::move(walks));
    call.variables.insert(call.variables.end(), {{"IS_SPLIT", is_split}, {"rows", rows_}, {"row_length", length_}});
    declare_types(call, arithmetic_type(dtype_));
    return call;
  }

  double host_result(std::size_t /*operand*/, std::uint64_t element, const InputReader& input) const override {
    const auto [tensors, length] = std::pair<std::uint64_t, std::uint64_t>(tensors_, length_);
    return input(1 + (element / length % tensors), (element / length / tensors * length) + (element % length));
  }

  Tolerance tolerance(std::size_t /*operand*/, DType /*stored*/) const override { return {}; }

 private:
  Call dense_call_into(DType output) const {
    Sizes places;
    for (std::int64_t i = 0; i < tensors_; ++i) places.push_back(i * length_);
    return call(View::dense(output, {rows_, tensors_ * length_}),
                std::vector(places.size(), View::dense(dtype_, {rows_, length_})), places, /*is_split=*/false);
  }

  std::int64_t tensors_, rows_, length_;
  DType dtype_;
};

ProblemPtr parse_concat(const FieldReader& fields, DType dtype) {
  const Sizes sizes = {read_members(fields), fields.integer("rows", 1, 1), fields.integer("length", 1)};
  count_elements(sizes);
  return std::make_shared<ConcatProblem>(sizes[0], sizes[1], sizes[2], dtype);
}

/// Pieces of the whole's dtype. A place is where a window starts, in elements from the whole's first.
class PieceLaunch final : public Operation {
 public:
  PieceLaunch(const Tensor& whole, std::span<const Tensor> pieces, std::span<const std::int64_t> places, bool is_split)
      : whole_(&whole), pieces_(pieces), places_(places), is_split_(is_split) {}

  void describe(Description& description) const override {
    description.depends_on(is_split_, places_);
    is_split_ ? description.reads({"input", "whole"}, *whole_) : description.writes({"output", "whole"}, *whole_);
    for (const Tensor& piece : pieces_) {
      const Role role{.name = "a piece", .operand = "pieces"};
      is_split_ ? description.writes(role, piece) : description.reads(role, piece);
    }
    description.trust_overlaps();
  }

  Call call(Placement& placement) const override {
    const View& whole = placement.at("whole").view;
    const std::vector<View> pieces = placement.views("pieces");
    std::int64_t elements = 0;
    for (const View& piece : pieces) elements += piece.elements();
    const Axes axes = walk_of(whole, pieces.front(), 0).axes;
    const std::int64_t rows = count_positions(std::span(axes).subspan(1));
    const std::int64_t length = std::max<std::int64_t>(ceil_div(elements, rows * std::ssize(pieces)), 1);
    return std::make_shared<ConcatProblem>(std::ssize(pieces), rows, length, whole.dtype)
        ->call(whole, pieces, places_, is_split_);
  }

 private:
  const Tensor* whole_;
  std::span<const Tensor> pieces_;
  std::span<const std::int64_t> places_;
  bool is_split_;
};

/// The fields of a Concatenation or of a Split. This runs for every call, so it allocates nothing for a piece.
class Windows {
 public:
  Windows(const Tensor& whole, std::span<const Tensor> pieces, std::int64_t axis, std::span<const std::int64_t> corners,
          bool is_split)
      : whole_(&whole), view_(View::of(whole)), pieces_(pieces), is_split_(is_split) {
    places_.reserve(pieces.size());
    corners.empty() ? place_along(axis_index(axis, whole.shape.size())) : place_at(corners);
    for (std::size_t i = 0; i < view_.shape.size(); ++i) {
      if (view_.shape[i] > 1 && view_.strides[i] == 1) inner_axis_ = i;
    }
  }

  Call call(const DeviceInfo& device) const {
    if (pieces_.empty()) fail<InputError>("there are no pieces");
    return call_of(launch_of(pieces_, 0, std::min(pieces_.size(), kMostMembers)), device);
  }

  void add_to(Submission& submission) {
    const auto is_aliased = [&](const Tensor& piece) { return overlap(piece.data, whole_->data); };
    if (std::ranges::none_of(pieces_, is_aliased)) {
      add_pieces(submission, pieces_);
      return;
    }
    // All is read before anything is written.
    std::vector<Tensor> staged(pieces_.begin(), pieces_.end());
    for (Tensor& piece : staged) {
      if (!is_aliased(piece)) continue;
      const Tensor given = std::exchange(piece, submission.temporary(View::dense(piece.dtype, piece.shape)));
      if (!is_split_) add_copy(submission, piece, given);
    }
    add_pieces(submission, staged);
    for (std::size_t i = 0; i < staged.size() && is_split_; ++i) {
      if (is_aliased(pieces_[i])) add_copy(submission, pieces_[i], staged[i]);
    }
  }

 private:
  [[noreturn]] void refuse(std::size_t piece) const {
    fail<InputError>("piece {} has the shape {}, which does not fit at its place in {}", piece,
                     describe(pieces_[piece].shape), describe(view_.shape));
  }

  void place_along(std::size_t axis) {
    std::int64_t start = 0;
    for (std::size_t i = 0; i < pieces_.size(); ++i) {
      const Sizes& shape = pieces_[i].shape;
      if (shape.size() != view_.shape.size() || shape[axis] < 0 || shape[axis] > view_.shape[axis] - start) refuse(i);
      for (std::size_t other = 0; other < shape.size(); ++other) {
        if (other != axis && shape[other] != view_.shape[other]) refuse(i);
      }
      places_.push_back(std::exchange(start, start + shape[axis]) * view_.strides[axis]);
    }
    if (start < view_.shape[axis])
      fail<InputError>("the pieces cover {} of the {} positions on axis {}", start, view_.shape[axis], axis);
  }

  void place_at(std::span<const std::int64_t> corners) {
    const std::size_t rank = view_.shape.size();
    if (corners.size() != rank * pieces_.size())
      fail<InputError>("{} pieces of {} axes need {} coordinates as corners, not {}", pieces_.size(), rank,
                       rank * pieces_.size(), corners.size());
    for (std::size_t i = 0; i < pieces_.size(); ++i) {
      const Sizes& shape = pieces_[i].shape;
      if (shape.size() != rank) refuse(i);
      std::int64_t& place = places_.emplace_back(0);
      for (std::size_t axis = 0; axis < rank; ++axis) {
        const std::int64_t start = corners[(i * rank) + axis];
        if (start < 0 || shape[axis] < 0 || shape[axis] > view_.shape[axis] - start) refuse(i);
        place += start * view_.strides[axis];
      }
    }
  }

  /// A cast needs a pointwise kernel, and a large transposition gains from one.
  bool goes_alone(const Tensor& piece) const {
    constexpr std::int64_t kLargeElements = std::int64_t{1} << 18;
    if (piece.dtype != whole_->dtype) return true;
    if (!inner_axis_ || piece.shape[*inner_axis_] == 1) return false;
    const bool is_along = piece.strides.size() == piece.shape.size() ? piece.strides[*inner_axis_] == 1
                                                                     : *inner_axis_ + 1 == piece.shape.size();
    return !is_along && count_elements(piece.shape) >= kLargeElements;
  }

  PieceLaunch launch_of(std::span<const Tensor> pieces, std::size_t first, std::size_t count) const {
    return {*whole_, pieces.subspan(first, count), std::span(places_).subspan(first, count), is_split_};
  }

  void add_pieces(Submission& submission, std::span<const Tensor> pieces) const {
    std::size_t first = 0;  // of those that are gathered for the next launch
    for (std::size_t i = 0; i <= pieces.size(); ++i) {
      const bool is_alone = i < pieces.size() && goes_alone(pieces[i]);
      if (!is_alone && i < pieces.size() && i < first + kMostMembers) continue;
      if (i > first) launch_of(pieces, first, i - first).add_to(submission);
      first = is_alone ? i + 1 : i;
      if (!is_alone) continue;
      const Tensor window{.data = whole_->data,
                          .dtype = whole_->dtype,
                          .shape = pieces[i].shape,
                          .strides = view_.strides,
                          .offset = whole_->offset + places_[i]};
      add_copy(submission, is_split_ ? pieces[i] : window, is_split_ ? window : pieces[i]);
    }
  }

  const Tensor* whole_;
  View view_;
  std::span<const Tensor> pieces_;
  bool is_split_;
  Sizes places_;
  std::optional<std::size_t> inner_axis_;  // along which the whole is contiguous
};

Windows windows_of(const Concatenation& given) {
  return {given.output, given.pieces, given.axis, given.corners, /*is_split=*/false};
}

Windows windows_of(const Split& given) {
  return {given.input, given.pieces, given.axis, given.corners, /*is_split=*/true};
}

}  // namespace

template <typename Fields>
class OnWindows : public OperationOn<Fields> {  // NOLINT(misc-use-internal-linkage): a base of Described
 public:
  using OperationOn<Fields>::OperationOn;

  void describe(Description& /*description*/) const override {}
  Call call(Placement& placement) const override { return windows_of(this->op()).call(placement.device()); }
  void add_to(Submission& submission) const override { windows_of(this->op()).add_to(submission); }
};

template <>
struct Described<Concatenation> final : OnWindows<Concatenation> {
  static constexpr const char* kName = "concatenation";
  using OnWindows::OnWindows;
};

template <>
struct Described<Split> final : OnWindows<Split> {
  static constexpr const char* kName = "split";
  using OnWindows::OnWindows;
};

template struct detail::Entry<Concatenation>;
template struct detail::Entry<Split>;

Family concat_family() {
  return {.name = "concat", .keys = {"tensors", "rows", "length"}, .parse = parse_concat};
}

}  // namespace vktune
