"""Products, convolutions, attention, formulas, reductions and recurrences."""

import functools
import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from vktune.versus._calls.parts import DTYPES, Call, Problem, Uncaptured, aten, below, gradient, uniform

EPSILON = 1e-5

REDUCTIONS: dict[str, Callable[[Tensor, list[int]], object]] = {
    "sum": torch.sum,
    "mean": torch.mean,
    "prod": lambda x, axes: x.prod(*axes),
    "min": torch.amin,
    "max": torch.amax,
    "argmin": lambda x, axes: aten.argmin(x, *axes),
    "argmax": lambda x, axes: aten.argmax(x, *axes),
    "any": torch.any,
    "all": torch.all,
    "norm1": lambda x, axes: torch.linalg.vector_norm(x, 1, axes),
    "norm2": lambda x, axes: torch.linalg.vector_norm(x, 2, axes),
    "var_mean": torch.var_mean,
    "std_mean": torch.std_mean,
    "logsumexp": torch.logsumexp,
    **{
        name: lambda x, axes, name=name: getattr(torch, name)(x, *axes)  # type: ignore[misc]
        for name in ("cumsum", "cumprod", "cummin", "cummax", "logcumsumexp")
    },
}


def gemm(problem: Problem, dtype: torch.dtype) -> Call:
    if any(problem.get(key, problem["dtype"]) != problem["dtype"] for key in ("dtype_b", "dtype_c")):
        raise ValueError("only products of one dtype are compared")
    batch, m, n, k = (problem[key] for key in ("batch", "m", "n", "k"))

    def operand(rows: int, columns: int, transposed: bool) -> Tensor:
        stored = uniform([batch, columns, rows] if transposed else [batch, rows, columns], dtype).squeeze(0)
        return stored.mT if transposed else stored

    a, b = operand(m, k, problem["trans_a"]), operand(k, n, problem["trans_b"])
    return lambda: a @ b


def product(problem: Problem, dtype: torch.dtype) -> Call:
    batch, m, n, k = problem["batch"], problem["m"], problem["n"], problem["k"]
    dtypes = [DTYPES[problem.get(key) or problem["dtype"]] for key in ("dtype_b", "dtype_c")]
    if batch > 1 or [dtype, *dtypes] != [torch.int8, torch.int8, torch.int32]:
        return gemm(problem | {"trans_a": False, "trans_b": False}, dtype)
    a, b = uniform([m, k], dtype), uniform([k, n], dtype)
    return lambda: aten._int_mm(a, b)


def conv(problem: Problem, dtype: torch.dtype) -> Call:
    groups, rank = problem["groups"], len(problem["input"])

    def image(shape: list[int]) -> Tensor:
        if problem["layout"] == "nchw":
            return uniform(shape, dtype)
        return uniform([shape[0], *shape[2:], shape[1]], dtype).movedim(-1, 1)

    x = image([problem["batch"], problem["in_channels"], *problem["input"]])
    weight = image([problem["out_channels"], problem["in_channels"] // groups, *problem["kernel"]])
    geometry = (problem["stride"], problem["padding"], problem["dilation"], False, [0] * rank, groups)
    if problem["pass"] == "forward":
        return lambda: aten.convolution(x, weight, None, *geometry)
    dy = aten.convolution(x, weight, None, *geometry).uniform_(-1, 1)
    wanted = [problem["pass"] == "backward_data", problem["pass"] == "backward_weight", False]
    return lambda: aten.convolution_backward(dy, x, weight, None, *geometry, wanted)


def attention(problem: Problem, dtype: torch.dtype) -> Call:
    """On the back end that PyTorch picks."""
    is_backward = problem["pass"] == "backward"

    def operand(heads: str, length: str, size: str) -> Tensor:
        return uniform([problem[key] for key in ("batch", heads, length, size)], dtype).requires_grad_(is_backward)

    query = operand("heads", "q_len", "head_dim")
    key = operand("kv_heads", "kv_len", "head_dim")
    value = operand("kv_heads", "kv_len", "value_dim")

    def forward() -> Tensor:
        is_grouped = problem["kv_heads"] != problem["heads"]
        return scaled_dot_product_attention(query, key, value, is_causal=bool(problem["causal"]), enable_gqa=is_grouped)

    if not is_backward:
        return forward
    output = forward()
    if output.grad_fn is None or "ScaledDotProduct" not in output.grad_fn.name():
        raise ValueError(f"PyTorch has no fused kernel for {problem['problem']}")
    return gradient(output, query)


def pointwise(problem: Problem, dtype: torch.dtype) -> Call:
    kind, shape, layout = problem["kind"], problem["shape"], problem["layout"]
    # A graph would hand a plain copy to the slower copy engine, so a kernel that moves the same bytes stands in.
    name = "neg" if kind == "copy" and layout != "transposed" else kind
    count = 1 if kind == "copy" else sum(each.type.kind() == "TensorType" for each in schema(name).arguments)
    if layout == "list":
        lists = [[uniform(shape[1:], dtype) for _ in range(shape[0])] for _ in range(count)]
        return lambda: getattr(torch, f"_foreach_{name}")(*lists)
    inputs = [uniform(shape, dtype) for _ in range(count)]
    if layout == "broadcast":
        inputs[-1] = uniform(shape[1:], dtype)
    if layout == "transposed":
        inputs[-1] = uniform([shape[0], shape[2], shape[1]], dtype).mT
    if name == "copy":
        return lambda: inputs[0].contiguous()
    return lambda: getattr(aten, name)(*inputs)


def schema(name: str) -> Any:
    packet = getattr(aten, name)
    return getattr(packet, "Tensor" if "Tensor" in packet.overloads() else "default")._schema


def softmax(problem: Problem, x: Tensor) -> Call:
    kind, (axis,) = problem["kind"], problem["axes"]
    if problem["pass"] == "forward":
        return lambda: getattr(aten, f"_{kind}")(x, axis, False)
    dy = uniform(problem["shape"], x.dtype)
    return lambda: getattr(aten, f"_{kind}_backward_data")(dy, x, axis, x.dtype)


def layer_norm(problem: Problem, x: Tensor) -> Call:
    row = problem["shape"][-1:]
    weight, bias = uniform(row, x.dtype), uniform(row, x.dtype)
    if problem["pass"] == "forward":
        return lambda: aten.native_layer_norm(x, row, weight, bias, EPSILON)
    _, mean, rstd = aten.native_layer_norm(x, row, weight, bias, EPSILON)
    dy = uniform(problem["shape"], x.dtype)
    return lambda: aten.native_layer_norm_backward(dy, x, row, mean, rstd, weight, bias, [True] * 3)


def rms_norm(problem: Problem, x: Tensor) -> Call:
    row = problem["shape"][-1:]
    weight = uniform(row, x.dtype)
    if problem["pass"] == "forward":
        return lambda: aten._fused_rms_norm(x, row, weight, EPSILON)
    _, rstd = aten._fused_rms_norm(x, row, weight, EPSILON)
    dy = uniform(problem["shape"], x.dtype)
    return lambda: aten._fused_rms_norm_backward(dy, x, row, rstd, weight, [True] * 2)


def group_norm(problem: Problem, x: Tensor) -> Call:
    """PyTorch's kernels take only NCHW, so it is not charged for the copy that channels-last would cost it."""
    batch, groups, members, pixels = (x if problem["axes"] == [2, 3] else x.permute(0, 2, 3, 1)).shape
    x = x.view(batch, groups * members, pixels)
    weight, bias = uniform([groups * members], x.dtype), uniform([groups * members], x.dtype)
    sizes = (*x.shape, groups)
    if problem["pass"] == "forward":
        return lambda: aten.native_group_norm(x, weight, bias, *sizes, EPSILON)
    _, mean, rstd = aten.native_group_norm(x, weight, bias, *sizes, EPSILON)
    dy = uniform(list(x.shape), x.dtype)
    return lambda: aten.native_group_norm_backward(dy, x, mean, rstd, weight, *sizes, [True] * 3)


def as_images(x: Tensor, axes: list[int]) -> Tensor:
    """A key has merged the pixels. They become a square again, where they were one."""
    if axes == [0]:
        batch = math.gcd(x.shape[0], 32)
        x = x.view(batch, -1, x.shape[1]).mT
    if x.dim() == 2:
        x = x[None]
    side = math.isqrt(x.shape[2])
    return torch.unflatten(x, 2, (side if side * side == x.shape[2] else 1, -1))


def batch_norm(problem: Problem, x: Tensor) -> Call:
    """Through the entry that torch.nn uses, which picks cuDNN where that applies."""
    x = as_images(x, problem["axes"])
    weight, bias = (uniform([x.shape[1]], torch.promote_types(x.dtype, torch.float32)) for _ in range(2))

    def forward() -> Any:
        return aten._batch_norm_impl_index(x, weight, bias, None, None, True, 0.1, EPSILON, True)

    if problem["pass"] == "forward":
        return forward
    _, mean, rstd, reserve, index = forward()
    dy = torch.empty_like(x).uniform_(-1, 1)
    return lambda: aten._batch_norm_impl_index_backward(
        index, x, dy, weight, None, None, mean, rstd, True, EPSILON, [True] * 3, reserve
    )


FUSED = {
    "softmax": softmax,
    "log_softmax": softmax,
    "layer_norm": layer_norm,
    "rms_norm": rms_norm,
    "group_norm": group_norm,
    "batch_norm": batch_norm,
}


def reduce(problem: Problem, dtype: torch.dtype) -> Call:
    x = uniform(problem["shape"], dtype)
    if problem["kind"] in FUSED:
        return FUSED[problem["kind"]](problem, x)
    return lambda: REDUCTIONS[problem["kind"]](x, problem["axes"])


def recurrence(problem: Problem, dtype: torch.dtype) -> Call:
    """PyTorch also multiplies the inputs by their weights, so there is only one input, and no weight has a gradient."""
    cell, directions, is_backward = problem["cell"], problem["directions"], problem["pass"] == "backward"
    is_training = is_backward or bool(problem["saves"])
    kind = {"lstm": torch.nn.LSTM, "gru": torch.nn.GRU}.get(cell, functools.partial(torch.nn.RNN, nonlinearity=cell))
    layer = kind(1, problem["hidden"], bidirectional=directions == 2, dtype=dtype)
    layer.requires_grad_(False).train(is_training)
    x = uniform([problem["steps"], problem["batch"], 1], dtype).requires_grad_(is_training)
    return gradient(layer(x)[0], x) if is_backward else lambda: layer(x)


def ctc(problem: Problem, dtype: torch.dtype) -> Call:
    """With the tuner's lengths."""
    steps, batch, classes, labels = (problem[key] for key in ("steps", "batch", "classes", "labels"))
    log_probs = uniform([steps, batch, classes], dtype).log_softmax(-1)
    durations = [steps - steps * (i % 5) // 16 for i in range(batch)]
    lengths = [min(labels - labels * (i % 7) // 12, (each + 1) // 2) for i, each in enumerate(durations)]
    arguments = (log_probs, below(max(classes - 1, 1), [batch, labels]) + (classes > 1), durations, lengths)
    if problem["pass"] == "forward":
        return Uncaptured(lambda: aten._ctc_loss(*arguments))
    losses, log_alpha = aten._ctc_loss(*arguments)
    grad_losses = uniform([batch], dtype)
    return Uncaptured(lambda: aten._ctc_loss_backward(grad_losses, *arguments, losses, log_alpha, 0))
