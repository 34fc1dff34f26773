"""From a jitted function to StableHLO."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import jax
from jax.extend import core, source_info_util

from vktune.stablehlo import UnsupportedError
from vktune.stablehlo._rules.elementwise import SPECIAL_FUNCTIONS

# No platform of JAX's has this name, so it lowers by its general rules, and calls no vendor's library.
_PLATFORM = "vktune"

# An export would spell a special function out, in hundreds of operations or in loops. A custom call keeps its name.
_CALLS = {getattr(core.primitives, f"{name}_p"): f"chlo.{name}" for name in SPECIAL_FUNCTIONS}
_OPTIONS: dict[str, Any] = {
    "platforms": [_PLATFORM],
    "disabled_checks": [jax.export.DisabledSafetyCheck.custom_call(target) for target in _CALLS.values()],
    "_override_lowering_rules": tuple((each, jax.ffi.ffi_lowering(target)) for each, target in _CALLS.items()),
}


def _find_place(jaxpr: Any, message: str) -> str | None:
    """The line of the primitive that JAX's message is about, or of the call that has it. It is empty if unknown."""
    for equation in jaxpr.eqns:
        name = equation.primitive.name
        is_meant = f"'{name}'" in message or ("callback" in name and "callback" in message.lower())
        inner = [_find_place(each, message) for each in core.jaxprs_in_params(equation.params)]
        if is_meant or any(each is not None for each in inner):
            own = re.match(r"(.+:\d+):\d+ ", source_info_util.summarize(equation.source_info))
            return own[1] if own and not any(inner) else next(filter(None, inner), "")
    return None


def export(jitted: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> jax.export.Exported:
    # On its own, so that the function's errors stay as they are. The export reuses it.
    try:
        traced = jitted.trace(*args, **kwargs)
    except ValueError as error:
        if "__jax_array__" in str(error):
            error.add_note("If the function captures a vktune Array, pass that as an argument, or use jnp.asarray(it).")
        raise
    try:
        return jax.export.export(jitted, **_OPTIONS)(*args, **kwargs)
    except (NotImplementedError, ValueError) as error:
        place = _find_place(traced.jaxpr, str(error)) or traced.fun_name
        raise UnsupportedError(f"{place}: vktune cannot run what has no portable StableHLO: {error}") from error
