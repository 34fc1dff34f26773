#pragma once

// What the kernels of templates/fill/philox.glsl share.

#include <span>

#include "ops/registry.hpp"

namespace vktune {

/// What a problem draws.
inline constexpr Draw kSampleDraw{.seed = 0x1234567890abcdef, .offset = 0xfedcba0987654321};

/// A call's scalars for that draw.
decltype(Call::scalars) sample_draw_scalars();

/// Each of the four words is an array.
void add_draws(Scalars& scalars, std::span<const Draw> draws);

/// An element's word of Philox4x32-10, on the host. Where it needs 64 bits, part 1 has the low ones.
std::uint32_t philox_word(const Draw& draw, std::int64_t element, std::uint32_t part = 0);

/// The scalar `drop_below`. Throws InputError.
Scalar drop_threshold(double probability);

/// Gives graphs the node `keep`, and the pass that lets many share a launch.
void register_masks(Registry& registry);

/// Draws what `RandomDrop` would keep into a dense, aligned mask.
void run_mask(Dispatcher& dispatcher, const Tensor& kept, double probability, const Draw& draw);

void register_random(Registry& registry);
void register_fill_tests(Registry& registry);

}  // namespace vktune
