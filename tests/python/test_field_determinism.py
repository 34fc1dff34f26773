"""What `torch.use_deterministic_algorithms(True)` promises."""

import pytest
import torch
import torch.nn.functional as F
from torch.testing import assert_close


@pytest.fixture(autouse=True)
def deterministic():
    torch.use_deterministic_algorithms(True)
    yield
    torch.use_deterministic_algorithms(False)


MAKERS = {
    "empty": lambda **options: torch.empty(3, **options),
    "no dimensions": lambda **options: torch.empty((), **options),
    "no elements": lambda **options: torch.empty(0, 3, **options),
    "empty_like": lambda **options: torch.empty_like(torch.zeros(2, 3, **options).T),
    "new_empty": lambda **options: torch.zeros(1, **options).new_empty(5),
    "empty_strided": lambda **options: torch.empty_strided((2, 3), (1, 4), **options),
    "overlapping": lambda **options: torch.empty_strided((2, 3), (1, 1), **options),
    "empty_permuted": lambda **options: torch.empty_permuted((2, 3), (1, 0), **options),
    "resize_": lambda **options: torch.zeros(3, **options)[1:].resize_(2, 3),
    "resize_as_": lambda **options: torch.zeros(2, **options).resize_as_(torch.zeros(5, **options)),
    "shrunk": lambda **options: torch.zeros(5, **options).resize_(2).resize_(4),
}


@pytest.mark.parametrize("name", ["float32", "bfloat16", "float64", "int64", "uint8", "bool", "complex64", "uint16"])
def test_new_memory_is_filled_as_on_the_cpu(name):
    for label, make in MAKERS.items():
        found, wanted = (make(dtype=getattr(torch, name), device=each).cpu() for each in ("vk", "cpu"))
        assert_close(found, wanted, rtol=0, atol=0, equal_nan=True, msg=label)


def test_filling_can_be_turned_off(monkeypatch):
    monkeypatch.setattr(torch.utils.deterministic, "fill_uninitialized_memory", False)
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        torch.empty(3, device="vk")
    assert [each.name for each in profile.events()] == ["aten::empty"]


WRITERS = {
    "index_put": lambda table, rows, values: table.index_put((rows - len(table),), values),
    "one value": lambda table, rows, values: table.index_put((rows,), values[0, 0]),
    "index_copy": lambda table, rows, values: table.index_copy(0, rows, values),
    "scatter": lambda table, rows, values: table.scatter(0, rows[:, None].expand_as(values), values),
    "by columns": lambda table, rows, values: table.T.scatter(1, rows.expand(3, -1), values.T),
}


@pytest.mark.parametrize("name", WRITERS)
def test_of_values_for_one_place_the_last_stays(name):
    inputs = torch.zeros(7, 3), torch.randint(0, 6, [100_000]), torch.randn(100_000, 3)
    assert WRITERS[name](*(each.to("vk") for each in inputs)).cpu().equal(WRITERS[name](*inputs))


def test_unpooling_keeps_the_last_too():
    values, places = torch.arange(10_000.0, device="vk").view(1, 100, 100), torch.zeros(1, 100, 100, dtype=torch.long)
    assert F.max_unpool2d(values, places.to("vk"), 1)[0, 0, 0].item() == 9999
