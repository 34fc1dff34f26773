"""Every way in which an entry is held to less than the CPU's result, with its reason."""

import re
from dataclasses import dataclass

import torch

# Their numbers come from another generator, so only shapes and dtypes are compared. test_random.py tests the laws.
RANDOM = {
    *("bernoulli", "cauchy", "exponential", "geometric", "log_normal", "multinomial", "uniform"),
    *("normal", "normal.in_place", "normal.number_mean", "pca_lowrank", "svd_lowrank"),
    *("rand_like", "randint", "randint_like", "randn", "randn_like"),
    *(f"nn.functional.{name}" for name in ("alpha_dropout", "dropout", "dropout2d", "dropout3d", "rrelu")),
    "nn.functional.feature_alpha_dropout.with_train",
}

# Their results hold uninitialised memory, so only shapes and dtypes are compared.
UNDEFINED = {"empty", "empty_like", "empty_permuted", "empty_strided", "new_empty", "new_empty_strided"}

# Of equal values they may name any. The indices must point at the values, and gradients are compared without ties.
TIED = {"kthvalue", "median", "mode", "msort", "nanmedian", "topk"}

# As on CUDA, their statistics are f32 for a half input. They are compared once rounded, as the CPU's are.
WIDE_STATISTICS = {"native_batch_norm", "_native_batch_norm_legit", "_batch_norm_with_update", "native_layer_norm"}

# In a half dtype they are held to the CPU's float32 result, rounded. The CPU places the windows of fractional pooling
# in the half, where "vk" and CUDA use float32, and it has no half kernels for the others.
WIDE_REFERENCE = {
    *("nn.functional.fractional_max_pool2d", "nn.functional.fractional_max_pool3d"),
    *("nn.FractionalMaxPool2d", "nn.FractionalMaxPool3d"),
    *("nn.AvgPool3d", "nn.CTCLoss", "nn.LPPool3d", "nn.MultiLabelMarginLoss", "nn.MultiMarginLoss"),
}

# These may stay on the CPU, and are left out of the share that runs on the GPU.
MAY_FALL_BACK = {
    "Dense factorisations and solvers": r"cholesky.*|geqrf|logdet|lu.*|ormqr|pca_lowrank|pinverse|qr|svd.*"
    r"|triangular_solve|norm\.nuc|linalg\.(?!cross|diagonal|multi_dot|vander|vecdot|vector_norm).*",
    "FFT": r"fft\.(?!i?fftshift).*|i?stft",
    "Sparse": r"sparse\..*|to_sparse|SparseAdam",
    "Complex": r"c(double|float|half|omplex)|polar|view_as_complex",
}


@dataclass(frozen=True)
class Exemption:
    names: str  # these three are patterns
    dtypes: str
    failure: str  # searched in "form: type: message"
    reason: str


def up_to_ratio(most):
    """The pattern of a result that is under this many times as far from float64 as the CPU's."""
    return rf"error ratio ({'|'.join(map(str, range(most)))})\.\d$"


NOTHING_COMPARED = "no sample was compared"

EXEMPTIONS = [
    Exemption(
        "nn.functional.scaled_dot_product_attention|nn.functional.multi_head_attention_forward|nn.MultiheadAttention",
        ".*",
        up_to_ratio(32),
        "The samples' logits are in the hundreds, where softmax magnifies one rounding. Over 960 samples on lavapipe, "
        "the error was 0.9 times the CPU's as a geometric mean, and as little as 1/31 of it. "
        "It may be 32 times the CPU's, not 4.",
    ),
    Exemption(
        "nn.Transformer.*|nn.RNN|nn.GRU|nn.LSTM",
        "b?float16",
        up_to_ratio(16),
        "Roundings pile up over the layers and steps, in other places than the CPU's. "
        "The error may be 16 times the CPU's, not 4.",
    ),
    Exemption(
        "nn.Transformer.*",
        "b?float16",
        "^(backward|strided): Mismatch: result [1-9].* differ;.*other units are active$",
        "ReLU's gradient jumps at 0. Gradients are not compared where rounding puts its input on the other side.",
    ),
    Exemption(
        "LBFGS",
        ".*",
        up_to_ratio(16),
        "Its line search stops where the loss no longer changes, which one rounding decides. "
        "The error may be 16 times the CPU's, not 4.",
    ),
    Exemption(
        "special.bessel_[jy][01]",
        "float64",
        up_to_ratio(8),
        "Between 5 and 9, the CPU is up to 7.5e-7 from the true value, and vk 1e-15.",
    ),
    Exemption(
        ".*polygamma.*",
        "int8|int16",
        r"\), inf for \d",
        "The samples hit the trigamma function's poles, where the CPU gives a large number for infinity.",
    ),
    Exemption(
        "fft.ihfft2|fft.ihfftn",
        ".*",
        r"^out: Mismatch: result 0: (\d+ of \d+ differ|got torch.complex\d+ \[0\])",
        "PyTorch does not write `out` if there is only one axis, on the CPU either.",
    ),
    Exemption(
        "clamp_max|clamp_min|__rmod__|__rpow__|__rsub__",
        "float32",
        "errors: Mismatch: no Exception that says ''",
        "The table expects an error for Python numbers, which the CPU does not raise either.",
    ),
    Exemption(
        "sparse.mm.reduce|sparse.sampled_addmm|to_sparse|SparseAdam",
        ".*",
        f"NotImplementedError: \\S+ vk does not support sparse|{NOTHING_COMPARED}",
        "Sparse tensors cannot be on the device, and raise `NotImplementedError`.",
    ),
    Exemption("jiterator_.*", ".*", NOTHING_COMPARED, "They compute only on CUDA, so there is nothing to compare."),
]


def drops_out(name, sample):
    """Such a sample is random too."""
    if name == "nn.functional.multi_head_attention_forward":
        return sample.args[9] > 0 and sample.kwargs["training"]
    return sample.kwargs.get("dropout_p", 0) > 0


def is_evaluated(sample):
    """Outside training, dropout and its like draw nothing."""
    return sample.kwargs.get("training") is False


def rounded_reference(name, dtype):
    return dtype if name in WIDE_REFERENCE and dtype in (torch.float16, torch.bfloat16) else None


def find_exception(name, dtype, message):
    for each in EXEMPTIONS:
        if re.fullmatch(each.names, name) and re.fullmatch(each.dtypes, dtype) and re.search(each.failure, message):
            return each
    return None


def may_fall_back(name):
    return any(re.fullmatch(pattern, name) for pattern in MAY_FALL_BACK.values())
