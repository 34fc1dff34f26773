"""A device with no optional feature. It has no i64 and no bool, so operators on those run on the CPU."""

import os

os.environ |= {"VKTUNE_DISABLE": "all", "VKTUNE_FALLBACK": "warn"}

import models  # noqa: E402
import pytest  # noqa: E402
import test_models  # noqa: E402
import torch  # noqa: E402
from test_models import (  # noqa: E402, F401
    test_generation_picks_the_cpus_tokens_and_samples_by_its_seed,
    test_training_with_dropout_learns,
)

pytestmark = pytest.mark.filterwarnings("ignore:.*runs on the CPU")


@pytest.fixture(autouse=True)
def layers_stay_on_the_device():
    assert not {"i64", "u8", "f16", "f64"} & set(torch.vk.get_device_properties().dtypes)
    yield
    layers = ("mm", "convolution", "norm", "softmax", "attention", "gelu", "silu")
    assert not [name for name in torch.vk.fallback_counts() if any(layer in name for layer in layers)]


# The other models have the same kinds of layers.
@pytest.mark.parametrize("make", [models.mobilenet_v2, models.bert, models.llama, models.unet, models.lstm])
def test_a_model_infers_and_trains_as_on_the_cpu(make):
    test_models.test_a_model_infers_and_trains_as_on_the_cpu(make, is_compiled=False)


@pytest.mark.parametrize("make", [models.resnet, models.llama])
def test_a_compiled_model_does_too(make):
    test_models.test_a_model_infers_and_trains_as_on_the_cpu(make, is_compiled=True)


@pytest.mark.parametrize("dtype", [torch.bool, torch.uint8, torch.int16, torch.float16, torch.int64])
def test_views_of_a_dtype_that_the_device_lacks_are_copied(dtype):
    def shuffle(device):
        whole = (torch.arange(35) % 3).view(5, 7).to(dtype).to(device)
        copies = whole.clone(), whole[1:, 1::2].contiguous(), whole[2].expand(3, 7).cpu().clone()
        whole[1:4, 1::3] = torch.ones(3, 2, dtype=dtype)
        whole[:, 0] = copies[0][:, 2]
        return [each.cpu() for each in (whole, *copies)]

    assert all(map(torch.equal, shuffle("vk"), shuffle("cpu")))
