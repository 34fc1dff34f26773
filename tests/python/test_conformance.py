"""A seeded slice of tools/conformance, and tests of its judgement."""

import os
import random

import pytest
import torch
from conformance import operators, table, tracing
from conformance.cases import all_cases, run_case
from conformance.exceptions import NOTHING_COMPARED, may_fall_back
from conformance.judge import Mismatch, compare, expect_error

from vktune.torch._compile import strides

SLICE = 20 * int(os.environ.get("VKTUNE_TEST_ROUNDS", 1))
CASES = random.Random(int(os.environ.get("VKTUNE_TEST_SEED", 0))).sample(all_cases(), SLICE)


@pytest.mark.parametrize("case", CASES)
def test_an_entry_matches_the_cpu(case, monkeypatch):
    monkeypatch.setenv("VKTUNE_FALLBACK", "warn")
    outcome = run_case(case)
    assert outcome["failures"] == []
    assert may_fall_back(table.name_of(outcome)) or outcome["fallbacks"] == []


def outcome_of(case, function, monkeypatch):
    """As if the entry had this one check."""
    monkeypatch.setattr(operators, "checks", lambda *_: [("forward", "a sample", lambda: compare(function))])
    return run_case(f"operator/{case}")


def test_a_case_that_compares_nothing_fails(monkeypatch):
    outcome = outcome_of("add/float32", lambda place: place(torch.ones(2)) + place(torch.ones(3)), monkeypatch)
    assert outcome["failures"] == [NOTHING_COMPARED]


def test_an_exception_for_one_result_does_not_excuse_the_next(monkeypatch):
    def run(place):
        ones = place(torch.ones(2))
        return (ones + 1e-4, ones * 2) if place.device == "vk" else (ones, ones)

    outcome = outcome_of("nn.functional.scaled_dot_product_attention/float32", run, monkeypatch)
    assert len(outcome["excepted"]) == 1
    assert [each.split(": ")[2] for each in outcome["failures"]] == ["result 1"]


@pytest.mark.parametrize("case", ["nn.functional.fractional_max_pool2d/float16", "_upsample_bilinear2d_aa/uint8"])
def test_no_entry_is_excused_any_result(case, monkeypatch):
    assert outcome_of(case, lambda place: place(torch.ones(2)) * len(place.device), monkeypatch)["failures"]


def test_every_core_operator_has_a_kernel_or_is_composed_of_others():
    keys = (
        "PrivateUse1",
        "CompositeImplicitAutograd",
        "CompositeExplicitAutograd",
        "CompositeExplicitAutogradNonFunctional",
    )
    core, missing = [], []
    for name in torch._C._dispatch_get_all_op_names():
        packet, _, overload = name.removeprefix("aten::").partition(".")
        op = getattr(getattr(torch.ops.aten, packet, None), overload or "default", None)
        if name.startswith("aten::") and op is not None and torch.Tag.core in op.tags:
            core.append(name)
            # A structured operator, which the CPU has too, is composed of its `out` form, which would fall back.
            own = keys[:3] if torch._C._dispatch_has_kernel_for_dispatch_key(name, "CPU") else keys
            missing += [] if any(torch._C._dispatch_has_kernel_for_dispatch_key(name, key) for key in own) else [name]
    assert len(core) > 150
    assert sorted(missing) == ["aten::_fft_c2r", "aten::_fft_r2c"], "these two have a complex side"


@pytest.mark.parametrize(
    "spoil",
    [lambda x: x * 1.0001, lambda x: x.double(), lambda x: x[None], lambda x: x.flip(0), lambda x: x / (x > 1)],
)
def test_a_wrong_result_is_found(spoil):
    def run(place, change):
        result = place(torch.arange(1.0, 5)).sqrt()
        return change(result) if place.device == "vk" else result

    assert compare(lambda place: run(place, lambda x: x))
    with pytest.raises(Mismatch):
        compare(lambda place: run(place, spoil))


@pytest.mark.parametrize(
    ("spoil", "found"),
    [
        (lambda _, x: x[0].contiguous().clone(), "strides"),
        (lambda y, _: y.double(), "dtype"),
        (lambda y, _: y[:1], "shape"),
    ],
)
def test_a_wrong_trace_is_found(spoil, found, monkeypatch):
    def run(place):
        return place(torch.ones(2, 3)).sqrt()

    assert all(each() for each in tracing.trace_checks(run, is_permuted=True))
    monkeypatch.setattr(tracing.TraceCheck, "passed", set())
    monkeypatch.setitem(strides._all_rules(), "aten::sqrt", [spoil])
    with pytest.raises(Mismatch, match=f"sqrt.*{found}"):
        tracing.check_trace(run, tracing.PERMUTED[0])


def test_a_missing_or_other_error_is_found():
    for function in (lambda: None, lambda: int("other")):
        with pytest.raises(Mismatch):
            expect_error(function, ValueError, "wanted")


def test_the_table_counts_only_entries_that_ran_right_on_the_device(tmp_path):
    good = {"compared": 2, "failures": [], "excepted": [], "fallbacks": []}
    changes = {"add": {}, "sub": {"failures": ["?"]}, "mul": {"fallbacks": ["?"]}, "div": {"compared": 0}, "qr": {}}
    outcomes = [good | {"case": f"operator/{name}/float32"} | change for name, change in changes.items()]
    path = tmp_path / "doc.md"
    path.write_text("# Title\n\n## On one\n\nstale\n\n## On another\n\nkept\n")
    table.update_document(path, "one (256 bits)", "2", outcomes)
    text = path.read_text()
    assert "| float32 | 5 | 8 | 1 | 0 | 4 | 1 | 25.0% |" in text
    assert "sample: `div`." in text and "dtype: `mul`, `sub`." in text
    assert "kept" in text and "stale" not in text
