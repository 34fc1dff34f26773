#pragma once

// What the rest of the layer needs of graph capture.

#include <ATen/core/Generator.h>
#include <ATen/core/Tensor.h>
#include <c10/core/Stream.h>

#include <functional>
#include <string>

#include "torch_ops/device/devices.hpp"

namespace vk_torch {

/// Whether work is recorded, and not run: all of the capturing thread's, and autograd's on the streams that took part.
bool is_capturing(c10::Stream stream);

/// For the current stream.
bool is_capturing();

/// The stream has waited for captured work.
void join_capture(c10::Stream stream);

/// A kernel takes the storage. If that is captured, the graph has its address.
void note_for_capture(const c10::Storage& storage);

bool is_used_by_a_graph(const c10::Storage& storage);

/// Runs `step` now, or in a capture at this point of each replay.
void now_or_in_replays(std::function<void()> step);

/// Likewise gives `check` the value of an integer or a boolean, for which it waits.
void check_value(const at::Tensor& value, std::function<void(std::int64_t)> check);

void require_all(const at::Tensor& conditions, std::string message);

/// In a capture: has each replay call `upload` with the CPU tensor as it is then. If the program changes the tensor
/// before the capture ends, replays get what it holds now.
void capture_upload(const at::Tensor& source, std::function<void(const at::Tensor&)> upload);

/// In a capture: what stands for the state of a generator, which is `outside` for all other work. It starts as a key,
/// for which each replay puts the generator's state at that time.
vktune::Draw& captured_state(const at::Generator& generator, vktune::Draw outside);

/// What a captured draw or state was in the last replay. Any other is returned as it is.
vktune::Draw replayed_draw(const vktune::Draw& draw);

/// For a draw that a forward pass has saved. If it was captured, and this call is not, it is that of the last replay.
vktune::Draw saved_draw(vktune::Draw draw);

}  // namespace vk_torch
