"""The pretrained ones download their models from the Hugging Face hub."""

from pathlib import Path

import pytest
from helpers import run_python

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.parametrize(("name", "verdict"), [("generate_text", "same tokens"), ("classify_image", "same logits")])
def test_a_pretrained_model_agrees_with_the_cpu(name, verdict):
    finished = run_python(EXAMPLES / f"{name}.py", VKTUNE_VALIDATION="0")
    assert finished.returncode == 0, finished.stderr
    assert verdict in finished.stdout


def test_a_kernel_of_ones_own_is_tuned_and_launched():
    finished = run_python(EXAMPLES / "own_kernel" / "normalize.py")
    assert finished.returncode == 0, finished.stderr
    assert "exact" in finished.stdout and "It matches" in finished.stdout


def test_the_pairwise_examples_agree_with_the_cpu():
    finished = run_python(EXAMPLES / "pairwise.py", 2000)
    assert finished.returncode == 0, finished.stderr
    assert finished.stdout.count("as on the CPU") == 3
