#include "torch_ops/fallback.hpp"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/native/CPUFallback.h>

#include <cstdlib>
#include <map>
#include <mutex>

#include "torch_ops/device/generator.hpp"
#include "torch_ops/registry.hpp"

namespace vk_torch {
namespace {

struct Tally {
  std::mutex mutex;
  std::map<std::string, std::int64_t> counts;
};

Tally& tally() {
  static auto* const kTally = new Tally;
  return *kTally;
}

/// So that the device's seed decides what the CPU draws for it.
void lend_generators(const c10::FunctionSchema& schema, std::span<IValue> arguments) {
  const auto index = schema.argumentIndexWithName("generator");
  if (!index) return;
  IValue& argument = arguments[static_cast<std::size_t>(*index)];
  const vktune::Draw draw = next_draw(argument.toOptional<at::Generator>());
  argument = at::detail::createCPUGenerator(draw.seed + (0x9e3779b97f4a7c15U * ((draw.offset / 4) + 1)));
}

/// PyTorch's fallback would copy them all to the CPU without a word. Indices may be there already.
void check_devices(const c10::FunctionSchema& schema, Arguments arguments) {
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (!arguments[i].isTensor() || !arguments[i].toTensor().defined()) continue;
    const Tensor& each = arguments[i].toTensor();
    const bool may_stay = each.is_cpu() && !schema.arguments()[i].is_out() &&
                          (each.dim() == 0 || c10::isIntegralType(each.scalar_type(), true));
    if (!may_stay) require_current_device(each);
  }
}

const AtStart kFallback([] {
  new_library("_", c10::DispatchKey::PrivateUse1).fallback(torch::CppFunction::makeFromBoxedFunction<run_on_cpu>());
});

}  // namespace

void note_fallback(const std::string& name) {
  const char* const setting = std::getenv("VKTUNE_FALLBACK");
  const std::string mode = setting == nullptr || *setting == '\0' ? "warn" : setting;
  TORCH_CHECK_VALUE(mode == "warn" || mode == "error", "VKTUNE_FALLBACK is '", mode,
                    "', but must be 'warn' or 'error'");
  TORCH_CHECK_NOT_IMPLEMENTED(mode == "warn", name,
                              " has no vk kernel for these arguments, and VKTUNE_FALLBACK=error keeps it from the CPU");
  std::unique_lock held(tally().mutex);
  if (tally().counts[name]++ > 0) return;
  held.unlock();
  TORCH_WARN(name, " has no vk kernel for these arguments, and runs on the CPU");
}

void run_on_cpu(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  const std::span arguments = std::span(*stack).last(op.schema().arguments().size());
  const Arguments given(arguments.data(), arguments.size());
  const c10::OptionalDeviceGuard guard(find_device(given));
  check_devices(op.schema(), given);
  note_fallback(c10::toString(op.operator_name()));
  lend_generators(op.schema(), arguments);
  at::native::cpu_fallback(op, stack, /*error_on_views=*/true);
}

c10::Dict<std::string, std::int64_t> fallback_counts() {
  const c10::Dict<std::string, std::int64_t> counts;  // a handle
  const std::scoped_lock held(tally().mutex);
  for (const auto& [name, count] : tally().counts) counts.insert(name, count);
  return counts;
}

}  // namespace vk_torch
