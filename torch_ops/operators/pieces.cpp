// Operators that join tensors, or take one apart, in one launch.

#include <ATen/WrapDimUtils.h>
#include <c10/util/accumulate.h>
#include <c10/util/safe_numerics.h>

#include <numeric>

#include "torch_ops/operators/lists.hpp"
#include "torch_ops/structured.hpp"

namespace vk_torch {
namespace {

void concatenate(Outputs outputs, const IValue& tensors, std::int64_t axis) {
  if (outputs[0].numel() == 0) return;
  Views pieces;
  for (const IValue& piece : tensors.toListRef()) {
    if (piece.toTensor().numel() > 0) pieces.add_view(piece.toTensor());
  }
  gpu().device.run(vktune::Concatenation{.pieces = pieces.all(), .axis = axis, .output = view(outputs[0])});
}

/// Lists that promote, and those that are an error, are left to PyTorch's composition.
const Tensor& model_of_alike(Arguments tensors) {
  if (tensors.empty()) throw Unsupported();
  const Tensor& model = tensors.front().toTensor();
  for (const IValue& each : tensors) {
    if (each.toTensor().dtype() != model.dtype() || each.toTensor().device() != model.device()) throw Unsupported();
  }
  return model;
}

Tensor stack_pieces(const IValue& tensors, std::int64_t axis) {
  const Tensor& model = model_of_alike(tensors.toListRef());
  const std::int64_t along = c10::maybe_wrap_dim(axis, model.dim() + 1);
  // PyTorch may give such a stack a layout with its channels last.
  const Tensor joined = along == model.dim() && along > 2 ? model.unsqueeze(along) : model;
  if (joined.suggest_memory_format() != at::MemoryFormat::Contiguous) throw Unsupported();
  Views pieces;
  for (const IValue& each : tensors.toListRef()) {
    const Tensor& piece = each.toTensor();
    if (piece.sizes() != model.sizes()) throw Unsupported();
    vktune::Tensor& added = pieces.add_view(piece);
    added.shape.insert(added.shape.begin() + along, 1);
    added.strides.insert(added.strides.begin() + along, 1);
  }
  at::DimVector shape(model.sizes());
  shape.insert(shape.begin() + along, std::ssize(pieces.all()));
  Tensor output = fresh(shape, model.scalar_type());
  gpu().device.run(vktune::Concatenation{.pieces = pieces.all(), .axis = along, .output = view(output)});
  return output;
}

/// The shape of each part, one after the other.
template <typename Visit>
void for_each_part(const Tensor& self, IntArrayRef sizes, std::int64_t axis, const Visit& visit) {
  if (self.dim() == 0 || std::ranges::any_of(sizes, [](std::int64_t size) { return size < 0; })) throw Unsupported();
  if (std::reduce(sizes.begin(), sizes.end()) != self.size(axis)) throw Unsupported();
  at::DimVector shape(self.sizes());
  for (const std::int64_t size : sizes) {
    shape[static_cast<std::size_t>(c10::maybe_wrap_dim(axis, self.dim()))] = size;
    visit(IntArrayRef(shape));
  }
}

void split_into(const Tensor& self, IntArrayRef sizes, std::int64_t axis, const IValue& outs) {
  if (outs.toListRef().size() != sizes.size()) throw Unsupported();
  Views pieces;
  for_each_part(self, sizes, axis, [&](IntArrayRef shape) {
    const Tensor& out = outs.toListRef()[pieces.all().size()].toTensor();
    if (out.sizes() != shape || out.dtype() != self.dtype() || out.device() != self.device()) throw Unsupported();
    pieces.add_view(out);
  });
  gpu().device.run(vktune::Split{.input = view(self), .axis = axis, .pieces = pieces.all()});
}

std::vector<Tensor> split_by_sizes(const Tensor& self, IntArrayRef sizes, std::int64_t axis) {
  std::vector<Tensor> parts;
  Views pieces;
  for_each_part(self, sizes, axis,
                [&](IntArrayRef shape) { pieces.add_view(parts.emplace_back(fresh(shape, self.scalar_type()))); });
  gpu().device.run(vktune::Split{.input = view(self), .axis = axis, .pieces = pieces.all()});
  return parts;
}

/// Each tensor is padded to a multiple of `chunks` along the axis. A row of the result has one chunk of each.
Tensor join_chunks_as(Arguments tensors, std::int64_t axis, std::int64_t chunks, const Tensor& out) {
  const Tensor& model = model_of_alike(tensors);
  if (chunks < 1 || axis < 0 || axis >= model.dim()) throw Unsupported();
  const IntArrayRef leading = model.sizes().slice(0, static_cast<std::size_t>(axis));
  const std::int64_t outer = c10::multiply_integers(leading);
  Views pieces;
  std::vector<std::int64_t> corners;
  std::int64_t width = 0;
  bool is_padded = false;
  for (const IValue& each : tensors) {
    const Tensor& tensor = each.toTensor();
    if (tensor.dim() <= axis || tensor.sizes().slice(0, leading.size()) != leading) throw Unsupported();
    if (tensor.numel() == 0 || !tensor.is_contiguous()) throw Unsupported();
    const std::int64_t length = tensor.numel() / outer;
    const std::int64_t chunk = (tensor.size(axis) + chunks - 1) / chunks * (length / tensor.size(axis));
    const auto add_rows = [&](std::int64_t first, std::int64_t rows, std::int64_t columns) {
      vktune::Tensor& piece = pieces.add_view(tensor);
      piece.shape = {outer, rows, columns};
      piece.strides = {length, chunk, 1};
      piece.offset += first * chunk;
      corners.insert(corners.end(), {0, first, width});
    };
    add_rows(0, length / chunk, chunk);
    if (length % chunk > 0) add_rows(length / chunk, 1, length % chunk);
    is_padded = is_padded || length < chunks * chunk;
    width += chunk;
  }
  at::DimVector shape(leading);
  shape.append({chunks, width});
  if (out.defined() && (out.sizes() != IntArrayRef(shape) || !out.is_contiguous())) throw Unsupported();
  Tensor output = out.defined() ? out : fresh(shape, model.scalar_type());
  vktune::Tensor whole = view(output);
  whole.shape = {outer, chunks, width};
  whole.strides.clear();
  if (is_padded) output.zero_();
  gpu().device.run(vktune::Concatenation{.pieces = pieces.all(), .output = whole, .corners = corners});
  return output;
}

Tensor join_diagonally(const IValue& tensors) {
  const Tensor& model = model_of_alike(tensors.toListRef());
  Views pieces;
  std::vector<std::int64_t> corners;
  std::array<std::int64_t, 2> shape = {0, 0};
  for (const IValue& each : tensors.toListRef()) {
    if (each.toTensor().dim() > 2) throw Unsupported();
    vktune::Tensor& piece = pieces.add_view(each.toTensor());
    piece.shape.insert(piece.shape.begin(), 2 - piece.shape.size(), 1);
    piece.strides.insert(piece.strides.begin(), 2 - piece.strides.size(), 1);
    corners.insert(corners.end(), shape.begin(), shape.end());
    shape = {shape[0] + piece.shape[0], shape[1] + piece.shape[1]};
  }
  Tensor output = fresh(shape, model.scalar_type()).zero_();
  gpu().device.run(vktune::Concatenation{.pieces = pieces.all(), .output = view(output), .corners = corners});
  return output;
}

/// Each axis that is shifted cuts every piece in two. PyTorch's composition takes the other layouts, which it keeps.
Tensor roll_pieces(const Tensor& self, IntArrayRef shifts, IntArrayRef axes) {
  constexpr std::size_t kMostAxes = 4;
  const bool is_flat = axes.empty() && shifts.size() == 1;
  const bool is_plain = self.is_contiguous() && self.suggest_memory_format() == at::MemoryFormat::Contiguous;
  if (!is_plain || self.numel() == 0 || self.dim() == 0 || shifts.empty() || shifts.size() > kMostAxes ||
      (!is_flat && shifts.size() != axes.size()))
    return at::native::roll(self, shifts, axes);
  Tensor output = fresh(self.sizes(), self.scalar_type());
  std::vector<vktune::Tensor> pieces = {view(self)};
  vktune::Tensor whole = view(output);
  if (is_flat) {
    whole.shape = pieces[0].shape = {self.numel()};
    whole.strides = pieces[0].strides = {1};
  }
  const std::size_t rank = whole.shape.size();
  std::vector<std::int64_t> moves(rank);
  for (std::size_t i = 0; i < shifts.size(); ++i) {
    const auto axis = static_cast<std::size_t>(is_flat ? 0 : c10::maybe_wrap_dim(axes[i], self.dim()));
    moves[axis] = (moves[axis] + (shifts[i] % whole.shape[axis]) + whole.shape[axis]) % whole.shape[axis];
  }
  std::vector<std::int64_t> corners(rank);
  for (std::size_t axis = 0; axis < rank; ++axis) {
    for (std::size_t i = 0, count = pieces.size(); i < count && moves[axis] > 0; ++i) {
      vktune::Tensor end = pieces[i];
      pieces[i].shape[axis] -= moves[axis];
      end.shape[axis] = moves[axis];
      end.offset += pieces[i].shape[axis] * end.strides[axis];
      pieces.push_back(std::move(end));
      for (std::size_t each = 0; each < rank; ++each) corners.push_back(corners[(i * rank) + each]);
      corners[(i * rank) + axis] = moves[axis];
    }
  }
  gpu().device.run(vktune::Concatenation{.pieces = pieces, .output = whole, .corners = corners});
  return output;
}

/// A copy, with an axis of stride 0 before each of the input's.
Tensor repeat_tiles(const Tensor& self, IntArrayRef repeats) {
  constexpr std::size_t kMostAxes = 32;
  if (std::cmp_less(repeats.size(), self.dim()) || repeats.size() > kMostAxes) throw Unsupported();
  const vktune::Tensor given = view(self);
  const std::size_t added = repeats.size() - given.shape.size();
  vktune::Tensor source{.data = given.data, .dtype = given.dtype, .offset = given.offset};
  at::DimVector shape;
  for (std::size_t i = 0; i < repeats.size(); ++i) {
    const std::int64_t size = i < added ? 1 : given.shape[i - added];
    if (repeats[i] < 0 || c10::mul_overflows(repeats[i], size, &shape.emplace_back())) throw Unsupported();
    source.shape.insert(source.shape.end(), {repeats[i], size});
    source.strides.insert(source.strides.end(), {0, i < added ? 0 : given.strides[i - added]});
  }
  Tensor output = fresh(shape, self.scalar_type());
  if (output.numel() == 0) return output;
  const vktune::Tensor target{.data = view(output).data, .dtype = source.dtype, .shape = source.shape};
  gpu().device.pointwise({.formula = "copy", .inputs = {source}, .outputs = {target}});
  return output;
}

/// For an operator whose composition PyTorch keeps under the key for those that are not functional.
void add_or_compose(const std::string& name, const Body& body) {
  add_body(name, [body, op = c10::Dispatcher::singleton().findSchemaOrThrow(("aten::" + name).c_str(), "")](
                     Arguments arguments, Results& results) {
    try {
      body(arguments, results);
    } catch (const Unsupported&) {
      torch::jit::Stack stack = arguments.vec();
      op.callBoxedForDispatchKey(c10::DispatchKey::CompositeExplicitAutogradNonFunctional, stack);
      results.assign(stack.begin(), stack.end());
    }
  });
}

const AtStart kPieces([] {
  add_structured<at::meta::structured_cat>("cat", concatenate);
  add("roll", roll_pieces);
  add_body("stack", boxed(stack_pieces), Otherwise::composite);
  add_body("block_diag", boxed(join_diagonally), Otherwise::composite);
  add_body("repeat", boxed(repeat_tiles), Otherwise::composite);
  add_body("split_with_sizes_copy.out", boxed(split_into), Otherwise::composite);
  add_or_compose("split_with_sizes_copy", boxed(split_by_sizes));
  add_body("_chunk_cat", boxed(+[](const IValue& tensors, std::int64_t axis, std::int64_t chunks) {
             return join_chunks_as(tensors.toListRef(), axis, chunks, {});
           }),
           Otherwise::composite);
  add_body("_chunk_cat.out",
           boxed(+[](const IValue& tensors, std::int64_t axis, std::int64_t chunks, const Tensor& out) {
             return join_chunks_as(tensors.toListRef(), axis, chunks, out);
           }),
           Otherwise::composite);
});

}  // namespace
}  // namespace vk_torch
