import io
import re
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from agreement import assert_trees_match, normal
from jaxlib.mlir.dialects import stablehlo

from vktune.stablehlo import UnsupportedError, load
from vktune.stablehlo._lowering import rules

INPUTS = normal(3, 4), jax.random.PRNGKey(0)
ADD = """// Größe
func.func @add(%a: tensor<2xf32>, %n: tensor<i32>) -> tensor<2xf32> {
  %0 = stablehlo.convert %n : (tensor<i32>) -> tensor<f32>
  %1 = stablehlo.broadcast %0, sizes = [2] : (tensor<f32>) -> tensor<2xf32>
  %2 = stablehlo.add %a, %1 : tensor<2xf32>
  return %2 : tensor<2xf32>
}
"""


def model(x, key):
    return jax.lax.erfc(jax.lax.erf(x)) + jax.random.uniform(key, x.shape), jax.lax.top_k(x, 2)[1]


def test_a_special_function_of_chlo_is_not_spelled_out(tmp_path, monkeypatch):
    path = tmp_path / "zeta.mlir"
    path.write_text("""func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
      %0 = chlo.zeta %x, %x : tensor<2xf32>, tensor<2xf32> -> tensor<2xf32>
      return %0 : tensor<2xf32>
    }""")
    monkeypatch.delitem(rules, "stablehlo.power")  # which the long form needs
    (result,) = load(path)(np.array([2, 4], np.float32))
    np.testing.assert_allclose(result, [np.pi**2 / 6 - 1, np.pi**4 / 90 - 1 - 1 / 16 - 1 / 81], rtol=1e-7)


def as_bytecode():
    file = io.BytesIO()
    jax.jit(model).lower(*INPUTS).compiler_ir().operation.write_bytecode(file)
    return file.getvalue()


FORMS = {
    "text": lambda: jax.jit(model).lower(*INPUTS).as_text().encode(),
    "bytecode": as_bytecode,
    "exported text": lambda: jax.export.export(jax.jit(model))(*INPUTS).mlir_module().encode(),
    "portable artifact": lambda: jax.export.export(jax.jit(model))(*INPUTS).mlir_module_serialized,
    "text from Windows": lambda: FORMS["text"]().decode().replace("\n", "\r\n").encode("utf-16"),
}


@pytest.fixture
def load_from(tmp_path):
    def write_and_load(source, **options):
        (tmp_path / "m.mlir").write_bytes(source.encode() if isinstance(source, str) else source)
        return load(tmp_path / "m.mlir", **options)

    return write_and_load


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_results_of_jax(form, load_from):
    module = load_from(FORMS[form]())
    assert [(each.shape, each.dtype) for each in module.outputs] == [((3, 4), np.float32), ((3, 2), np.int32)]
    assert_trees_match(module(*INPUTS), model(*INPUTS))


def test_inputs_are_checked(load_from):
    module = load_from("\ufeff" + ADD)
    assert module(*module([1, 2.5], 3), np.int64(1))[0].tolist() == [5, 6.5]
    for inputs, message in [
        ([[1, 2]], "takes 2 inputs, not 1"),
        ([[1, 2, 3], 1], r"input 0 must be float32\[2\], not int64\[3\]"),
        ([[1, 2], 0.5], r"input 1 must be int32\[\], not float64"),
        ([jnp.ones(2, jnp.bfloat16), 1], "not bfloat16"),
        ([[1, 2], 2**40], "input 1 .* out of the range of int32"),
        ([[1, 2], np.int64(2**40)], "input 1 .* out of the range of int32"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            module(*inputs)


def test_a_function_is_chosen_by_name(load_from):
    two = ADD + ADD.replace("add", "subtract")
    assert load_from(two, function="subtract")([1, 2], 3)[0].tolist() == [-2, -1]
    with pytest.raises(ValueError, match="no function 'main'; it has 'add', 'subtract'"):
        load_from(two)


def test_operations_that_jax_does_not_write(load_from):
    module = load_from("""func.func @main(%a: tensor<2x2xi32>, %p: tensor<i1>) -> (tensor<2x2xi32>, tensor<2x2xi32>) {
      %0 = "stablehlo.if"(%p) ({
        %d = stablehlo.dot %a, %a : (tensor<2x2xi32>, tensor<2x2xi32>) -> tensor<2x2xi32>
        stablehlo.return %d : tensor<2x2xi32>
      }, { stablehlo.return %a : tensor<2x2xi32> }) : (tensor<i1>) -> tensor<2x2xi32>
      %size = stablehlo.get_dimension_size %a, dim = 1 : (tensor<2x2xi32>) -> tensor<i32>
      %1 = "stablehlo.map"(%0) ({ ^bb0(%x: tensor<i32>):
        %y = stablehlo.multiply %x, %size : tensor<i32>
        stablehlo.return %y : tensor<i32>
      }) {dimensions = array<i64: 0, 1>} : (tensor<2x2xi32>) -> tensor<2x2xi32>
      %2 = "stablehlo.sort"(%a) ({ ^bb0(%x: tensor<i32>, %y: tensor<i32>):
        %less = stablehlo.compare LT, %y, %x : (tensor<i32>, tensor<i32>) -> tensor<i1>
        stablehlo.return %less : tensor<i1>
      }) : (tensor<2x2xi32>) -> tensor<2x2xi32>
      return %1, %2 : tensor<2x2xi32>, tensor<2x2xi32> }""")
    assert [each.tolist() for each in module([[1, 2], [3, 4]], True)] == [[[14, 20], [30, 44]], [[2, 1], [4, 3]]]
    assert module([[1, 2], [3, 4]], False)[0].tolist() == [[2, 4], [6, 8]]


@pytest.mark.parametrize(
    "source, error, message",
    [
        (ADD.replace("%a, %1", "%a, %9"), ValueError, r"(?s)m.mlir is not a StableHLO module.*line 5"),
        (b"ML\xefR\x01broken", ValueError, "m.mlir is not a StableHLO module"),
        (b"\x89PNG\x00\x01", ValueError, "m.mlir is not a StableHLO module"),
        ("", ValueError, "no function 'main'; it has none"),
        (
            ADD.replace("tensor<2xf32>", "tensor<2xf8E5M2>").replace("<f32>", "<f8E5M2>"),
            UnsupportedError,
            "m.mlir:2: .*f8E5M2",
        ),
        (
            "func.func @main(%a: tensor<?xf32>) -> tensor<?xf32> { return %a : tensor<?xf32> }",
            UnsupportedError,
            "dynamic size",
        ),
        (
            ADD.replace(
                "stablehlo.add %a, %1 : tensor<2xf32>",
                "stablehlo.custom_call @mine(%a) : (tensor<2xf32>) -> tensor<2xf32>",
            ),
            UnsupportedError,
            "m.mlir:5: .*'mine'",
        ),
        ("func.func @main() { func.call @main() : () -> ()\n return }", UnsupportedError, "recursive"),
    ],
)
def test_a_bad_module_is_refused_with_its_place(source, error, message, load_from):
    with pytest.raises(error, match=message):
        load_from(source)


def test_the_docs_place_every_operation():
    page = Path(__file__).parents[2] / "docs" / "stablehlo.md"
    if not page.exists():
        pytest.skip("the tests are outside a checkout")
    run, refused = (
        set(re.findall(r"`([\w-]+)`", part)) for part in page.read_text().split("## Coverage")[1].split("### Refused")
    )
    known = {each.OPERATION_NAME for name, each in vars(stablehlo).items() if name.endswith("Op")} - {
        "stablehlo.return"
    }
    assert {each for each in known if each.removeprefix("stablehlo.") in run} == known & set(rules)
    assert {each for each in known if each.removeprefix("stablehlo.") not in refused} <= set(rules)
