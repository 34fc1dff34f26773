#pragma once

#include "runtime/dispatch/submission.hpp"
#include "vktune/fill.hpp"

namespace vktune {

void add_launches(Submission& submission, const Sequence& operation);
void add_launches(Submission& submission, const RandomFill& operation);
void add_launches(Submission& submission, const RandomDrop& operation);

/// What `RandomDrop` would keep of a tensor with the mask's layout.
struct DropMask {
  Tensor kept{};  // boolean, dense and aligned
  double probability = 0;
  Draw draw{};
};

constexpr std::size_t kMostMasks = 64;

/// In one launch.
void add_launches(Submission& submission, std::span<const DropMask> masks);

}  // namespace vktune
