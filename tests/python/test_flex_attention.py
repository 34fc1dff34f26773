import functools
import math

import pytest
import torch
from helpers import compiled, on_cpu
from torch.nn.attention.flex_attention import (
    AuxRequest,
    BlockMask,
    and_masks,
    create_block_mask,
    flex_attention,
    noop_mask,
)
from torch.testing import assert_close
from torch.utils._pytree import tree_leaves

from vktune.torch._flex import chunks, tracing

pytestmark = pytest.mark.filterwarnings("ignore:flex_attention called without", "ignore:return_lse is deprecated")

BATCH, HEADS, KV_HEADS, QUERIES, KEYS, WIDTH = 2, 4, 2, 45, 70, 8


def causal(b, h, q, kv):
    return q >= kv


class Gathering(torch.overrides.TorchFunctionMode):
    """Lets vmap index by a tensor with no axes."""

    def __torch_function__(self, function, types, arguments=(), options=None):
        if function is torch.Tensor.__getitem__:
            return torch.ops.aten.index(arguments[0], list(map(torch.as_tensor, tree_leaves(arguments[1]))))
        return function(*arguments, **options or {})


def for_each_pair(mod, shape, *scores):
    indices = torch.meshgrid(*map(torch.arange, shape), indexing="ij")
    with Gathering():
        return torch.vmap(mod)(*(each.flatten() for each in (*scores, *indices))).view(shape)


def softmax_attention(query, key, value, score_mod, mask_mod, scale=None):
    """The textbook's, with each row's logsumexp and maximum."""
    key, value = (each.repeat_interleave(query.size(1) // key.size(1), 1) for each in (key, value))
    scores = query @ key.mT * (scale or query.size(3) ** -0.5)
    modified = for_each_pair(score_mod, scores.shape, scores) if score_mod else scores
    logits = torch.where(for_each_pair(mask_mod, scores.shape), modified, -math.inf)
    is_empty = logits.amax(-1) == -math.inf
    finite = logits.masked_fill(is_empty[..., None], 0)
    weights = finite.softmax(-1).masked_fill(is_empty[..., None], 0)
    return weights @ value, finite.logsumexp(-1).masked_fill(is_empty, -math.inf), logits.amax(-1).detach()


def random_inputs(queries=QUERIES, keys=KEYS, key_batch=BATCH, width=WIDTH):
    """The heads of the queries lie inside their positions, as a model's do."""
    query = torch.randn(BATCH, queries, HEADS, width).transpose(1, 2)
    return [query, *torch.randn(2, key_batch, KV_HEADS, keys, width)]


def with_gradients(results, leaves):
    tracked = [each for each in results if each.requires_grad]
    seeds = [torch.linspace(-1, 2, each.numel()).view(each.shape).bfloat16().to(each) for each in tracked]
    return [each.double() for each in on_cpu([*results, *torch.autograd.grad(tracked, leaves, seeds)])]


def check(
    mods, *captured, inputs=None, dtype=torch.float32, attend=flex_attention, block=(32, 16), learns=False, **options
):
    """`mods` makes the score_mod and the mask_mod of the captured tensors. Compares the gradients too."""
    inputs = [each.to(dtype) for each in inputs or random_inputs()]
    wants_maxima = options.pop("max_scores", False)

    def run(device, dtype):
        given = [each.to(device, dtype, copy=True).requires_grad_() for each in inputs]
        held = [each.to(device, copy=True).requires_grad_(learns) for each in captured]
        score_mod, mask_mod = mods(*held)
        if device == "cpu":
            results = softmax_attention(*given, score_mod, mask_mod or noop_mask, **options)
        else:
            sizes = (BATCH, HEADS, given[0].size(2), given[1].size(2))
            mask = mask_mod and create_block_mask(mask_mod, *sizes, device="vk", BLOCK_SIZE=block)
            request = AuxRequest(lse=True, max_scores=wants_maxima)
            output, aux = attend(*given, score_mod, mask, enable_gqa=True, return_aux=request, **options)
            assert output.dtype == dtype and output.stride() == torch.empty_like(given[0]).stride()
            results = (output, *aux)
        return with_gradients(results[: 2 + wants_maxima], given + held if learns else given)

    tolerance = {torch.float64: 1e-11, torch.float32: 1e-4, torch.float16: 1e-2, torch.bfloat16: 6e-2}[dtype]
    assert_close(run("vk", dtype), run("cpu", torch.float64), atol=tolerance, rtol=tolerance)


@pytest.fixture(autouse=True)
def forgetful():
    torch.compiler.reset()


@pytest.fixture
def fused(monkeypatch):
    """The path over chunks must not run."""
    monkeypatch.delattr(chunks.Chunks, "_logits")


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr(chunks, "MOST_SCORES", BATCH * HEADS * KEYS * 30)


def test_documents_and_alibi_are_fused(fused):
    def mods(slopes, documents):
        def same_document(b, h, q, kv):
            return (documents[b, q] == documents[b][kv]) & (q // 8 != h)  # which leaves some queries with no key

        return lambda score, b, h, q, kv: score + slopes[h] * (kv - q), and_masks(causal, same_document)

    documents = 2**40 + torch.arange(KEYS) // torch.tensor([[19], [33]])  # as floats they would be equal
    check(mods, torch.rand(HEADS), documents, scale=0.2)


def test_a_compiled_soft_cap_is_fused_and_hidden_scores_stay_hidden(fused):
    def capped(score, b, h, q, kv):
        return 3 * torch.tanh(score / 3) * (q - kv + 1).sqrt()  # NaN, with its derivative, above the diagonal

    def clamped(score, b, h, q, kv):
        return 3 * torch.tanh(score / 3) * (q - kv + 1).clamp(min=0).sqrt()

    def window(b, h, q, kv):
        return (q >= kv) & (q - kv < 20)

    def attend(query, key, value, _, *others, **options):
        return flex_attention(query, key, value, capped, *others, **options)

    inputs = random_inputs(key_batch=1)
    check(lambda: (clamped, window), inputs=inputs, dtype=torch.bfloat16, attend=compiled(attend), block=128)


def test_lookups_by_both_indices_and_by_their_distance_are_fused(fused):
    def mods(bias, table):
        def score_mod(score, b, h, q, kv):
            bucket = ((kv - q).abs() + 1).log2().long().clamp(max=4)
            hashed = (q * 2654435761 + kv) % 5  # it outgrows 32 bits
            return torch.where(hashed == 0, -2.5, score + bias[b][0][q][kv] + table[h, bucket])

        return score_mod, None

    check(mods, torch.randn(BATCH, 1, QUERIES, KEYS).half(), torch.randn(HEADS, 5), dtype=torch.float16)


@pytest.mark.parametrize("huge", [-1e9, torch.finfo(torch.float32).min])
def test_a_row_of_huge_scores_gives_the_mean_and_its_gradient(fused, huge):
    query, key, value = (each.to("vk").requires_grad_() for each in random_inputs())
    bias = torch.full([QUERIES], huge, device="vk")
    output = flex_attention(query, key, value, lambda score, b, h, q, kv: score + bias[q], enable_gqa=True)
    output.sum().backward()
    assert_close(output[:, ::2, 7].cpu(), value.mean(2).cpu())
    assert_close(value.grad.cpu(), torch.full(value.shape, QUERIES * HEADS / KV_HEADS / KEYS))


def test_captured_tensors_get_gradients(small_chunks):
    def mods(table, gain, places):
        def score_mod(score, b, h, q, kv):
            return score * gain.exp() + table[h][(q * kv) % 7] + (places[q] * places[kv]).sum(-1)

        return score_mod, lambda b, h, q, kv: q - 3 >= kv

    captured = torch.randn(HEADS, 7), torch.tensor(0.3), torch.randn(KEYS, 3)
    check(mods, *captured, learns=True, attend=compiled(flex_attention))


def test_doubles_wide_heads_and_maxima(small_chunks):
    mods = lambda: (lambda score, b, h, q, kv: score.sin() * 3, causal)  # noqa: E731
    check(mods, dtype=torch.float64, attend=compiled(flex_attention), max_scores=True, inputs=random_inputs(width=260))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_unlisted_blocks_are_hidden_and_full_ones_skip_the_mask_mod(dtype):
    def lists(*rows):
        indices = [[*row, *[0] * (7 - len(row))] for row in rows]
        return (torch.tensor([[each]], dtype=torch.int32, device="vk") for each in ([*map(len, rows)], indices))

    def is_odd(b, h, q, kv):
        return kv % 2 == 1

    partial, full = ([6, 0], [], [2]), ([3], [], [6, 1])
    mask = BlockMask.from_kv_blocks(*lists(*partial), *lists(*full), (20, 11), is_odd, (QUERIES, KEYS))
    kinds = torch.zeros(3, 7)
    for row in range(3):
        kinds[row, partial[row]], kinds[row, full[row]] = 1, 2
    wanted = lambda b, h, q, kv: kinds.to(q.device)[q // 20, kv // 11] + kv % 2 >= 2  # noqa: E731

    def attend(query, key, value, score_mod, _, **options):
        return flex_attention(query, key, value, score_mod, mask, **options)

    check(lambda: (None, wanted), attend=attend, dtype=dtype)


@torch.no_grad()
def test_decoding_with_a_growing_cache_traces_its_mods_once(fused, monkeypatch):
    traces, trace = [], tracing._trace
    monkeypatch.setattr(tracing, "_trace", lambda *arguments: traces.append(arguments) or trace(*arguments))
    attend = compiled(flex_attention, dynamic=True)
    for keys in (150, 171):

        def mods(is_kept, last=keys - 1):
            return lambda s, b, h, q, kv: s * (1 + (last - kv) / 64), lambda b, h, q, kv: is_kept[kv] & (last - kv < 40)

        inputs, is_kept = random_inputs(1, keys), torch.rand(keys) > 0.3
        score_mod, mask_mod = mods(is_kept.to("vk"))
        mask = create_block_mask(mask_mod, None, None, 1, keys, device="vk", BLOCK_SIZE=32)
        output = attend(*(each.to("vk") for each in inputs), score_mod, mask, enable_gqa=True)
        assert_close(output.cpu(), softmax_attention(*inputs, *mods(is_kept))[0], atol=1e-5, rtol=1e-4)
    assert len(traces) == 2


@pytest.mark.parametrize("is_compiled", [False, True])
def test_autocast(fused, is_compiled):
    inputs = random_inputs()
    given = [each.to("vk").requires_grad_() for each in inputs]
    with torch.autocast("vk", torch.bfloat16):
        output = (compiled(flex_attention) if is_compiled else flex_attention)(*given, enable_gqa=True)
        actual = with_gradients([output], given)
    assert output.dtype == torch.bfloat16
    leaves = [each.requires_grad_() for each in inputs]
    assert_close(actual, with_gradients(softmax_attention(*leaves, None, noop_mask)[:1], leaves), atol=6e-2, rtol=6e-2)


def test_memory_is_linear():
    length = 2048
    inputs = [torch.randn(1, 1, length, WIDTH, device="vk", requires_grad=True) for _ in range(3)]
    mask = create_block_mask(lambda b, h, q, kv: (q - kv).abs() < 9, None, None, length, length, device="vk")
    step = lambda: flex_attention(*inputs, block_mask=mask).sum().backward()  # noqa: E731
    step()
    torch.vk.reset_peak_memory_stats()
    before = torch.vk.memory_allocated()
    step()
    assert torch.vk.max_memory_allocated() - before < length * length / 4


def test_bad_arguments_are_named():
    inputs, short = [each.to("vk") for each in random_inputs()], torch.zeros(KEYS - 1, device="vk")
    attend = functools.partial(flex_attention, *inputs, enable_gqa=True)
    with pytest.raises(IndexError, match="index 69 is out of bounds for axis 0"):
        attend(lambda score, b, h, q, kv: score + short[kv])
    with pytest.raises(ValueError, match="the block mask has 3 heads, but the queries have 4"):
        attend(block_mask=create_block_mask(causal, None, 3, QUERIES, KEYS, device="vk"))


def test_transformers_trains_a_padded_batch_as_with_eager_attention(fused):
    import transformers

    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": HEADS, "num_key_value_heads": KV_HEADS}
    config = transformers.Gemma2Config(
        **sizes, head_dim=WIDTH, num_hidden_layers=1, vocab_size=32, sliding_window=9, attn_logit_softcapping=2.0
    )
    config.initializer_range, config.query_pre_attn_scalar = 0.3, WIDTH
    model = transformers.AutoModel.from_config(config, attn_implementation="eager")
    tokens, is_token = torch.randint(32, (BATCH, QUERIES)), torch.arange(QUERIES) >= torch.tensor([[0], [7]])

    def run(device):
        is_kept = is_token.to(device)
        states = model.to(device)(tokens.to(device), attention_mask=is_kept, use_cache=False).last_hidden_state
        return with_gradients([states * is_kept[..., None]], list(model.parameters()))

    wanted = run("cpu")
    model.set_attn_implementation("flex_attention")
    assert_close(run("vk"), wanted, atol=1e-3, rtol=1e-3)
