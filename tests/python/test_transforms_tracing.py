"""PyTorch's tracers on "vk". tools/conformance checks each operator's traced strides."""

import copy
import io

import pytest
import torch
import torch.nn.functional as F
from helpers import on_cpu
from torch import nn
from torch.fx.experimental.proxy_tensor import make_fx

pytestmark = pytest.mark.filterwarnings(
    "ignore::torch.jit.TracerWarning", "ignore:.*(deprecated|not supported in Python)"
)

torch.manual_seed(0)
X = torch.randn(2, 4, 8)


class Calling(nn.Module):
    def __init__(self, inner, call):
        super().__init__()
        self.inner, self.call = inner, call

    def forward(self, x):
        return self.call(self.inner, x)


MODELS = {
    "encoder": nn.TransformerEncoderLayer(8, 2, 8, dropout=0, batch_first=True),
    "attention": Calling(nn.MultiheadAttention(8, 2), lambda layer, x: layer(x, x, x, need_weights=False)[0]),
    "cells": Calling(
        nn.ModuleList([nn.GRUCell(8, 8), nn.LSTMCell(8, 8), nn.RMSNorm(8)]),
        lambda layers, x: layers[2](layers[1](layers[0](x[0], x[1]))[0]),
    ),
}


def exported(model, x):
    file = io.BytesIO()
    torch.export.save(torch.export.export(model, (x,)), file)
    program = torch.export.load(io.BytesIO(file.getvalue())).run_decompositions()
    assert [each for each in program.graph.nodes if "fused" in str(each.target)] == []
    return program.module()


TRACERS = {
    "export": exported,
    "aot_eager": lambda model, _: torch.compile(model, backend="aot_eager", fullgraph=True),
    "make_fx": lambda model, x: make_fx(model, tracing_mode="fake", _allow_non_fake_inputs=True)(x),
    "jit": lambda model, x: torch.jit.trace(model, x, check_trace=False),
}


@pytest.mark.parametrize("is_training", [True, False])
@pytest.mark.parametrize("tracer", TRACERS)
@pytest.mark.parametrize("name", MODELS)
def test_a_traced_model_matches_the_cpu(name, tracer, is_training):
    def run(model, x):
        y = model(x.requires_grad_(is_training))
        return on_cpu((y, torch.autograd.grad(y.sin().sum(), x) if is_training else ()))

    if tracer == "jit" and not hasattr(torch.jit, "trace"):
        pytest.skip("this PyTorch has dropped it")
    torch.compiler.reset()
    model = MODELS[name].train(is_training)
    with torch.set_grad_enabled(is_training):
        traced = TRACERS[tracer](copy.deepcopy(model).to("vk"), X.cos().to("vk"))
        torch.testing.assert_close(run(traced, X.to("vk")), run(model, X.clone()), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("device", ["cpu", "vk"])
def test_an_encoder_with_a_padding_mask_is_one_graph(device):
    encoder = nn.TransformerEncoder(MODELS["encoder"], 1, mask_check=device == "cpu").eval().to(device)
    x, padding = X.to(device), (torch.arange(4) >= torch.tensor([[4], [2]])).to(device)
    with torch.no_grad():
        found = torch.compile(encoder, backend="aot_eager", fullgraph=True)(x, src_key_padding_mask=padding)
        torch.testing.assert_close(found[~padding].cpu(), encoder(x, src_key_padding_mask=padding)[~padding].cpu())


def test_symbolic_sizes_get_the_real_strides_too():
    def run(x, weight):
        y = F.pad(torch.copysign(x, weight), (1, 1, 1, 1), mode="reflect")
        return y, *torch.autograd.grad(F.layer_norm(y, y.shape[-1:]).square().sum(), y)

    x = torch.randn(2, 3, 4, 5).to("vk", memory_format=torch.channels_last).requires_grad_()
    traced = make_fx(run, tracing_mode="symbolic")(x, x[0, 0, 0, 0])
    predicted = [each.meta["val"].stride() for each in traced.graph.output_node().all_input_nodes]
    assert [tuple(map(int, each)) for each in predicted] == [each.stride() for each in run(x, x[0, 0, 0, 0])]
