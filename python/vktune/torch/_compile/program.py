"""A forward or backward graph, as AOTAutograd calls it."""

import functools
import threading
from collections import OrderedDict
from typing import Any

import torch
from torch.fx import GraphModule

from vktune.torch._compile.expansion import has_pairs
from vktune.torch._compile.planner import Plan, Planner
from vktune.torch._compile.sizes import Signature, Sizes
from vktune.torch._tuning import call_and_tune

MOST_PLANS = 64
FUSED_AT_ONCE = 2


class Program:
    """It is planned anew for each set of sizes. Kernels take sizes as arguments, so that seldom compiles one.

    Sizes that never come again, as those of a growing cache, would not repay a plan. So after the first few, sizes
    run eagerly until they are seen a second time, unless that would store a pairwise intermediate.
    Likewise, only the first few are tuned.
    """

    def __init__(self, module: GraphModule, tunes: bool) -> None:
        self._boxed_call = True  # on the instance, from which Dynamo's wrapper copies it
        self._module = module
        self._signature = Signature(module.graph.find_nodes(op="placeholder"))
        self._has_pairs = has_pairs(module.graph)
        self._plans: OrderedDict[Any, Plan | None] = OrderedDict()
        self._eager: Plan | None = None
        self._lock = threading.Lock()
        self._tunes = tunes

    def _plan_for(self, numbers: tuple[Any, ...]) -> Plan:
        key = (numbers, torch.ops.vktune.matmul_precision.default())
        plan = self._plans.get(key)
        if plan is None and (key in self._plans or self._has_pairs or len(self._plans) < FUSED_AT_ONCE):
            plan = Planner(self._module, self._signature.bind(numbers), fuses=True).plan()
            if self._tunes and len(self._plans) < FUSED_AT_ONCE:
                self._plans[key] = plan
                return functools.partial(call_and_tune, plan)
        self._plans[key] = plan
        self._plans.move_to_end(key)
        if len(self._plans) > MOST_PLANS:
            self._plans.popitem(last=False)
        if plan is None:
            plan = self._eager = self._eager or Planner(self._module, Sizes({}), fuses=False).plan()
        return plan

    def __call__(self, arguments: list[Any]) -> Any:
        with self._lock:
            plan = self._plan_for(self._signature.read(arguments))
        return plan(arguments)
