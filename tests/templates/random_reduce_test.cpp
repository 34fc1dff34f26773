// Every kind on seeded random shapes, axes, strides, dtypes and legal configs, against float64.

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "ops/reduce/reduce.hpp"
#include "support/number.hpp"
#include "tests/helpers/tensors.hpp"

namespace vktune::test {
namespace {

/// One operation, with its tensors and what they should hold afterwards.
class Case : public Operation {
 public:
  Case(std::shared_ptr<Engine> engine, Dice& dice, const Kind& kind)
      : engine_(std::move(engine)), dice_(&dice), kind_(&kind) {
    options_ = {.form = kind.form, .is_backward = kind.is_backward, .kind = kind.name};
    choose_geometry();
    const bool floats_only = kind.integers == Integers::convert;
    dtype_ = floats_only || dice.one_in(2)
                 ? dice.pick({DType::f32, DType::f32, DType::f16, DType::f16, DType::bf16, DType::f64})
                 : dice.pick({DType::i64, DType::i32, DType::i16, DType::i8, DType::u8, DType::boolean});
    weight_dtype_ = dice.one_in(2) ? dtype_ : arithmetic_type(dtype_);
    common_ = random_view(dice, dtype_, shape_);
    lead_ = dice.one_in(3) ? dice.between(1, 7) : 0;
    for (std::size_t slot = 0; slot < kRunningMean; ++slot) add_tensor(static_cast<Slot>(slot));
  }

  void describe(Description& description) const override {
    for (const auto& [slot, tensor] : tensors_) {
      if (slot < kY) description.reads({kSlotNames.at(slot)}, tensor.tensor());
      if (slot >= kY) description.writes({kSlotNames.at(slot)}, tensor.tensor());
    }
  }

  Call call(Placement& placement) const override { return rows_call(options_, placement); }

  std::string text() const {
    return fmt::format("{} {} by {} + {}, axes {}, {} groups", to_string(dtype_), vktune::describe(shape_),
                       vktune::describe(common_.strides), lead_, vktune::describe(options_.axes), options_.groups);
  }

  Values results() const {
    Values all;
    for (const auto& [slot, tensor] : tensors_) std::ranges::copy(tensor.read(), std::back_inserter(all));
    return all;
  }

  void check() const {
    const std::map<Slot, Values> wanted = expected();
    for (const auto& [slot, tensor] : tensors_) {
      const DType stored = tensor.tensor().dtype;
      const bool is_sum =
          kind_->growth > 0 || kind_->sample == Sample::near_one || extent_of(*kind_, slot) == Extent::parameter;
      const double rounding =
          (dtype_ == DType::f64 ? 0x1p-53 : 0x1p-24) * 64 * (is_sum ? std::sqrt(count_elements(shape_)) : 1);
      const Tolerance tolerance{
          .absolute = (kind_->growth < 0 ? rounding / 64 : rounding) + (stored == DType::f16 ? 0x1p-24 : 0),
          .relative = rounding + storage_roundoff(stored)};
      EXPECT_TRUE(are_close(tensor.read(), slot < kY ? inputs_.at(slot) : wanted.at(slot),
                            slot < kY || !is_floating(stored) ? Tolerance() : tolerance))
          << "in operand " << static_cast<int>(slot);
    }
  }

 private:
  /// `split_` is the shape with a group norm's channels in two. The others have size 1 on the axes that they lack.
  void choose_geometry() {
    const bool has_channels = kind_->affine == Affine::kept || kind_->affine == Affine::channels;
    // The host takes a row's square to give all its elements.
    const std::int64_t largest = kind_->form == Form::reduce ? 30000 : 2500;
    const std::int64_t most = dice_->one_in(3) ? 300 : largest;
    split_ = shape_ = random_shape(*dice_, dice_->between(has_channels ? 2 : 1, 4), most);
    if (kind_->affine == Affine::channels) {
      options_.groups = dice_->between(1, 3);
      split_.insert(split_.begin() + 1, options_.groups);
      shape_[1] *= options_.groups;
    }
    choose_axes(has_channels);
  }

  void choose_axes(bool has_channels) {
    rows_ = within_ = parameters_ = split_;
    const std::int64_t rank = std::ssize(split_);
    const std::int64_t sure = dice_->one_in(2) ? rank - 1 : dice_->between(0, rank - 1);
    for (std::int64_t axis = 0; axis < rank; ++axis) {
      const bool is_free = axis == sure || (kind_->form != Form::scan && dice_->one_in(3));
      const bool is_reduced = has_channels ? axis > 1 || (axis == 0 && kind_->affine == Affine::kept) : is_free;
      if (is_reduced && !has_channels) options_.axes.push_back(dice_->one_in(2) ? axis : axis - rank);
      const bool has_parameters =
          has_channels ? axis == 1 || (axis == 2 && kind_->affine == Affine::channels) : is_reduced;
      (is_reduced ? rows_ : within_)[static_cast<std::size_t>(axis)] = 1;
      if (!has_parameters) parameters_[static_cast<std::size_t>(axis)] = 1;
    }
  }

  DType dtype_of(Slot slot) const {
    const Extent extent = extent_of(*kind_, slot);
    if (slot < kWeight) return dtype_;
    if (extent == Extent::parameter) return weight_dtype_;
    if (kind_->form == Form::normalize) return extent == Extent::row ? arithmetic_type(dtype_) : dtype_;
    if ((slot == kSecond ? kind_->second : kind_->first) == "a.at") return DType::i64;
    if (kind_->integers == Integers::test) return DType::boolean;
    if (kind_->integers == Integers::bits) return DType::i64;
    return kind_->integers == Integers::widen && !is_floating(dtype_) ? DType::i64 : dtype_;
  }

  double random_value(Slot slot) const {
    const std::int64_t length = count_elements(within_);
    if (slot == kRstd) return dice_->uniform(1, 2);
    if (kind_->name == "any") return dice_->one_in(length + 1) ? 3 : 0;
    if (kind_->name == "all") return dice_->one_in(length + 1) ? 0 : 3;
    if (kind_->sample == Sample::near_one) {
      return is_floating(dtype_) ? 1 + (dice_->uniform(-0.5, 0.5) / std::sqrt(length))
                                 : 1 + static_cast<double>(dice_->one_in(length));
    }
    return is_floating(dtype_) ? dice_->uniform(-1, 1)
                               : static_cast<double>(dice_->between(dtype_ == DType::boolean ? 0 : -100,
                                                                    dtype_ == DType::boolean ? 1 : 100));
  }

  void add_tensor(Slot slot) {
    const bool is_optional =
        slot == kWeight || slot == kBias || slot == kSecond || (slot == kFirst && kind_->form == Form::normalize);
    if (!takes(*kind_, slot) || (is_optional && dice_->one_in(5))) return;
    const Extent extent = extent_of(*kind_, slot);
    View view{.dtype = dtype_of(slot), .shape = shape_, .strides = common_.strides};
    if (extent != Extent::element) view = View::dense(view.dtype, extent == Extent::row ? rows_ : parameters_);
    const bool is_odd = dice_->one_in(10);
    TestTensor& tensor =
        tensors_
            .try_emplace(slot, engine_, is_odd ? random_view(*dice_, view.dtype, view.shape) : view, is_odd ? 1 : lead_)
            .first->second;
    if (slot >= kY) return;
    tensor.fill([&](std::size_t) { return random_value(slot); });
    inputs_[slot] = tensor.read();
  }

  double input(Slot slot, std::size_t index, double absent) const {
    return inputs_.contains(slot) ? inputs_.at(slot)[index] : absent;
  }

  std::map<Slot, Values> expected() const {
    std::map<Slot, Values> wanted;
    for (const auto& [slot, tensor] : tensors_)
      wanted[slot].resize(static_cast<std::size_t>(count_elements(tensor.tensor().shape)));
    std::vector<std::vector<std::size_t>> members(static_cast<std::size_t>(count_elements(rows_)));
    for (std::size_t i = 0; i < inputs_.at(kX).size(); ++i) members[broadcast_index(i, split_, rows_)].push_back(i);
    const auto put = [&](Slot slot, std::size_t index, double value) {
      if (wanted.contains(slot)) wanted[slot][index] += value;
    };
    for (std::size_t row = 0; row < members.size(); ++row) {
      HostRow host{.mean = input(kMean, row, 0),
                   .rstd = input(kRstd, row, 1),
                   .parameter = kind_->parameter,
                   .has_floats = is_floating(dtype_)};
      for (const std::size_t i : members[row]) {
        const std::size_t parameter = broadcast_index(i, split_, parameters_);
        host.x.push_back(input(kX, i, 0));
        host.dy.push_back(input(kDy, i, 0));
        host.weight.push_back(input(kWeight, parameter, 1));
        host.bias.push_back(input(kBias, parameter, 0));
        if (kind_->form == Form::scan) {
          const HostResults results = kind_->host(host);
          put(kY, i, results.first);
          put(kSecond, i, results.second);
        } else if (kind_->is_backward) {
          put(kFirst, parameter, host.dy.back() * (host.x.back() - host.mean) * host.rstd);
          put(kSecond, parameter, host.dy.back());
        }
      }
      if (kind_->form != Form::scan && !kind_->is_backward) {
        put(kFirst, row, kind_->host(host).first);
        put(kSecond, row, kind_->host(host).second);
      }
      for (host.at = 0; kind_->form == Form::normalize && host.at < host.x.size(); ++host.at)
        put(kY, members[row][host.at], kind_->host(host).y);
    }
    return wanted;
  }

  std::shared_ptr<Engine> engine_;
  Dice* dice_;
  const Kind* kind_;
  RowOptions options_;
  Sizes shape_, split_, rows_, within_, parameters_;
  DType dtype_ = DType::f32;
  DType weight_dtype_ = DType::f32;
  View common_;
  std::int64_t lead_ = 0;
  std::map<Slot, TestTensor> tensors_;
  std::map<Slot, Values> inputs_;
};

class RandomReduce : public TensorTest, public testing::WithParamInterface<std::size_t> {};

TEST_P(RandomReduce, MatchesFloat64) {
  const Kind& kind = reduce_kinds()[GetParam()];
  Dice dice(GetParam());
  for (std::uint64_t round = 0; round < (kind.affine == Affine::none ? 2 : 4) * rounds(); ++round) {
    const Case test(engine(), dice, kind);
    const Call call = vktune::call_of(test, engine()->info());
    const std::string config = dice.one_in(5) ? "" : random_config(dice, call).text();
    SCOPED_TRACE(config + " on " + test.text());
    run(test, call, config);
    test.check();
    const auto first = test.results();
    run(test, call, config);
    EXPECT_TRUE(are_close(test.results(), first)) << "a second run gave other bits";
  }
}

INSTANTIATE_TEST_SUITE_P(Templates, RandomReduce, testing::Range<std::size_t>(0, reduce_kinds().size()),
                         [](const auto& each) {
                           const Kind& kind = reduce_kinds()[each.param];
                           return std::string(kind.name) + (kind.is_backward ? "_backward" : "");
                         });

}  // namespace
}  // namespace vktune::test
