"""A compiled graph of primitives, and how it is called."""

from collections.abc import Sequence
from typing import Any

import torch
from torch.fx import Node

from vktune.torch._compile.lowering import Lowering, OnHost
from vktune.torch._graphs import compile_graph


class Segment:
    """Its arguments are the tensors of `arguments`, and its results those of the nodes that it was asked for."""

    def __init__(self, lowering: Lowering, wanted: Sequence[Node]) -> None:
        results = [lowering.results[node] for node in wanted]
        self._on_host = {position: each for position, each in enumerate(results) if isinstance(each, OnHost)}
        outputs = [lowering.stored_as(node) for node in wanted if not isinstance(lowering.results[node], OnHost)]
        self._device = lowering.device
        self._uploads = [(index, dtype) for index, (_, dtype) in enumerate(lowering.sources) if dtype is not None]
        self._inputs = len(lowering.sources)
        self._draws = [draw is None for draw in lowering.draws]  # whether each is new
        saved = [node for draw in lowering.draws for node in draw or ()]
        self.arguments = [node for node, _ in lowering.sources] + saved
        self.number = compile_graph(self, self._device, lowering.to_json(outputs))

    def _words(self, saved: Sequence[torch.Tensor]) -> list[int]:
        new = iter(torch.ops.vktune.next_draws(self._device, sum(self._draws)))
        old = map(int, saved)
        return [next(new if is_new else old) for is_new in self._draws for _ in range(2)]

    def run(self, *arguments: torch.Tensor) -> list[Any]:
        inputs = list(arguments[: self._inputs])
        for index, dtype in self._uploads:
            inputs[index] = inputs[index].to(dtype).to(self._device)
        words = self._words(arguments[self._inputs :]) if self._draws else []
        results: list[Any] = torch.ops.vktune.run_graph.default(self.number, inputs, words)
        for position, result in self._on_host.items():
            results.insert(position, result.make(words))
        return results
