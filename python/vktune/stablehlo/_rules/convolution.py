"""StableHLO has one convolution for all three passes. Each is recognised, so that it gets its own kernels."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from jaxlib.mlir.dialects import stablehlo

from vktune._graph import Shape, dense_strides
from vktune.stablehlo._lowering import Lowering, rule
from vktune.stablehlo._operation import Operation, Refusal
from vktune.stablehlo._rules.conversions import convert
from vktune.stablehlo._tensors import Padding, Tensor, filled, inverse


@dataclass(frozen=True)
class _Convolution:
    """In PyTorch's order of axes: [N, C, ...] and [out, in, ...]."""

    low: Lowering
    image: Tensor
    kernel: Tensor
    shape: Shape
    strides: list[int]
    lows: list[int]  # the padding in front; that behind follows from the shape
    image_dilation: list[int]
    kernel_dilation: list[int]
    groups: int
    is_channels_last: bool

    def _order(self) -> list[int]:
        """Of an image's axes in memory."""
        axes = list(range(self.image.rank))
        return [0, *axes[2:], 1] if self.is_channels_last else axes

    def _pad(self, image: Tensor, padding: Padding, strides: Sequence[int] = ()) -> Tensor:
        order, all_padding = self._order(), [(0, 0), (0, 0), *padding]
        all_strides = [1, 1, *(strides or [1] * len(padding))]
        lying = self.low.transpose(image, order)
        padded = self.low.pad(
            lying, filled(image.dtype), [all_padding[i] for i in order], [all_strides[i] for i in order]
        )
        return self.low.transpose(padded, inverse(order))

    def _fit(
        self, image: Tensor, counts: Shape, strides: list[int], window: Shape, dilation: list[int]
    ) -> tuple[Tensor, list[int]]:
        """The runtime pads both sides alike. Where that gives another count of windows, the image is padded here."""
        explicit, implicit = [], []
        for axis, (low, count, stride) in enumerate(zip(self.lows, counts, strides, strict=True)):
            size = (image.shape[2 + axis] - 1) * self.image_dilation[axis] + 1
            reach = (window[axis] - 1) * dilation[axis] + 1
            fits = low >= 0 and (size + 2 * low - reach) // stride + 1 == count
            implicit.append(low if fits else 0)
            explicit.append((0, 0) if fits else (low, (count - 1) * stride + reach - size - low))
        return self._pad(image, explicit, self.image_dilation), implicit

    def _make(self, op: str, key: str, shape: Sequence[int], **fields: Any) -> Tensor:
        nodes, order = self.low.nodes, self._order()
        steps = dense_strides([shape[axis] for axis in order])
        output = nodes.declare(self.image.dtype, shape, [steps[axis] for axis in inverse(order)])
        given = {name: self.low.value(each) if isinstance(each, Tensor) else each for name, each in fields.items()}
        nodes.add(op, **{key: output}, **given, groups=self.groups, channels_last=self.is_channels_last)
        # A tensor's value is row-major.
        return Tensor(self.image.dtype, tuple(shape), nodes.view(output, shape))

    def forward(self) -> Tensor:
        image, padding = self._fit(
            self.image, self.shape[2:], self.strides, self.kernel.shape[2:], self.kernel_dilation
        )
        geometry = {"stride": self.strides, "padding": padding, "dilation": self.kernel_dilation}
        return self._make("convolution", "output", self.shape, input=image, weight=self.kernel, **geometry)

    def backward_input(self) -> Tensor:
        """For a dilated image and strides of 1. It skips the zeros."""
        outputs, inputs, *window = self.kernel.shape
        grouped = self.low.reshape(self.kernel, [self.groups, outputs // self.groups, inputs, math.prod(window)])
        swapped = self.low.transpose(self.low.flip(grouped, [3]), [0, 2, 1, 3])
        weight = self.low.reshape(swapped, [self.groups * inputs, outputs // self.groups, *window])
        sizes, implicit, explicit = [], [], []
        for axis, (low, wanted, stride) in enumerate(zip(self.lows, self.shape[2:], self.image_dilation, strict=True)):
            count, overhang = self.image.shape[2 + axis], (window[axis] - 1) * self.kernel_dilation[axis]
            fits = low <= overhang and (wanted + overhang - 2 * low - 1) // stride + 1 == count
            sizes.append(wanted if fits else (count - 1) * stride + overhang + 1)
            implicit.append(overhang - low if fits else 0)
            explicit.append((0, 0) if fits else (low - overhang, wanted - sizes[-1] - low + overhang))
        geometry = {"stride": self.image_dilation, "padding": implicit, "dilation": self.kernel_dilation}
        shape = [*self.shape[:2], *sizes]
        tensors = {"grad_output": self.image, "weight": weight}
        return self._pad(self._make("convolution_backward_input", "grad_input", shape, **tensors, **geometry), explicit)

    def backward_weight(self) -> Tensor:
        """The features are a batch, the kernel is an output's gradient, and strides and dilations change places."""
        swap = [1, 0, *range(2, self.image.rank)]
        image, gradient = self.low.transpose(self.image, swap), self.low.transpose(self.kernel, swap)
        image, padding = self._fit(image, gradient.shape[2:], self.kernel_dilation, self.shape[2:], self.strides)
        geometry = {"stride": self.kernel_dilation, "padding": padding, "dilation": self.strides}
        shape, tensors = [self.shape[axis] for axis in swap], {"grad_output": gradient, "input": image}
        return self.low.transpose(
            self._make("convolution_backward_weight", "grad_weight", shape, **tensors, **geometry), swap
        )


@rule("convolution")
def convolution(low: Lowering, op: Operation, image: Tensor, kernel: Tensor) -> Tensor:
    dtype, spatial = op.result.dtype, image.rank - 2
    if not {image.dtype, kernel.dtype, dtype} <= {"f32", "f16", "bf16"} or spatial > 3:
        raise Refusal("it must be in f32, f16 or bf16, and have at most three spatial dimensions")
    if not (image.size and kernel.size and math.prod(op.result.shape)):
        return filled(dtype, 0, op.result.shape)
    working = dtype if image.dtype == kernel.dtype == dtype else "f32"
    axes = stablehlo.ConvDimensionNumbers(op.attribute("dimension_numbers"))
    image_order = [axes.input_batch_dimension, axes.input_feature_dimension, *axes.input_spatial_dimensions]
    kernel_order = [axes.kernel_output_feature_dimension, axes.kernel_input_feature_dimension]
    order = [axes.output_batch_dimension, axes.output_feature_dimension, *axes.output_spatial_dimensions]
    image = low.transpose(convert(low, image, working), image_order)
    kernel = low.transpose(convert(low, kernel, working), [*kernel_order, *axes.kernel_spatial_dimensions])
    kernel = low.flip(kernel, [2 + axis for axis, flips in enumerate(op.integers("window_reversal")) if flips])

    shape, unit, ones = tuple(op.result.shape[axis] for axis in order), () if spatial else (1,), [1] * max(spatial, 1)
    features, batches = op.integer("feature_group_count"), op.integer("batch_group_count")
    call = _Convolution(
        low,
        image=low.reshape(image, image.shape + unit),
        kernel=low.reshape(kernel, kernel.shape + unit),
        shape=shape + unit,
        strides=op.integers("window_strides") or ones,
        lows=[front for front, _ in op.padding(spatial)] or [0],
        image_dilation=op.integers("lhs_dilation") or ones,
        kernel_dilation=op.integers("rhs_dilation") or ones,
        groups=features * batches,
        is_channels_last=axes.input_feature_dimension == spatial + 1,
    )
    if batches > 1 or (features == 1 and axes.input_feature_dimension == 0):
        result = replace(call, is_channels_last=axes.input_batch_dimension == spatial + 1).backward_weight()
    elif call.image_dilation != ones and call.strides == ones:
        result = call.backward_input()
    else:
        result = call.forward()
    return convert(low, low.transpose(low.reshape(result, shape), inverse(order)), dtype)
