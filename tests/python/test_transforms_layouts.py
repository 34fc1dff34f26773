"""Jagged tensors, and the layouts that the device refuses."""

import copy
from itertools import accumulate

import pytest
import torch
import torch.nn.functional as F
from helpers import assert_matches_cpu
from torch import nn

pytestmark = pytest.mark.filterwarnings("ignore:.*(prototype stage|beta state|deprecated|invariant checks)")

attend = F.scaled_dot_product_attention
QUERIES, KEYS = [3, 2, 7, 0], [2, 3, 7, 1]


def jagged(rows, lengths):
    offsets = torch.tensor([0, *accumulate(lengths)]).to(rows.device)
    return torch.nested.nested_tensor_from_jagged(rows, offsets, min_seqlen=min(lengths), max_seqlen=max(lengths))


@pytest.mark.parametrize("is_causal", [False, True])
def test_attention_on_jagged_tensors_is_that_of_each_sequence(is_causal):
    def together(*rows):
        heads = (
            jagged(each, lengths).transpose(1, 2) for each, lengths in zip(rows, (QUERIES, KEYS, KEYS), strict=True)
        )
        return attend(*heads, is_causal=is_causal).transpose(1, 2).values()

    def apart(*rows):
        parts = (each.transpose(0, 1).split(n, 1) for each, n in zip(rows, (QUERIES, KEYS, KEYS), strict=True))
        return torch.cat([attend(*each, is_causal=is_causal) for each in zip(*parts, strict=True)], 1).transpose(0, 1)

    assert_matches_cpu(apart, *(torch.randn(sum(each), 2, 8) for each in (QUERIES, KEYS, KEYS)), on_vk=together)


def test_a_block_on_jagged_tensors_matches_the_cpu():
    def block(rows, weight):
        x = jagged(rows, KEYS)
        heads = F.linear(F.rms_norm(x, [8], weight[0]), weight).unflatten(-1, (2, 4)).transpose(1, 2)
        y = F.layer_norm(x + attend(heads, heads, heads).transpose(1, 2).flatten(2), [8])
        return y.values(), y.to_padded_tensor(-1), x.detach().int().amax(1)

    assert_matches_cpu(block, torch.randn(sum(KEYS), 8), torch.randn(8, 8))


@pytest.mark.parametrize("mask_check", [True, False])
def test_an_encoder_takes_a_padding_mask_in_evaluation(mask_check):
    layer = nn.TransformerEncoderLayer(8, 2, 8, batch_first=True)
    encoder = nn.TransformerEncoder(layer, 2, mask_check=mask_check).eval()
    x, padding = torch.randn(2, 4, 8), torch.arange(4) >= torch.tensor([[4], [2]])
    with torch.no_grad():
        found = copy.deepcopy(encoder).to("vk")(x.to("vk"), src_key_padding_mask=padding.to("vk")).cpu()
        torch.testing.assert_close(found[~padding], encoder(x, src_key_padding_mask=padding)[~padding])
    assert encoder.mask_check == mask_check, "on the CPU it stays as it was given"


def learn(module):
    module.to("vk")(torch.tensor([[0, 1]]).to("vk")).sum().backward()


def quantized(tensor):
    return torch.quantize_per_tensor(tensor, 0.1, 0, torch.qint8)


def nested(tensor, **options):
    return torch.nested.as_nested_tensor([tensor, tensor[:1]], **options)


SPARSE, NESTED = "sparse tensors.*to_dense", "layout=torch.jagged"
REFUSED = {
    "to_sparse": (lambda x: x.to("vk").to_sparse(), SPARSE),
    "to_sparse_csr": (lambda x: x.to("vk").to_sparse_csr(), SPARSE),
    "moving coo": (lambda x: x.to_sparse().to("vk"), SPARSE),
    "moving csr": (lambda x: x.to_sparse_csr().to("vk"), SPARSE),
    "making coo": (lambda x: torch.sparse_coo_tensor([[0]], [1.0], device="vk"), SPARSE),
    "making csr": (lambda x: torch.sparse_csr_tensor([0, 1], [0], [1.0], device="vk", requires_grad=True) * 2, SPARSE),
    "sparse.mm": (lambda x: torch.sparse.mm(x.detach().to_sparse(), x.to("vk")), SPARSE),
    "embedding": (lambda x: learn(nn.Embedding(2, 2, sparse=True)), "sparse=False"),
    "quantising": (lambda x: quantized(x.to("vk")), "dequantize"),
    "moving quantised": (lambda x: quantized(x).to("vk"), "dequantize"),
    "to_mkldnn": (lambda x: x.to("vk").to_mkldnn(), "MKL-DNN"),
    "nesting": (lambda x: nested(x.to("vk")), NESTED),
    "nesting a batch": (lambda x: torch.nested.as_nested_tensor(x.to("vk")), NESTED),
    "nesting onto vk": (lambda x: nested(x, device="vk").sin(), NESTED),
    "moving nested": (lambda x: nested(x).to("vk").sin(), NESTED),
}


@pytest.mark.parametrize("name", REFUSED)
def test_another_layout_gets_an_error_with_the_way_out(name):
    function, way_out = REFUSED[name]
    with pytest.raises(NotImplementedError, match=way_out) as error:
        function(torch.eye(2, requires_grad=True))
    assert len(str(error.value)) < 300
