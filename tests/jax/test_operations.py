import jax
import jax.numpy as jnp
import numpy as np
import pytest
from agreement import assert_matches_jax, normal, steps_of, with_gradients
from jax import lax
from jax._src.lax import windowed_reductions

X = normal(4, 5, 6)
TIED = np.round(normal(4, 20))
UNSIGNED = np.random.default_rng(0).integers(0, 2**32, (4, 9), np.uint32)

DIFFERENTIABLE = {
    "views": lambda x: (x.transpose(2, 0, 1).reshape(8, 15)[1::3, ::-2], jnp.broadcast_to(x[:, None, 0], (4, 3, 6))),
    "joins": lambda x: (
        jnp.concatenate([x, x[:, :0], 2 * x[:, 1:3]], 1),
        jnp.stack([x[0], x[3]], -1),
        jnp.roll(x, 2, 2),
    ),
    "pad": lambda x: lax.pad(x, x[0, 0, 0], [(1, -1, 0), (-3, 2, 1), (-2, -4, 2)]),
    "triangle": lambda x: jnp.tril(x, 1),
    "sums": lambda x: (x.sum((0, 2)), x.max(1), x.mean(), x[:, :1].min(1), x.var(-1)),
    "product": lambda x: x[0].prod(-1),
    "softmax": lambda x: (jax.nn.softmax(x), jax.nn.logsumexp(x, 1)),
    "scans": lambda x: (jnp.cumsum(x, 1), lax.cumsum(x, 2, reverse=True)),
    "einsum": lambda x: jnp.einsum("bik,bjk->bij", x, x[:, 1:]),
    "einsum over two axes": lambda x: jnp.einsum("abk,kca->cb", x, x.reshape(6, 5, 4)),
    "vectors": lambda x: (x[0] @ x[1, 0], x[0, 0] @ x[0, 1], jnp.outer(x[0, 0], x[1, :, 0])),
    "rows": lambda x: x[np.array([[3, 0], [3, 1]])],
    "points": lambda x: x[np.array([0, 2, 2]), 1:4, np.array([5, 0, 0])],
    "along an axis": lambda x: jnp.take_along_axis(x, np.array([4, 0, 1, 1]).reshape(4, 1, 1), 1),
    "sort": lambda x: jnp.sort(x, 1),
    "top": lambda x: lax.top_k(x, 2)[0],
}


@pytest.mark.parametrize("name", DIFFERENTIABLE)
def test_results_and_gradients(name):
    assert_matches_jax(with_gradients(DIFFERENTIABLE[name]), X)


def test_tensors_with_no_elements():
    def everything(x, none):
        sums = none.sum(0), none.max(0, initial=-3.0), none.T @ none, none @ x.T, jnp.cumsum(none, 1), jnp.sort(none)
        moves = jnp.pad(none, 1, constant_values=2.0), x[jnp.zeros(0, int)], x.at[jnp.zeros(0, int)].add(none)
        return sums, moves, none + 1, lax.scan(lambda c, r: (c + r, c), x[0], none)

    assert_matches_jax(everything, X[0], np.zeros((0, 6), np.float32))


def test_constants_of_every_kind():
    tables = [normal(150).astype(each) for each in (jnp.bfloat16, np.float16, bool)] + [
        UNSIGNED,
        X[0, 0, :3].astype(jnp.bfloat16),
    ]
    assert_matches_jax(lambda: (tables, jnp.full(3, np.nan, jnp.bfloat16), lax.iota(jnp.bfloat16, 300)), tolerance=0)


def test_products_in_other_dtypes():
    def products(a, b):
        halves = a.astype(jnp.bfloat16), b.astype(jnp.bfloat16)
        narrow = jnp.dot(a.astype(np.int8), b.astype(np.int8), preferred_element_type=np.int32)
        wide = jnp.dot(*halves, preferred_element_type=np.float32), a.astype(np.float64) @ b.astype(np.float64)
        return jnp.dot(*halves), narrow, wide, (a > 50) @ (b > 50), UNSIGNED @ (UNSIGNED.T + a[0, 0].astype(np.uint32))

    with jax.enable_x64():
        assert_matches_jax(products, np.round(abs(30 * X[0])), np.round(30 * X[1].T), tolerance=0)


def test_a_dense_layers_gradient_moves_nothing():
    compiled = assert_matches_jax(jax.grad(lambda w, x: jnp.sum(jnp.tanh(x @ w))), normal(24, 20), normal(32, 24))
    assert [step.split()[0] for step in steps_of(compiled)] == ["gemm", "gemm"]


def test_reductions_of_integers_and_booleans():
    def reductions(u):
        signed = u.astype(np.int32)
        logic = (signed > 0).any(1), (signed > -(2**30)).all(0), lax.reduce(u, np.uint32(0), lax.bitwise_xor, (0, 1))
        return u.sum(1), u.max(1), u.min(0), signed.prod(1), u.argmax(1), lax.cummax(u, 1), jnp.cumsum(u, 0), logic

    assert_matches_jax(reductions, UNSIGNED)


def test_arg_reductions_take_the_first_and_any_nan():
    x = TIED.copy()
    x[1, [7, 11]] = np.nan
    compiled = assert_matches_jax(lambda x: (x.argmax(1), x.argmin(0)), x)
    assert sorted(steps_of(compiled)) == ["argmax", "argmin"]


def test_reductions_with_bodies_of_their_own():
    def keep_smaller(a, b):
        return jnp.minimum(a[0], b[0]), lax.select(a[0] < b[0], a[1], b[1])

    def reductions(x):
        pair = lax.reduce((x, 2 * x), (np.float32(np.inf), np.float32(0)), keep_smaller, (1,))
        scans = lax.cumlogsumexp(x, 1), lax.cumprod(x, 0), lax.cummin(x, 1, reverse=True)
        return pair, scans, lax.reduce(x, np.float32(0.5), lax.max, (1,))

    assert_matches_jax(reductions, X[0].T)


WINDOWS = {
    "apart": ((1, 2, 2, 1), (1, 2, 2, 1), "VALID"),
    "overlapping": ((1, 3, 3, 1), (1, 2, 2, 1), "SAME"),
    "with gaps": ((1, 1, 2, 1), (1, 2, 3, 1), ((0, 0), (0, 0), (1, 0), (0, 0))),
    "large": ((1, 5, 4, 1), (1, 3, 4, 1), "SAME"),
    "three axes": ((1, 2, 3, 2), (1, 2, 2, 1), "SAME"),
    "axes apart": ((2, 1, 2, 1), (1, 2, 1, 1), "VALID"),
    "only padding": ((1, 2, 2, 1), (1, 2, 2, 1), ((0, 0), (2, 0), (0, 3), (0, 0))),
}


@pytest.mark.parametrize("name", WINDOWS)
def test_pooling_and_its_gradient(name):
    def pool(x):
        return lax.reduce_window(x, -np.inf, lax.max, *WINDOWS[name]), lax.reduce_window(
            x, 0.0, lax.add, *WINDOWS[name]
        )

    steps = set(steps_of(assert_matches_jax(with_gradients(pool), np.round(2 * normal(2, 7, 8, 3)))))
    assert ({"max pool", "max pool backward", "average pool"} <= steps) == (name != "only padding")


def test_the_gradient_of_pooled_integers():
    def spread(x, source):
        return windowed_reductions._select_and_scatter_add(source, x, lax.ge_p, (2, 3), (1, 2), ((1, 0), (1, 1)))

    x = np.round(2 * normal(5, 6)).astype(np.int32)
    assert_matches_jax(spread, x, x[:, :3] + 2**25)


def test_windows_with_dilation_minima_and_tangents():
    def pool(x):
        dilated = lax.reduce_window(x, 0.0, lax.add, (2, 3), (1, 2), ((1, 0), (2, 1)), (2, 1), (1, 2))
        smallest = jax.grad(lambda x: lax.reduce_window(x, np.inf, lax.min, (2, 2), (1, 1), "SAME").sum())(x)
        return (
            dilated,
            smallest,
            jax.jvp(lambda x: lax.reduce_window(x, -np.inf, lax.max, (2, 2), (2, 2), "VALID"), [x], [x + 1]),
        )

    assert_matches_jax(pool, X[0])


NHWC, NCHW = ("NHWC", "HWIO", "NHWC"), ("NCHW", "OIHW", "NCHW")
CONVOLUTIONS = {
    "same": ((2, 6, 7, 3), (3, 3, 3, 4), (1, 1), "SAME", {"dimension_numbers": NHWC}),
    "strided": ((2, 8, 7, 3), (3, 3, 3, 4), (2, 2), "SAME", {"dimension_numbers": NHWC}),
    "grouped": (
        (2, 4, 9, 6),
        (6, 2, 2, 3),
        (3, 1),
        ((-1, 2), (4, 0)),
        {"feature_group_count": 2, "rhs_dilation": (1, 2)},
    ),
    "transposed": ((2, 3, 4), (2, 3, 3), (1,), ((3, 1),), {"lhs_dilation": (2,)}),
    "dilated both ways": ((1, 2, 5), (3, 2, 2), (2,), ((1, 1),), {"lhs_dilation": (3,)}),
    "volume": (
        (1, 4, 4, 5, 2),
        (2, 2, 2, 1, 2),
        (1, 2, 1),
        "VALID",
        {"dimension_numbers": ("NDHWC", "DHWIO", "NDHWC"), "feature_group_count": 2},
    ),
    "no spatial axis": ((3, 4), (5, 4), (), "VALID", {}),
}


@pytest.mark.parametrize("name", CONVOLUTIONS)
def test_convolutions_and_their_gradients(name):
    image, kernel, strides, padding, options = CONVOLUTIONS[name]
    function = with_gradients(lambda x, w: lax.conv_general_dilated(x, w, strides, padding, **options))
    assert_matches_jax(function, normal(*image), normal(*kernel), tolerance=1e-4)


def test_gradients_of_each_sample():
    def loss(w, x):
        return jnp.sum(lax.conv_general_dilated(x[None], w, (2, 2), "SAME", dimension_numbers=NHWC) ** 2)

    assert_matches_jax(jax.vmap(jax.grad(loss), (None, 0)), normal(3, 3, 2, 4), normal(3, 5, 5, 2), tolerance=1e-4)


def test_reads_out_of_range_are_clamped_or_filled():
    def read(x, i, start):
        windows = jax.vmap(lambda row, at: lax.dynamic_slice(row, (at, 1), (2, 3)))(x, i)
        modes = x[i], jnp.take(x, i, 1), x.at[:, i.astype(np.uint8)].get(mode="clip")
        return (
            modes,
            windows,
            lax.dynamic_slice(x, (start, -start, 0), (2, 2, 6)),
            lax.dynamic_slice(x, (9, 1, 1), (2, 2, 2)),
        )

    assert_matches_jax(read, X, np.array([2, -1, 70, -9], np.int32), np.int32(3))


def test_writes_out_of_range_are_dropped():
    def write(x, i, start):
        at, rows = x.at[i], x[:1] + jnp.arange(5.0)[:, None, None]
        combined = at.add(rows), at.subtract(rows), at.multiply(rows), at.min(rows), at.max(rows)
        unique = x.at[i[1:]].set(rows[1:]), x.at[i[1:]].apply(jnp.sin, unique_indices=True), x.at[start, 2].set(7.0)
        window = lax.scatter_add(x[0, 0], i[:, None], x[1, :, :3], lax.ScatterDimensionNumbers((1,), (), (0,)))
        batched = (
            jax.vmap(lambda row, j: row.at[j].add(1.0))(x, i[:4]),
            jnp.asarray(UNSIGNED).at[i].max(np.uint32(2**31)),
        )
        slices = lax.dynamic_update_slice(x, -x[:2, :2], (start, 1, 0)), lax.dynamic_update_slice(x, -x[:2], (7, 0, 0))
        return combined, unique, window, batched, slices

    assert_matches_jax(write, X, np.array([2, 2, -1, 4, -9], np.int32), np.int32(3))


def test_sorts_are_stable_and_put_nan_last():
    def sorts(x, u):
        orders = jnp.argsort(x), jnp.argsort(x, descending=True), jnp.lexsort((x[0], x[2], x[3]))
        return orders, jnp.sort(x, 0), jnp.sort(u), lax.top_k(u, 3), lax.top_k(x[2:], 7)

    x = TIED + 0
    x[0, [3, 9]], x[1, 4], x[1, 5], x[1, 6] = np.nan, -np.inf, -0.0, -np.nan
    assert_matches_jax(sorts, x, UNSIGNED)
