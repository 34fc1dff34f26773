#pragma once

#include <ATen/core/Dict.h>
#include <ATen/core/dispatch/Dispatcher.h>

#include <string>

namespace vk_torch {

/// Counts an operator that is about to run on the CPU. It warns the first time, or throws, as VKTUNE_FALLBACK says.
void note_fallback(const std::string& name);

void run_on_cpu(const c10::OperatorHandle& op, torch::jit::Stack* stack);

c10::Dict<std::string, std::int64_t> fallback_counts();

}  // namespace vk_torch
