"""Rows for products, convolutions, attention, norms, recurrences and losses."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from vktune.versus._operators.rows import Inputs, Row, Size, call

MATRICES = ((4096, 2560, 2560), (600, 1500, 900), (4, 8192, 4096))
BATCHES = ((96, 384, 384, 64), (4096, 32, 32, 32))


def _mm(t: Inputs, m: int, n: int, k: int) -> Callable[[], Any]:
    return call(torch.mm, t.x(m, k), t.x(k, n))


def _mm_with_nan(t: Inputs, m: int, n: int, k: int) -> Callable[[], Any]:
    """A column of NaN on the left reaches every result."""
    return call(torch.mm, t.fixed(m, k).index_fill(1, t.steps(1), torch.nan), t.fixed(k, n))


def _linear(function: Callable[..., Tensor]) -> Callable[..., Any]:
    return lambda t, m, n, k: call(function, t.x(n), t.x(m, k), t.x(n, k).T)


PRODUCTS = [
    Row("mm", _mm, *MATRICES),
    Row("mm, wide", _mm, *MATRICES, dtypes="f64"),
    Row("mm, with NaN", _mm_with_nan, *MATRICES[:2], dtypes="f32"),
    Row("addmm", _linear(torch.addmm), *MATRICES),
    Row("_addmm_activation", _linear(torch._addmm_activation), *MATRICES),
    Row("bmm", lambda t, b, m, n, k: call(torch.bmm, t.x(b, m, k), t.x(b, k, n)), *BATCHES),
    Row("baddbmm", lambda t, b, m, n, k: call(torch.baddbmm, t.x(b, m, n), t.x(b, m, k), t.x(b, k, n)), *BATCHES),
    Row(
        "addbmm",
        lambda t, b, m, n, k: call(torch.addbmm, t.x(m, n), t.x(b, m, k), t.x(b, k, n)),
        BATCHES[0],
        (8, 1024, 1024, 512),
    ),
    Row("addmv", lambda t, m, n: call(torch.addmv, t.x(m), t.x(m, n), t.x(n)), (8192, 4096), (200_000, 50)),
    Row("addr", lambda t, m, n: call(torch.addr, t.x(m, n), t.x(m), t.x(n)), (8192, 4096), (700, 900)),
    Row(
        "_int_mm",
        lambda t, m, n, k: call(torch._int_mm, t.fixed(m, k), t.fixed(n, k).T),
        *((4096, 4096, 4096), (512, 3072, 768), (32, 11008, 4096)),
        dtypes="i8",
    ),
    Row(
        "cdist",
        lambda t, p, m, n, k: call(torch.cdist, t.x(m, k), t.x(n, k), p),
        *((2, 4096, 4096, 128), (1, 1000, 2000, 64)),
        dtypes="f32",
        serves="_cdist_forward _cdist",
    ),
    Row(
        "pdist",
        lambda t, *s: call(torch.pdist, t.x(*s)),
        (2000, 64),
        (256, 512),
        dtypes="f32",
        serves="_pdist_forward _pdist",
    ),
    Row(
        "linalg_matrix_exp",
        lambda t, *s: call(torch.matrix_exp, t.x(*s, low=-0.1, high=0.1)),
        (512, 512),
        (2000, 8, 8),
        dtypes="f32",
    ),
]


def _convolution(name: str, *sizes: Size, is_depthwise: bool = False, is_transposed: bool = False) -> Row:
    """A size is the kernel, the stride, the output's channels, and then the image."""

    def make(t: Inputs, kernel: int, stride: int, outputs: int, layout: str, *shape: int) -> Callable[[], Any]:
        axes, groups = len(shape) - 2, shape[1] if is_depthwise else 1
        channels = (shape[1], outputs) if is_transposed else (outputs, shape[1] // groups)
        weights = t.image(layout, *channels, *[kernel] * axes)
        function = getattr(functional, f"conv{'_transpose' * is_transposed}{axes}d")
        return call(function, t.image(layout, *shape), weights, t.x(outputs), stride, kernel // 2, groups=groups)

    return Row(name, make, *sizes, serves="convolution_overrideable convolution_backward_overrideable")


CONVOLUTIONS = [
    _convolution("conv1d", (7, 1, 256, "first", 16, 256, 2000), (10, 5, 512, "first", 8, 1, 80000)),
    _convolution("conv2d", (3, 1, 160, "last", 16, 160, 40, 40), (5, 2, 96, "first", 16, 48, 90, 90)),
    _convolution("conv3d", (3, 1, 64, "first", 2, 32, 48, 48, 48), (3, 2, 256, "last", 8, 128, 8, 28, 28)),
    _convolution(
        "conv_transpose2d",
        (4, 2, 128, "first", 16, 256, 32, 32),
        (3, 2, 64, "last", 8, 128, 64, 64),
        is_transposed=True,
    ),
    _convolution(
        "conv_transpose3d",
        (3, 2, 32, "first", 2, 64, 24, 24, 24),
        (2, 2, 64, "last", 2, 128, 16, 16, 16),
        is_transposed=True,
    ),
    _convolution(
        "conv1d, depthwise",
        (4, 1, 1536, "first", 8, 1536, 1024),
        (31, 1, 512, "first", 32, 512, 400),
        is_depthwise=True,
    ),
    _convolution(
        "conv2d, depthwise",
        (7, 1, 128, "last", 32, 128, 56, 56),
        (5, 2, 240, "last", 64, 240, 28, 28),
        (13, 1, 256, "first", 32, 256, 32, 32),
        is_depthwise=True,
    ),
    _convolution(
        "conv3d, depthwise",
        (3, 1, 96, "first", 8, 96, 16, 28, 28),
        (5, 1, 64, "last", 2, 64, 32, 32, 32),
        is_depthwise=True,
    ),
]


def _attention(name: str, *sizes: Size) -> Row:
    def make(t: Inputs, batch: int, heads: int, queries: int, keys: int, width: int) -> Callable[[], Any]:
        q, k, v = (t.x(batch, heads, length, width, low=-1, high=1) for length in (queries, keys, keys))
        return call(functional.scaled_dot_product_attention, q, k, v)

    return Row(name, make, *sizes, serves="_scaled_dot_product_fused_attention_overrideable")


def _fast_path(t: Inputs, is_whole_layer: bool, batch: int, length: int, width: int) -> Callable[[], Any]:
    x, heads = t.fixed(batch, length, width), width // 64
    if is_whole_layer:
        layer = t.layer(lambda: nn.TransformerEncoderLayer(width, heads, batch_first=True))
        return torch.no_grad()(call(layer.eval(), x))
    layer = t.layer(lambda: nn.MultiheadAttention(width, heads, batch_first=True))
    return torch.no_grad()(call(layer.eval(), x, x, x, need_weights=False))


ATTENTION = [
    _attention("attention", (8, 16, 1500, 1500, 64), (2, 24, 2048, 2048, 128), (256, 4, 49, 49, 32)),
    _attention("attention, wide heads", (1, 1, 4096, 4096, 512), (2, 8, 1024, 1024, 256), (2, 8, 1024, 77, 160)),
    _attention("attention, few queries", (1, 32, 1, 16000, 128), (2, 8, 32, 20000, 64), (4, 16, 100, 4096, 64)),
    Row("_native_multi_head_attention", _fast_path, (False, 32, 256, 512), (False, 4, 100, 256)),
    Row("_transformer_encoder_layer_fwd", _fast_path, (True, 32, 256, 512), (True, 4, 100, 256)),
]

TOKENS = ((8192, 2560), (50000, 96))
FEATURES = (("first", 32, 96, 60, 60), ("last", 32, 320, 32, 32), ("first", 4096, 512))


def _norm(make: Callable[[int], nn.Module]) -> Callable[..., Any]:
    return lambda t, layout, *s: call(t.layer(lambda: make(s[1])), t.image(layout, *s))


def _batch_norm(t: Inputs, is_training: bool, layout: str, *shape: int) -> Callable[[], Any]:
    layer = t.layer(lambda: (nn.BatchNorm2d if len(shape) == 4 else nn.BatchNorm1d)(shape[1]))
    return call(layer.train(is_training), t.image(layout, *shape))


def _batch_norm_steps(t: Inputs, layout: str, *shape: int) -> Callable[[], Any]:
    """What `SyncBatchNorm` runs in one process, forward and backward."""
    x, gradient = (t.image(layout, *shape).detach() for _ in range(2))
    weight = t.fixed(shape[1]).float()
    count = torch.full([1], x.numel() // shape[1], device=t.device, dtype=torch.int32)
    running = weight.clone(), weight.abs()

    def run() -> Any:
        mean, scale = (each[None] for each in torch.batch_norm_stats(x, 1e-5))
        moments = torch.batch_norm_gather_stats_with_counts(x, mean, scale, *running, 0.1, 1e-5, count.float())
        y = torch.batch_norm_elemt(x, weight, weight, *moments, 1e-5)
        sums = torch.batch_norm_backward_reduce(gradient, x, *moments, weight, True, True, True)[:2]
        return y, torch.batch_norm_backward_elemt(gradient, x, *moments, weight, *sums, count)

    return run


NORMS = [
    Row("_softmax", lambda t, axis, *s: call(torch.softmax, t.x(*s), axis), (1, 40000, 577), (1, 8, 21, 256, 256)),
    Row("_log_softmax", lambda t, axis, *s: call(torch.log_softmax, t.x(*s), axis), (1, 1024, 32000), (1, 500_000, 10)),
    Row("native_layer_norm", _norm(nn.LayerNorm), *(("first", *each) for each in TOKENS)),
    Row("_fused_rms_norm", _norm(call(nn.RMSNorm, eps=1e-6)), *(("first", *each) for each in TOKENS)),
    Row("native_group_norm", _norm(call(nn.GroupNorm, 32)), *FEATURES[:2], ("first", 1, 128, 512, 512)),
    Row("instance_norm", _norm(call(nn.InstanceNorm2d, affine=True)), *FEATURES[:2]),
    Row(
        "native_batch_norm",
        _batch_norm,
        *((True, *each) for each in FEATURES),
        serves="batch_norm _batch_norm_with_update _native_batch_norm_legit",
    ),
    Row("native_batch_norm, evaluating", _batch_norm, *((False, *each) for each in FEATURES)),
    Row(
        "batch_norm_stats",
        _batch_norm_steps,
        *FEATURES[:2],
        serves="""batch_norm_backward_elemt batch_norm_backward_reduce batch_norm_elemt batch_norm_gather_stats
            batch_norm_gather_stats_with_counts batch_norm_update_stats""",
    ),
    Row(
        "_weight_norm_interface",
        lambda t, *s: call(torch._weight_norm, t.x(*s), t.x(s[0], 1, 1)),
        *((1024, 1024, 7), (256, 256, 3)),
    ),
]


def _recurrent(name: str, kind: Callable[..., nn.Module]) -> Row:
    def make(t: Inputs, steps: int, batch: int, width: int, layers: int, both_ways: bool) -> Callable[[], Any]:
        layer = t.layer(lambda: kind(width, width, layers, bidirectional=both_ways))
        return call(layer, t.x(steps, batch, width))

    return Row(name, make, (100, 64, 512, 2, False), (400, 16, 256, 1, True), (50, 256, 64, 1, False))


def _cell(name: str, kind: Callable[..., nn.Module]) -> Row:
    def make(t: Inputs, batch: int, width: int) -> Callable[[], Any]:
        return call(t.layer(lambda: kind(width, width)), t.x(batch, width))

    return Row(name, make, (1024, 1024), (32, 256), serves=f"{name}_backward_impl")


def _ctc(t: Inputs, steps: int, batch: int, letters: int, length: int) -> Callable[[], Any]:
    scores = t.leaf(t.fixed(steps, batch, letters).log_softmax(2))
    targets = t.index(letters - 1, batch, length) + 1
    return call(functional.ctc_loss, scores, targets, torch.full([batch], steps), torch.full([batch], length))


RECURRENCES = [
    _recurrent("lstm", nn.LSTM),
    _recurrent("gru", nn.GRU),
    _recurrent("rnn_tanh", nn.RNN),
    _recurrent("rnn_relu", call(nn.RNN, nonlinearity="relu")),
    _cell("_thnn_fused_lstm_cell", nn.LSTMCell),
    _cell("_thnn_fused_gru_cell", nn.GRUCell),
    Row("ctc_loss", _ctc, (500, 32, 32, 120), (150, 64, 5000, 25), dtypes="f32", serves="_ctc_loss"),
]

PAIRS = ((16, 3, 512, 512), (4096, 80))
CLASSES = ((4096, 32000), (256, 1000), (8, 21, 256, 256))


def _of_pairs(name: str) -> Row:
    return Row(name, lambda t, *s: call(getattr(functional, name), t.unit(*s), t.fixed(*s, low=0, high=1)), *PAIRS)


def _of_classes(name: str, function: Callable[..., Tensor], *sizes: Size, serves: str = "") -> Row:
    return Row(name, lambda t, n, c, *s: call(function, t.x(n, c, *s), t.index(c, n, *s)), *sizes, serves=serves)


def _several_labels(t: Inputs, count: int, classes: int) -> Callable[[], Any]:
    labels = torch.where(t.steps(classes) < 4, t.steps(classes) + t.index(classes - 4, count, 1), -1)
    return call(functional.multilabel_margin_loss, t.x(count, classes), labels)


LOSSES = [
    *map(_of_pairs, ["binary_cross_entropy", "binary_cross_entropy_with_logits", "huber_loss", "l1_loss"]),
    *map(_of_pairs, ["mse_loss", "smooth_l1_loss", "soft_margin_loss"]),
    _of_classes("cross_entropy_loss", functional.cross_entropy, *CLASSES),
    _of_classes("cross_entropy_loss, smoothed", call(functional.cross_entropy, label_smoothing=0.1), *CLASSES[:2]),
    _of_classes("nll_loss", functional.nll_loss, *CLASSES, serves="nll_loss_forward nll_loss2d nll_loss2d_forward"),
    _of_classes("multi_margin_loss", functional.multi_margin_loss, (4096, 1000), (256, 10)),
    Row("multilabel_margin_loss", _several_labels, (4096, 300), (256, 20), serves="multilabel_margin_loss_forward"),
    Row(
        "cosine_embedding_loss",
        lambda t, *s: call(functional.cosine_embedding_loss, t.x(*s), t.x(*s), 2 * t.index(2, s[0]) - 1),
        *((16384, 768), (256, 384)),
    ),
]
