#include "torch_ops/device/generator.hpp"

#include <ATen/EmptyTensor.h>

#include <cstring>
#include <utility>

#include "torch_ops/device/capture.hpp"

namespace vk_torch {
namespace {

/// Its state is the seed and a counter of draws. The numbers themselves are made on the device.
class CounterGenerator final : public c10::GeneratorImpl {
 public:
  CounterGenerator(c10::Device device, vktune::Draw draw)
      : GeneratorImpl(device, c10::DispatchKeySet(c10::DispatchKey::PrivateUse1)), draw_(draw) {}

  void set_current_seed(std::uint64_t value) override { draw() = {.seed = value}; }
  void set_offset(std::uint64_t offset) override { draw().offset = offset; }
  std::uint64_t get_offset() const override { return draw().offset; }
  std::uint64_t current_seed() const override { return replayed_draw(draw()).seed; }

  /// Never a capture's own, or all replays would share the seed.
  std::uint64_t seed() override {
    draw_ = {.seed = c10::detail::getNonDeterministicRandom()};
    return draw_.seed;
  }

  vktune::Draw next() {
    vktune::Draw& own = draw();
    // CUDA's offsets are multiples of 4, and some programs count on it.
    return std::exchange(own, {.seed = own.seed, .offset = own.offset + 4});
  }

  void set_state(const c10::TensorImpl& state) override {
    at::detail::check_rng_state(state);
    TORCH_CHECK(state.numel() == sizeof draw_, "the state of a vk generator has ", sizeof draw_, " bytes, not ",
                state.numel());
    vktune::Draw given;
    std::memcpy(static_cast<void*>(&given), state.data(), sizeof given);
    draw() = saved_draw(given);
  }

  c10::intrusive_ptr<c10::TensorImpl> get_state() const override {
    const at::TensorBase state = at::detail::empty_cpu({sizeof draw_}, at::kByte);
    std::memcpy(state.mutable_data_ptr(), &draw(), sizeof draw_);
    return state.getIntrusivePtr();
  }

 protected:
  GeneratorImpl* clone_impl() const override { return new CounterGenerator(device(), replayed_draw(draw())); }

 private:
  vktune::Draw& draw() const {
    if (!is_capturing()) return draw_;
    auto* const self = const_cast<CounterGenerator*>(this);  // NOLINT(*-const-cast): the graph only holds it
    return captured_state(at::Generator(c10::intrusive_ptr<GeneratorImpl>::reclaim_copy(self)), draw_);
  }

  mutable vktune::Draw draw_;
};

}  // namespace

at::Generator new_generator(c10::DeviceIndex index) {
  return at::make_generator<CounterGenerator>(c10::Device(kVk, index < 0 ? current_device() : index),
                                              vktune::Draw{.seed = c10::default_rng_seed_val});
}

const at::Generator& default_generator(c10::DeviceIndex index) {
  static const auto* const kGenerators = [] {
    auto* const all = new std::vector<at::Generator>;
    while (all->size() < kMostDevices)
      all->emplace_back(new_generator(static_cast<c10::DeviceIndex>(all->size()))).seed();
    return all;
  }();
  return kGenerators->at(static_cast<std::size_t>(index < 0 ? current_device() : index));
}

vktune::Draw next_draw(const std::optional<at::Generator>& generator) {
  at::Generator source = generator && generator->defined() ? *generator : default_generator(-1);
  TORCH_CHECK(source.device().type() == kVk, "Expected a 'vk' device type for generator but found '",
              source.device().type(), "'");
  const std::scoped_lock held(source.mutex());
  return source.get<CounterGenerator>()->next();
}

std::uint64_t seed_from(const vktune::Draw& draw) {
  return draw.seed + (0x9e3779b97f4a7c15U * ((draw.offset / 4) + 1));
}

}  // namespace vk_torch
