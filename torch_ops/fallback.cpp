// Operators that run on the CPU.

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/native/CPUFallback.h>
#include <c10/util/Synchronized.h>

#include <cstdlib>
#include <map>
#include <set>

#include "torch_ops/device/generator.hpp"
#include "torch_ops/registry.hpp"

namespace vk_torch {
namespace {

struct Tally {
  std::int64_t calls = 0;
  std::set<std::string> causes{};
};

auto& tallies() {
  static auto* const kByOperator = new c10::Synchronized<std::map<std::string, Tally>>;
  return *kByOperator;
}

/// So that the device's seed decides what the CPU draws for it.
void lend_generators(const c10::FunctionSchema& schema, std::span<IValue> arguments) {
  const auto index = schema.argumentIndexWithName("generator");
  if (!index) return;
  IValue& argument = arguments[static_cast<std::size_t>(*index)];
  argument = at::detail::createCPUGenerator(seed_from(next_draw(argument.toOptional<at::Generator>())));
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

/// These factorise the transpose of a contiguous matrix, and their backward passes ask again whether it is. So a
/// matrix with gaps must not turn contiguous on its way to the CPU.
void keep_matrix_order(const std::string& name, IValue& first) {
  if (name != "aten::_linalg_det" && name != "aten::_linalg_slogdet" && name != "aten::_linalg_solve_ex") return;
  const Tensor matrix = first.toTensor();
  if (matrix.dim() >= 2 && !matrix.is_contiguous()) first = matrix.mT().contiguous().mT();
}

bool is_half_on_device(const IValue& value) {
  return value.isTensor() && value.toTensor().defined() && value.toTensor().is_privateuseone() &&
         c10::isReducedFloatingType(value.toTensor().scalar_type());
}

/// For the operators that PyTorch has in f16 and bf16 only on GPUs. Returns the results.
torch::jit::Stack run_widened(const c10::OperatorHandle& op, const torch::jit::Stack& given) {
  torch::jit::Stack wide = given;
  for (IValue& each : wide) {
    if (is_half_on_device(each)) each = each.toTensor().to(at::kFloat);
  }
  torch::jit::Stack results = wide;
  at::native::cpu_fallback(op, &results, /*error_on_views=*/true);
  for (std::size_t i = 0; i < given.size(); ++i) {
    if (!is_half_on_device(given[i]) || !is_written(op.schema().arguments()[i])) continue;
    given[i].toTensor().resize_(wide[i].toTensor().sizes()).copy_(wide[i].toTensor());
    std::ranges::replace_if(results, [&](const IValue& result) { return result.is(wide[i]); }, given[i]);
  }
  const at::ScalarType type = std::ranges::find_if(given, is_half_on_device)->toTensor().scalar_type();
  for (std::size_t i = 0; i < results.size(); ++i) {
    const bool is_new =
        results[i].isTensor() && results[i].toTensor().defined() && !is_written(op.schema().returns()[i]);
    if (is_new && results[i].toTensor().scalar_type() == at::kFloat) results[i] = results[i].toTensor().to(type);
  }
  return results;
}

/// PyTorch's fallback puts new results where the first tensor is. In `1 - x`, that is the number, on the CPU.
void bring_results_back(const c10::FunctionSchema& schema, c10::Device device, torch::jit::Stack& results) {
  if (schema.argumentIndexWithName("device")) return;
  for (std::size_t i = 0; i < results.size(); ++i) {
    const bool is_new = results[i].isTensor() && results[i].toTensor().defined() && !is_written(schema.returns()[i]);
    if (is_new && results[i].toTensor().is_cpu()) results[i] = results[i].toTensor().to(device);
    // PyTorch traces them so, although the CPU puts the transformed axes last.
    if (is_new && schema.name().starts_with("aten::_fft_")) results[i] = results[i].toTensor().contiguous();
  }
}

void run_without_kernel(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  run_on_cpu(op, stack, Unsupported("it has no vk kernel yet"));
}

const AtStart kFallback([] {
  new_library("_", c10::DispatchKey::PrivateUse1)
      .fallback(torch::CppFunction::makeFromBoxedFunction<run_without_kernel>());
});

}  // namespace

void note_fallback(const std::string& name, const Unsupported& cause) {
  const char* const setting = std::getenv("VKTUNE_FALLBACK");
  const std::string mode = setting == nullptr || *setting == '\0' ? "warn" : setting;
  TORCH_CHECK_VALUE(mode == "warn" || mode == "error", "VKTUNE_FALLBACK is '", mode,
                    "', but must be 'warn' or 'error'");
  TORCH_CHECK_NOT_IMPLEMENTED(mode == "warn", name, " cannot run on the device, because ", cause.what(),
                              ", and VKTUNE_FALLBACK=error keeps it from the CPU");
  const bool is_new = tallies().withLock([&](auto& all) {
    Tally& tally = all[name];
    ++tally.calls;
    return tally.causes.insert(cause.what()).second;
  });
  if (!is_new) return;
  TORCH_WARN(name, " runs on the CPU, because ", cause.what());
}

void run_on_cpu(const c10::OperatorHandle& op, torch::jit::Stack* stack, const Unsupported& cause) {
  const std::span arguments = std::span(*stack).last(op.schema().arguments().size());
  const Arguments given(arguments.data(), arguments.size());
  const std::optional<c10::Device> device = find_device(given);
  const c10::OptionalDeviceGuard guard(device);
  check_devices(op.schema(), given);
  note_fallback(c10::toString(op.operator_name()), cause);
  lend_generators(op.schema(), arguments);
  if (!arguments.empty()) keep_matrix_order(op.operator_name().name, arguments.front());
  const torch::jit::Stack kept = given.vec();
  torch::jit::Stack results = torch::jit::pop(*stack, kept.size());
  try {
    at::native::cpu_fallback(op, &results, /*error_on_views=*/true);
  } catch (const c10::NotImplementedError&) {
    if (std::ranges::none_of(kept, is_half_on_device)) throw;
    results = run_widened(op, kept);
  }
  if (device) bring_results_back(op.schema(), *device, results);
  std::ranges::move(results, std::back_inserter(*stack));
}

c10::Dict<std::string, std::int64_t> fallback_counts() {
  const c10::Dict<std::string, std::int64_t> counts;  // a handle
  for (const auto& [name, tally] : tallies().withLock([](const auto& all) { return all; }))
    counts.insert(name, tally.calls);
  return counts;
}

}  // namespace vk_torch
