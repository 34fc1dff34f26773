"""Whole-sequence recurrent layers and the CTC loss, against the CPU."""

import copy

import pytest
import torch
import torch.nn.functional as F
from helpers import assert_matches_cpu, on_cpu
from torch import nn
from torch.nn.utils.rnn import pack_padded_sequence

torch.manual_seed(0)


def with_gradients(layer, run, device, dtype=torch.float32):
    layer = copy.deepcopy(layer).to(device, dtype)
    torch.manual_seed(1)
    leaves = []

    def given(*shape):
        leaves.append(torch.randn(shape).to(device, dtype).requires_grad_())
        return leaves[-1]

    results = run(layer, given)
    seeds = [torch.linspace(-1, 1, each.numel()).view(each.shape).to(each) for each in results]
    torch.autograd.backward(results, seeds)
    return on_cpu([*results, *(each.grad for each in (*leaves, *layer.parameters()))])


def padded_lstm(layer, given):
    output, states = layer(given(3, 5, 6), (given(4, 3, 37), given(4, 3, 37)))
    return output, *states


def packed_gru(layer, given):
    packed = pack_padded_sequence(given(6, 5, 6), [2, 6, 1, 4, 4], enforce_sorted=False)
    output, state = layer(packed, given(2, 5, layer.hidden_size))
    return output.data, state


LAYERS = {
    "lstm": (nn.LSTM(6, 37, 2, batch_first=True, bidirectional=True), padded_lstm),
    "packed gru": (nn.GRU(6, 9, bidirectional=True), packed_gru),
    "wide packed gru": (nn.GRU(6, 131, bidirectional=True), packed_gru),
    "only the last state": (nn.RNN(6, 9, nonlinearity="relu", bias=False), lambda rnn, given: rnn(given(4, 6))[1:]),
}


@pytest.mark.parametrize("name", LAYERS)
def test_a_layer_and_its_gradients_match_the_cpu(name):
    found, expected = (with_gradients(*LAYERS[name], device) for device in ("vk", "cpu"))
    torch.testing.assert_close(found, expected, atol=2e-5, rtol=1e-4)


def test_halves_are_near_f32():
    found = with_gradients(*LAYERS["packed gru"], "vk", torch.bfloat16)
    expected = with_gradients(*LAYERS["packed gru"], "cpu")
    torch.testing.assert_close([each.float() for each in found], expected, atol=0.05, rtol=0.03)


def test_a_layer_is_one_node_whose_biases_get_separate_gradients():
    layer = nn.LSTM(6, 9, 2, dropout=1.0).to("vk")
    output, _ = layer(torch.randn(4, 2, 6, device="vk"))
    assert "RecurrenceFunction" in output.grad_fn.next_functions[0][0].name()
    assert torch.equal(output[:, 0], output[:, 1]), "dropout hides the input from the second layer"
    output.sum().backward()
    layer.bias_ih_l1.grad.zero_()
    assert layer.bias_hh_l1.grad.cpu().any()


def test_second_derivatives_reach_a_state_that_was_made_of_the_input():
    layer = nn.GRU(6, 6)

    def slope(x):
        output = copy.deepcopy(layer).to(x.device)(x, x[:1] * 2)[0]
        return torch.autograd.grad(output.square().sum(), x, create_graph=True)

    assert_matches_cpu(slope, torch.randn(2, 2, 6))


@pytest.mark.parametrize(
    ("steps", "lengths", "dtype"),
    [(50, (9, 0, 20), torch.float32), (8300, (3,), torch.float64), (1100, (1030,), torch.float64)],
    ids=["short", "several launches", "a row beyond shared memory"],
)
def test_ctc_matches_the_cpu(steps, lengths, dtype):
    durations = [steps - 3 * i for i in range(len(lengths))]

    def losses(scores, targets):
        log_probs = scores.log_softmax(2).transpose(0, 1)
        return F.ctc_loss(log_probs, targets, durations, lengths, blank=2, reduction="none")

    targets = 3 + torch.randint(40, (len(lengths), max(lengths)))
    assert_matches_cpu(losses, torch.randn(len(lengths), steps, 43, dtype=dtype), targets, tolerance=3e-4)
