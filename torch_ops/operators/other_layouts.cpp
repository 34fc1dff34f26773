// Sparse, quantised, MKL-DNN and strided nested tensors. The device computes with none of them, and says so.

#include "torch_ops/registry.hpp"

namespace vk_torch {
namespace {

using c10::DispatchKey;

constexpr std::array kRefusals = {
    "sparse tensors. Keep them on the CPU, or call .to_dense() before moving them; "
    "give nn.Embedding sparse=False",
    "quantised tensors. Keep them on the CPU, or call .dequantize() before moving them",
    "MKL-DNN tensors. Keep them on the CPU, or call .to_dense() before moving them",
    "nested tensors of the strided layout. Make them with layout=torch.jagged",
};
enum class Lacked : std::uint8_t { sparse, quantized, mkldnn, nested };

template <Lacked Kind>
void refuse_layout(const c10::OperatorHandle& op, torch::jit::Stack* /*stack*/) {
  TORCH_CHECK_NOT_IMPLEMENTED(false, op.operator_name(), ": vk does not support ",
                              std::get<static_cast<std::size_t>(Kind)>(kRefusals));
}

/// `keys` are those of such tensors, and `makers` the operators that make one of dense tensors.
template <Lacked Kind>
void add_refusal(std::vector<DispatchKey> keys, const std::vector<std::string>& makers) {
  const auto refusal = [] { return torch::CppFunction::makeFromBoxedFunction<refuse_layout<Kind>>(); };
  for (const DispatchKey key : keys) new_library("_", key).fallback(refusal());
  keys.push_back(DispatchKey::PrivateUse1);
  for (const DispatchKey key : keys) {
    torch::Library& library = new_library("aten", key);
    for (const std::string& maker : makers) {
      for (const std::string& name : overloads_of(maker)) library.impl(name.c_str(), refusal());
    }
  }
}

std::vector<std::string> sparse_makers() {
  std::vector<std::string> names = {"_to_sparse", "_spdiags", "_validate_compressed_sparse_indices"};
  for (const std::string form : {"csr", "csc", "bsr", "bsc", "compressed"})
    names.insert(names.end(),
                 {"_to_sparse_" + form, "sparse_" + form + "_tensor", "_sparse_" + form + "_tensor_unsafe"});
  return names;
}

void read_nested_sizes(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  op.callBoxedForDispatchKey(DispatchKey::NestedTensorCPU, *stack);
}

const AtStart kOtherLayouts([] {
  add_refusal<Lacked::sparse>({DispatchKey::SparsePrivateUse1, DispatchKey::SparseCsrPrivateUse1}, sparse_makers());
  add_refusal<Lacked::quantized>({DispatchKey::QuantizedPrivateUse1},
                                 {"quantize_per_tensor", "quantize_per_tensor_dynamic", "quantize_per_channel",
                                  "_make_per_tensor_quantized_tensor", "_make_per_channel_quantized_tensor",
                                  "_empty_affine_quantized", "_empty_per_channel_affine_quantized"});
  add_refusal<Lacked::mkldnn>({}, {"to_mkldnn"});
  add_refusal<Lacked::nested>({DispatchKey::NestedTensorPrivateUse1},
                              {"_nested_tensor_from_tensor_list", "_nested_tensor_from_mask", "_nested_from_padded",
                               "_nested_view_from_buffer"});
  // PyTorch can still make a nested tensor here out of the CPU's. Autograd asks for its sizes where an exception would
  // abort the process.
  torch::Library& library = new_library("aten", DispatchKey::NestedTensorPrivateUse1);
  for (const char* name : {"_nested_tensor_size", "_nested_tensor_strides", "_nested_tensor_storage_offsets"})
    library.impl(name, torch::CppFunction::makeFromBoxedFunction<read_nested_sizes>());
});

}  // namespace
}  // namespace vk_torch
