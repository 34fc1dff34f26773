"""A case is one entry of a table in one dtype, named as "operator/add/float32"."""

import warnings
from collections import Counter

import torch

import vktune.torch  # noqa: F401
from conformance import modules, operators, optimizers
from conformance.exceptions import find_exception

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
    torch.manual_seed(0)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for form, sample, check in TABLES[kind].checks(name, getattr(torch, dtype)):
            before = Counter(torch.vk.fallback_counts())
            try:
                outcome["compared"] += check()
            except Exception as error:
                message = f"{form}: {type(error).__name__}: {str(error).strip().partition(chr(10))[0][:300]}"
                if exception := find_exception(name, dtype, message):
                    outcome["excepted"].append(exception.reason)
                else:
                    described = sample.summary() if hasattr(sample, "summary") else str(sample)
                    outcome["failures"].append(f"{message}, for {described[:300]}")
            fallbacks += Counter(torch.vk.fallback_counts()) - before
    return outcome | {"excepted": sorted(set(outcome["excepted"])), "fallbacks": sorted(fallbacks)}
