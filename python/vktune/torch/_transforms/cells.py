"""The cells of torch_ops/operators/recurrent.cpp in plain operators. As there, halves are computed in f32."""

import torch
from torch import Tensor

aten = torch.ops.aten

Optional = Tensor | None


def widened(tensor: Tensor) -> Tensor:
    """Eager operators compute on halves in f32."""
    return tensor.to(torch.promote_types(tensor.dtype, torch.float32))


def _biased(gates: Tensor, bias: Optional) -> Tensor:
    return widened(gates) if bias is None else widened(gates) + bias


def _stored(model: Tensor, *results: Optional) -> tuple[Optional, ...]:
    return tuple(None if each is None else each.to(model.dtype).contiguous() for each in results)


def lstm(
    inputs: Tensor, hiddens: Tensor, cell: Tensor, input_bias: Optional = None, hidden_bias: Optional = None
) -> tuple[Optional, ...]:
    i, f, g, o = (_biased(inputs, input_bias) + _biased(hiddens, hidden_bias)).chunk(4, 1)
    i, f, g, o = i.sigmoid(), f.sigmoid(), g.tanh(), o.sigmoid()
    following = f * cell + i * g
    return _stored(cell, o * following.tanh(), following, torch.cat((i, f, g, o), 1))


def lstm_gradients(
    of_hidden: Optional, of_following: Optional, cell: Tensor, following: Tensor, gates: Tensor, has_bias: bool
) -> tuple[Optional, ...]:
    i, f, g, o = widened(gates).chunk(4, 1)
    squashed = widened(following).tanh()
    of_output = torch.zeros_like(o) if of_hidden is None else widened(of_hidden)
    total = aten.tanh_backward(of_output * o, squashed) + (0 if of_following is None else of_following)
    of_i, of_f = aten.sigmoid_backward(total * g, i), aten.sigmoid_backward(total * cell, f)
    of_g, of_o = aten.tanh_backward(total * i, g), aten.sigmoid_backward(of_output * squashed, o)
    of_gates = torch.cat((of_i, of_f, of_g, of_o), 1)
    return _stored(cell, of_gates, total * f, of_gates.sum(0) if has_bias else None)


def gru(
    inputs: Tensor, hiddens: Tensor, hidden: Tensor, input_bias: Optional = None, hidden_bias: Optional = None
) -> tuple[Optional, ...]:
    input_r, input_z, input_n = _biased(inputs, input_bias).chunk(3, 1)
    hidden_r, hidden_z, recalled = _biased(hiddens, hidden_bias).chunk(3, 1)
    r, z = (input_r + hidden_r).sigmoid(), (input_z + hidden_z).sigmoid()
    n = (input_n + r * recalled).tanh()
    return _stored(hidden, n + z * (hidden - n), torch.cat((r, z, n, widened(hidden), recalled), 1))


def gru_gradients(grad: Tensor, saved: Tensor, has_bias: bool) -> tuple[Optional, ...]:
    r, z, n, hidden, recalled = widened(saved).chunk(5, 1)
    of_z, of_n = aten.sigmoid_backward(grad * (hidden - n), z), aten.tanh_backward(grad * (1 - z), n)
    of_r = aten.sigmoid_backward(of_n * recalled, r)
    of_gates = torch.cat((of_r, of_z, of_n), 1), torch.cat((of_r, of_z, of_n * r), 1)
    return _stored(grad, *of_gates, grad * z, *(each.sum(0) if has_bias else None for each in of_gates))
