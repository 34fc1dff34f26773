"""Two ranks under torchrun, on loopback."""

from pathlib import Path

from helpers import run_python

HERE = Path(__file__).parent


def run_two_ranks(script):
    rendezvous = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    finished = run_python(
        "-m", "torch.distributed.run", "--nproc-per-node=2", *rendezvous, script, GLOO_SOCKET_IFNAME="lo"
    )
    assert finished.returncode == 0, finished.stderr
    assert "Warning" not in finished.stderr
    return finished.stdout


def test_two_ranks_end_with_the_weights_of_one_process_on_the_joined_batch():
    assert run_two_ranks(HERE.parents[1] / "examples" / "train_distributed.py").count("the same weights") == 2


def test_collectives_and_the_options_of_data_parallel_training_with_no_backend_named():
    assert run_two_ranks(HERE / "distributed_ranks.py").count("passed") == 2
