import jax
import jax.numpy as jnp
import numpy as np
import pytest
from agreement import assert_matches_jax, normal, steps_of
from jax import lax

import vktune.jax

SPECIAL = [0.0, -0.0, 0.5, -0.5, 0.49999997, 1, -1, 1.5, 2.5, -2.5, 27, 1e-4, 300.7, np.inf, -np.inf, np.nan]
INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
COMPARISONS = [lax.eq, lax.ne, lax.lt, lax.le, lax.gt, lax.ge]


def all_pairs(values):
    return np.repeat(values, len(values)), np.tile(values, len(values))


def edges_of(dtype):
    info = np.iinfo(dtype)
    numbers = [0, 1, 2, 3, 7, info.bits - 1, info.bits, 100, info.max // 2, info.max // 2 + 1, info.max - 1, info.max]
    return np.array(numbers + ([-1, -2, -7, info.min] if info.min else []), dtype)


def by_name(functions):
    return lambda *operands: {each.__name__: each(*operands) for each in functions}


@pytest.mark.parametrize("dtype, tolerance", [("float32", 1e-5), ("bfloat16", 1e-2), ("float64", 1e-12)])
def test_floats_keep_their_special_values(dtype, tolerance):
    unary = [lax.neg, lax.abs, lax.sign, lax.floor, lax.ceil, lax.round, jnp.rint, lax.is_finite, lax.sqrt, lax.cbrt]
    binary = [lax.add, lax.sub, lax.mul, lax.div, lax.rem, lax.max, lax.min, *COMPARISONS]
    if dtype == "float32":
        unary += [lax.rsqrt, lax.exp, lax.expm1, lax.log, lax.log1p, lax.logistic, lax.tanh, lax.sin, lax.cos, lax.tan]
        unary += [lax.asin, lax.acos, lax.atan, lax.sinh, lax.cosh, lax.asinh, lax.acosh, lax.atanh]
        unary += [lax.erf, lax.erfc, lax.erf_inv, lax.square, lax.exp2, jnp.log2]
        binary += [lax.pow, lax.atan2, lax.nextafter, jnp.logaddexp]
    with jax.enable_x64(dtype == "float64"):
        values = np.array(SPECIAL).astype(jnp.dtype(dtype))
        assert_matches_jax(by_name(unary), values, tolerance=tolerance)
        assert_matches_jax(by_name(binary), *all_pairs(values), tolerance=tolerance)


def test_functions_that_jax_spells_out_run():
    functions = [jax.scipy.special.log_ndtr, jax.nn.gelu, jax.nn.softplus, jax.scipy.special.ndtri]
    assert_matches_jax(by_name(functions), np.linspace(0.05, 0.95, 19, dtype=np.float32), tolerance=1e-4)


@pytest.mark.parametrize("dtype, tolerance", [("float32", 3e-5), ("float64", 1e-9)])
def test_special_functions_keep_their_poles_and_infinities(dtype, tolerance):
    unary = [lax.lgamma, lax.digamma, lax.erfc, lax.erf_inv, lax.bessel_i0e, lax.bessel_i1e]
    values = np.array([0, -0.0, 0.25, 0.5, 1, 2, 3, 7.5, -1, -2, -3, -1.25, np.inf, -np.inf, np.nan], dtype)
    with jax.enable_x64(dtype == "float64"):
        assert_matches_jax(by_name(unary), np.array(SPECIAL, dtype), tolerance=tolerance)
        binary = [lax.polygamma, lax.zeta, lax.igamma, lax.igammac]
        assert_matches_jax(by_name(binary), *all_pairs(values), tolerance=tolerance)


def test_special_functions_fuse_and_have_gradients():
    """JAX would spell igamma out as loops."""

    def chain(x):
        return lax.igamma(1.5, x) * lax.bessel_i0e(x) + lax.lgamma(x)

    x = np.linspace(0.1, 9, 19, dtype=np.float32)
    assert steps_of(assert_matches_jax(chain, x)) == ["formula"]
    assert_matches_jax(jax.vmap(jax.grad(chain)), x)


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integers_wrap_divide_and_shift_as_in_xla(dtype):
    binary = [lax.add, lax.sub, lax.mul, lax.div, lax.rem, lax.max, lax.min, lax.bitwise_and, lax.bitwise_xor]
    binary += [lax.shift_left, lax.shift_right_arithmetic, lax.shift_right_logical, lax.lt, lax.ge, lax.eq]
    unary = [lax.neg, lax.sign, lax.bitwise_not, lax.population_count, lax.clz]

    def everything(a, b):
        edges = edges_of(dtype)
        constants = [lax.shift_right_logical(a, edges[3]), lax.max(a, edges[-1]), lax.clamp(edges[2], a, edges[8])]
        return by_name(binary)(a, b), by_name(unary)(a), constants, a < edges[9], jnp.where(a < b, a, b) | b

    with jax.enable_x64("64" in dtype):
        assert_matches_jax(everything, *all_pairs(edges_of(dtype)))


def test_booleans():
    functions = [lax.bitwise_and, lax.bitwise_or, lax.bitwise_xor, lax.max, lax.min, lax.lt, lax.eq, jnp.add]
    assert_matches_jax(lambda a, b: (by_name(functions)(a, b), ~a), *all_pairs(np.array([False, True])))


@pytest.mark.parametrize("source", ["float32", "float64", "bool", "int8", "uint16", "int32", "uint32", "uint64"])
def test_conversions_saturate_floats_and_wrap_integers(source):
    large = [127.9, 128, -129, 255.5, 4e4, 7e4, 2**31 - 128, 2**31, 3e9, -3e9, 2**32, 2**63, 1.5e19, 2**64, -1e19]
    values = edges_of(source) if "int" in source else np.array(SPECIAL + large).astype(source)
    targets = ["float32", "float64", "float16", "bfloat16", "bool", *INTEGERS]
    with jax.enable_x64():
        assert_matches_jax(lambda x: {each: x.astype(each) for each in targets}, values, tolerance=0)


def test_constants_convert_as_arrays_do():
    def convert():
        values = [jnp.uint32(4000000001), jnp.int32(-3), jnp.float32(-1e10), jnp.float32(np.nan), jnp.uint16(65000)]
        return [[lax.convert_element_type(x, t) for t in ("int8", "uint32", "float32", "bool")] for x in values]

    assert_matches_jax(convert, tolerance=0)


def test_wide_constants_may_give_narrow_results():
    with jax.enable_x64():
        assert_matches_jax(lambda: (jax.random.PRNGKey(2**40 + 42), lax.lt(np.uint64(1), np.uint64(2**63))))


def test_bitcasts_keep_every_bit():
    def cast(x, words):
        halves = lax.bitcast_convert_type(words[1:], jnp.uint16)
        there_and_back = lax.bitcast_convert_type(lax.bitcast_convert_type(words, jnp.float32), jnp.uint32)
        joined = lax.bitcast_convert_type(lax.bitcast_convert_type(x.T, jnp.uint8)[..., ::-1], jnp.int32)
        return halves, there_and_back, joined, lax.bitcast_convert_type(words, jnp.int32)

    assert_matches_jax(cast, normal(3, 5), np.array([1, 0x7FA00001, 0xFFFFFFFF, 0x80000000], np.uint32))


def test_reduced_precision_rounds_overflows_and_flushes():
    values = np.array([*SPECIAL, 1.00048828125, 1.00146484375, 65519, 65520, 6.2e-5, 6e-5, 1 / 3], np.float32)
    formats = [(5, 10), (8, 7), (4, 3), (8, 23)]
    assert_matches_jax(lambda x: [lax.reduce_precision(x, *each) for each in formats], values, tolerance=0)


@pytest.mark.parametrize("partitionable", [True, False])
def test_random_numbers_are_those_of_jax(partitionable):
    def draw(key):
        first, second = jax.random.split(jax.random.fold_in(key, 3))
        bits = jax.random.bits(first, (5, 7)), jax.random.bernoulli(second, 0.3, (5, 7))
        return bits, jax.random.normal(second, (5, 7)) if partitionable else None

    with jax.threefry_partitionable(partitionable):
        assert_matches_jax(draw, jax.random.key(42))


def test_samplers_that_sort_and_loop():
    def draw(key):
        return (
            jax.random.permutation(key, 9),
            jax.random.randint(key, (9,), -5, 1000),
            jax.random.poisson(key, 2.0, (9,)),
        )

    assert_matches_jax(draw, jax.random.PRNGKey(1))


def test_a_chain_is_one_kernel():
    compiled = vktune.jax.jit(lambda x, y: jnp.where(x > y, jnp.tanh(x) * 2, jax.nn.gelu(y + x)))
    compiled(normal(6, 9), normal(9))
    assert len(steps_of(compiled)) == 1
