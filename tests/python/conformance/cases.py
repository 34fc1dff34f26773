"""A case is one entry of a table in one dtype, named as "operator/add/float32"."""

import warnings
from collections import Counter

import torch

import vktune.torch  # noqa: F401
from conformance import modules, operators, optimizers
from conformance.exceptions import NOTHING_COMPARED, find_exception
from conformance.judge import Mismatch

TABLES = {"operator": operators, "module": modules, "optimizer": optimizers}
DTYPES = ("float32", "float16", "bfloat16", "int64", "bool")


def all_cases(dtypes=DTYPES):
    return [
        f"{kind}/{name}/{dtype}"
        for dtype in dtypes
        for kind, table in TABLES.items()
        for name in table.ENTRIES
        if getattr(torch, dtype) in table.dtypes_of(name)
    ]


def run_case(case):
    """It needs VKTUNE_FALLBACK=warn. What falls back here is what `error` would refuse."""
    kind, name, dtype = case.split("/")
    outcome = {"case": case, "compared": 0, "failures": [], "excepted": []}
    fallbacks = Counter()

    def note(message, sample=None):
        if exception := find_exception(name, dtype, message):
            outcome["excepted"].append(exception.reason)
        else:
            described = sample.summary() if hasattr(sample, "summary") else str(sample)
            outcome["failures"].append(message if sample is None else f"{message}, for {described[:300]}")

    torch.manual_seed(0)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for form, sample, check in TABLES[kind].checks(name, getattr(torch, dtype)):
            before = Counter(torch.vk.fallback_counts())
            try:
                has_compared = check()
                outcome["compared"] += has_compared and form not in ("errors", "traced")
            except Exception as error:
                for each in error.args if isinstance(error, Mismatch) else [str(error)]:
                    note(f"{form}: {type(error).__name__}: {each.strip().partition(chr(10))[0][:300]}", sample)
            fallbacks += Counter(torch.vk.fallback_counts()) - before
    if not outcome["compared"] and not outcome["failures"]:
        note(NOTHING_COMPARED)
    return outcome | {"excepted": sorted(set(outcome["excepted"])), "fallbacks": sorted(fallbacks)}
