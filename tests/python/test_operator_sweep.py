"""The table of `vktune.versus --operators`. tests/python/test_versus.py runs the sweep."""

import re

import pytest
import torch

from vktune.versus._operators.process import passes
from vktune.versus._operators.rows import DTYPES, Inputs
from vktune.versus._operators.sweep import Share, choose_rows, distance, pair_results
from vktune.versus._operators.table import GROUPS, UNTIMED

ROWS = [row for rows in GROUPS.values() for row in rows]


def stem(name):
    """An operator's name without its namespace, its overload, and the marks of a gradient or an in-place form."""
    return re.sub(r"(_backward(_data)?)?(?<!_)_?$", "", name.partition(".")[0].rpartition("::")[2], count=1)


def served_operators():
    keys = ("PrivateUse1", "AutogradPrivateUse1")
    names = {name for key in keys for name in torch._C._dispatch_get_registrations_for_dispatch_key(key)}
    return {stem(name) for name in names if name.startswith("aten::") and "torch_ops" in torch._C._dispatch_dump(name)}


def test_every_operator_of_the_layer_has_a_row_or_a_reason():
    timed = {stem(name) for row in ROWS for name in row.serves}
    excused = {stem(name) for names in UNTIMED.values() for name in names.split()}
    served = served_operators()
    assert {"sort", "_foreach_norm", "max_pool2d_with_indices"} <= served
    assert served - timed - excused == set()
    assert excused - served == set() and excused & timed == set()


def test_rows_have_their_own_names_and_two_or_three_sizes():
    assert len({row.name for row in ROWS}) == len(ROWS)
    assert [row.name for row in ROWS if len(row.sizes) not in (2, 3)] == []


def test_a_row_has_a_backward_pass_only_if_it_has_a_gradient():
    def passes_of(name):
        row = next(row for row in ROWS if row.name == name)
        found = passes(row, (3, 4), Inputs(torch.device("cpu"), DTYPES["f32"]))
        return {kind: action() for kind, action in found}

    assert list(passes_of("eq")) == ["forward"]
    results = passes_of("sub")
    assert not results["forward"].requires_grad
    assert torch.equal(results["backward"][0], -results["backward"][1])


def test_rows_are_chosen_by_name_or_group():
    assert choose_rows(["sort"]) == ["sort", "sort, integers"]
    assert choose_rows(["detection", "n?s"]) == [row.name for row in GROUPS["detection"]]
    assert len(choose_rows([])) == len(ROWS)


def test_the_distance_of_two_sides():
    nan = float("nan")
    assert distance([[3, 4, nan], [0]], [[3, 4, nan], [0]]) == 0
    assert distance([[3, 4.5]], [[3, 4]]) == pytest.approx(0.1)
    assert distance([[nan]], [[1]]) == distance([[1]], [[1, 1]]) == 1


def test_rows_that_neither_side_reached_are_failures(tmp_path):
    sides = (Share(device, ["sort"], ["f32"], str(tmp_path / device)) for device in ("vk", "cpu"))
    assert [(each["name"], each["error"]) for each in pair_results(*sides)] == [("sort", "its process failed")]
