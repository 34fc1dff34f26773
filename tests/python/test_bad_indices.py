"""An index out of range touches nothing outside its tensor, names the operator, and leaves the device usable."""

import pytest
import torch
import torch.nn.functional as F

# Each takes a matrix of 5 x 7, and two indices of which the second is bad.
CALLS = {
    "embedding": lambda a, i: F.embedding(i, a),
    "index_select": lambda a, i: a.index_select(0, i),
    "index": lambda a, i: a[i],
    "gather": lambda a, i: a.gather(0, i[None]),
    "take": lambda a, i: a.take(i),
    "put": lambda a, i: a.put_(i, a.new_ones(2)),
    "index_put": lambda a, i: a.index_put_((i,), a.new_ones(7), accumulate=True),
    "index_fill": lambda a, i: a.index_fill_(0, i, 1),
    "index_copy": lambda a, i: a.index_copy_(0, i, a[:2] + 1),
    "index_add": lambda a, i: a.index_add_(0, i, a[:2] + 1),
    "index_reduce": lambda a, i: a.index_reduce_(0, i, a[:2] + 1, "amax"),
    "scatter": lambda a, i: a.scatter_(0, i[None], 1.0),
    "scatter_add": lambda a, i: a.scatter_add_(0, i[None], a + 1),
    "scatter_reduce": lambda a, i: a.scatter_reduce_(0, i[None], a + 1, "mean", include_self=False),
    "max_unpooling2d": lambda a, i: F.max_unpool2d(a[None, :1, :2], i.view(1, 1, 2), 2),
    "nll_loss": lambda a, i: F.cross_entropy(a[:2], i),
    "nll_loss2d": lambda a, i: F.nll_loss(a[None, :, None, :2], i.view(1, 1, 2)),
}


@pytest.mark.filterwarnings("ignore:index_reduce.. is in beta")
@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize("bad", [35, -36, 2**32])
def test_a_bad_index_raises_by_the_next_wait_and_the_device_goes_on(name, bad):
    whole = torch.zeros(100, 7, device="vk")
    with pytest.raises(IndexError, match=f"{name.removesuffix('2d')}(2d)?: index {bad} is out of bounds"):
        CALLS[name](whole[50:55], torch.tensor([0, bad], device="vk"))
        torch.vk.synchronize()
    assert whole[51:].count_nonzero().item() == whole[:50].count_nonzero().item() == 0


@pytest.mark.filterwarnings("ignore:index_reduce.. is in beta")
@pytest.mark.parametrize("name", CALLS)
def test_the_error_is_for_the_result_and_not_for_other_tensors(name):
    result = CALLS[name](torch.zeros(5, 7, device="vk"), torch.tensor([0, 35], device="vk"))
    assert torch.ones(3, device="vk").sum().item() == 3
    with pytest.raises(IndexError, match="index 35 is out of bounds"):
        result.cpu()
    torch.vk.synchronize()
