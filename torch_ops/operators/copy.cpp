#include <ATen/EmptyTensor.h>
#include <ATen/ExpandUtils.h>
#include <ATen/MemoryOverlap.h>
#include <ATen/WrapDimUtilsMulti.h>

#include "torch_ops/device/capture.hpp"
#include "torch_ops/device/memory.hpp"
#include "torch_ops/registry.hpp"

namespace vk_torch {
namespace {

bool has_same_signs(const Tensor& one, const Tensor& other) {
  return one.is_neg() == other.is_neg() && one.is_conj() == other.is_conj();
}

/// Whether one run of bytes holds both.
bool are_byte_for_byte(const Tensor& one, const Tensor& other) {
  if (one.dtype() != other.dtype() || one.sizes() != other.sizes() || !has_same_signs(one, other)) return false;
  return one.is_non_overlapping_and_dense() &&
         (one.strides() == other.strides() || (one.is_contiguous() && other.is_contiguous()));
}

bool has_kernel_for(const Tensor& source, const Tensor& target) {
  return find_dtype(source.scalar_type()) && find_dtype(target.scalar_type());
}

Tensor with_signs_of(const Tensor& model, Tensor twin) {
  twin._set_neg(model.is_neg());
  twin._set_conj(model.is_conj());
  return twin;
}

/// A CPU tensor with the same strides.
Tensor host_twin(const Tensor& model) {
  return with_signs_of(model, at::detail::empty_strided_cpu(model.sizes(), model.strides(), model.scalar_type()));
}

/// For dtypes that no kernel knows.
vktune::Tensor view_of_bits(const Tensor& tensor) {
  using vktune::DType;
  const auto size = static_cast<std::int64_t>(tensor.itemsize());
  const std::int64_t words = std::max<std::int64_t>(size / 4, 1);
  const DType narrow = size == 1 ? DType::u8 : DType::i16;
  vktune::Tensor bits = view_as(tensor, size < 4 ? narrow : DType::i32);
  for (std::int64_t& stride : bits.strides) stride *= words;
  bits.offset *= words;
  bits.shape.push_back(words);
  bits.strides.push_back(1);
  return bits;
}

/// A device may have no way to store one or two bytes.
bool can_move_elements(const Tensor& tensor) {
  return tensor.itemsize() >= 4 || find_dtype(tensor.itemsize() == 1 ? at::kByte : at::kShort);
}

/// A host twin that holds all the bytes from the first element to the last.
Tensor download_with_gaps(const Tensor& source) {
  Tensor host = host_twin(source);
  const std::size_t bytes = host.storage().nbytes();
  gpu().device.download(host.mutable_data_ptr(), span_of(gpu(), source.const_data_ptr(), bytes), bytes);
  return host;
}

void copy_tensor(const Tensor& source, const Tensor& target, bool is_async);

/// A dense tensor that holds the same bits, with the same signs.
Tensor dense_twin(const Tensor& model) {
  return with_signs_of(model, fresh_like(model));
}

void upload(const Tensor& source, const Tensor& target, bool is_async) {
  const bool is_direct = are_byte_for_byte(source, target);
  // A queued download may still have to write a pinned source, so its copy takes its turn in the queue.
  const auto pinned = find_pinned(source.const_data_ptr());
  const bool is_queued = pinned && pinned->index == current_device() && source.is_non_overlapping_and_dense() &&
                         (is_direct || has_kernel_for(source, target));
  if (!target.is_non_overlapping_and_dense() && !can_move_elements(target)) {
    if (pinned) gpu(pinned->index).device.synchronize(vktune::Report::none);
    const Tensor host = download_with_gaps(target).copy_(source);
    const std::size_t bytes = host.storage().nbytes();
    gpu().device.upload(span_of(gpu(), target.mutable_data_ptr(), bytes), host.const_data_ptr(), bytes);
    return;
  }
  if (!target.is_non_overlapping_and_dense() || (is_queued && !is_direct)) {
    const Tensor staged = dense_twin(is_queued ? source : target);
    upload(source, staged, is_async);
    copy_tensor(staged, target, is_async);
    return;
  }
  const vktune::Span span = span_of(gpu(), target.mutable_data_ptr(), target.nbytes());
  if (is_queued) {
    gpu().device.upload(span, pinned->buffer, pinned->offset);
    if (!is_async) gpu().device.synchronize(vktune::Report::none);
    return;
  }
  if (pinned) gpu(pinned->index).device.synchronize(vktune::Report::none);
  const Tensor host = is_direct ? source : host_twin(target).copy_(source);
  gpu().device.upload(span, host.const_data_ptr(), host.nbytes());
}

void download(const Tensor& source, const Tensor& target, bool is_async) {
  if (!source.is_non_overlapping_and_dense() && !can_move_elements(source)) {
    target.copy_(download_with_gaps(source));
    return;
  }
  if (!source.is_non_overlapping_and_dense()) {
    const Tensor staged = dense_twin(source);
    copy_tensor(source, staged, is_async);
    download(staged, target, is_async);
    return;
  }
  const bool is_direct = are_byte_for_byte(source, target);
  const Tensor host = is_direct ? target : host_twin(source);
  const vktune::Span span = span_of(gpu(), source.const_data_ptr(), source.nbytes());
  const auto pinned = is_async && is_direct ? find_pinned(host.const_data_ptr()) : std::nullopt;
  if (pinned && pinned->index == current_device()) {
    gpu().device.download(pinned->buffer, pinned->offset, span);
  } else {
    gpu().device.download(host.mutable_data_ptr(), span, host.nbytes());
  }
  if (!is_direct) target.copy_(host);
}

/// Returns false if no kernel can do it.
bool copy_within(const Tensor& source, const Tensor& target) {
  if (has_kernel_for(source, target)) {
    gpu().device.pointwise({.formula = has_same_signs(source, target) ? "copy" : "neg",
                            .inputs = {view(source)},
                            .outputs = {view(target)}});
    return true;
  }
  if (source.dtype() != target.dtype() || !has_same_signs(source, target) || !can_move_elements(source)) return false;
  gpu().device.pointwise({.formula = "copy", .inputs = {view_of_bits(source)}, .outputs = {view_of_bits(target)}});
  return true;
}

void copy_tensor(const Tensor& source, const Tensor& target, bool is_async) {
  TORCH_CHECK(at::is_expandable_to(source.sizes(), target.sizes()), "cannot copy a tensor of the shape ",
              source.sizes(), " into one of the shape ", target.sizes());
  at::assert_no_internal_overlap(target);
  if (target.numel() == 0) return;
  const c10::DeviceGuard guard(source.is_privateuseone() ? source.device() : target.device());
  if (source.is_cpu() && is_capturing()) {
    capture_upload(source, [=, kept = target.tensor_data()](const Tensor& host) { upload(host, kept, is_async); });
  } else if (source.is_cpu()) {
    upload(source, target, is_async);
  } else if (target.is_cpu() && is_async && is_capturing()) {
    now_or_in_replays([from = source.tensor_data(), to = target.tensor_data()] { download(from, to, true); });
  } else if (target.is_cpu()) {
    download(source, target, is_async);
  } else if (source.device() != target.device() || !copy_within(source, target)) {
    const at::ScalarType lacked = (find_dtype(source.scalar_type()) ? target : source).scalar_type();
    if (source.device() == target.device()) note_fallback("aten::copy_", Unsupported(lacked));
    const Tensor host = at::detail::empty_cpu(source.sizes(), source.scalar_type());
    target.copy_(host.copy_(source), is_async);  // either may be of another kind of device
  }
}

Scalar read_scalar(const Tensor& self) {
  TORCH_CHECK(self.numel() > 0, "a Tensor with 0 elements cannot be converted to Scalar");
  const Tensor host = at::detail::empty_cpu({}, self.scalar_type());
  gpu().device.download(host.mutable_data_ptr(), span_of(gpu(), self.const_data_ptr(), self.itemsize()),
                        self.itemsize());
  return host.item();
}

Tensor flip(const Tensor& self, IntArrayRef axes) {
  const auto flipped = at::dim_list_to_bitset(axes, static_cast<std::size_t>(self.dim()));
  vktune::Tensor source = view(self);
  for (std::size_t i = 0; i < source.shape.size() && self.numel() > 0; ++i) {
    if (!flipped[i]) continue;
    source.offset += (source.shape[i] - 1) * source.strides[i];
    source.strides[i] *= -1;
  }
  Tensor output = fresh_like(self);
  gpu().device.pointwise({.formula = "copy", .inputs = {source}, .outputs = {view(output)}});
  return output;
}

const AtStart kCopies([] {
  add_body("_copy_from", boxed(+[](const Tensor& source, const Tensor& target, bool is_async) {
             copy_tensor(source, target, is_async);
             return target;
           }));
  add_body("_copy_from_and_resize", boxed(+[](const Tensor& source, const Tensor& target) {
             if (target.sizes() != source.sizes() && source.is_non_overlapping_and_dense())
               target.resize_(source.sizes()).as_strided_(source.sizes(), source.strides());
             return target.resize_(source.sizes()).copy_(source);
           }));
  // Left to PyTorch, a lazily negated or conjugated tensor would be resolved by a copy, which is this operator.
  for (const c10::DispatchKey key : {c10::DispatchKey::Negative, c10::DispatchKey::Conjugate}) {
    for (const char* name : {"_copy_from", "_copy_from_and_resize"})
      new_library("aten", key).impl(name, torch::CppFunction::makeFallthrough());
  }
  add("_local_scalar_dense", read_scalar);
  add("flip", flip);
  add_out_form("narrow_copy.out", boxed(+[](const Tensor& self, std::int64_t axis, std::int64_t start,
                                            std::int64_t length) { return self.narrow(axis, start, length); }));
  add_out_form("conj_physical.out", boxed(+[](const Tensor& self) {
                 if (self.is_complex()) throw Unsupported(self.scalar_type());
                 return self;
               }));
});

}  // namespace
}  // namespace vk_torch
