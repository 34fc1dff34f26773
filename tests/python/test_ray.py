import json
import os
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import psutil
import pytest
import ray

SIZES = (24, 32, 40, 48)


@pytest.fixture(scope="module")
def address():
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    cluster = ray.init(
        address="local",
        num_cpus=1,
        num_gpus=1,
        include_dashboard=False,
        object_store_memory=80 << 20,
        _node_ip_address="127.0.0.1",
    )
    yield cluster.address_info["gcs_address"]
    ray.shutdown()


def start_driver(address, *flags):
    command = [sys.executable, "-m", "vktune.ray", f"--address={address}", *flags]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def wait_for_a_tuner_at_work(driver):
    while driver.poll() is None:
        for process in psutil.Process().children(recursive=True):
            try:
                if process.name() == "vktune-worker":
                    return process.parent()
            except psutil.NoSuchProcess:
                continue
        time.sleep(0.05)
    raise AssertionError(driver.communicate())


def test_every_problem_gets_a_winner_though_a_worker_is_killed(address, tmp_path):
    workload, database = tmp_path / "sizes.json", tmp_path / "merged.db"
    workload.write_text(json.dumps({"problems": [{"op": "gemm", "m": size, "n": 32, "k": 32} for size in SIZES]}))
    driver = start_driver(address, f"--workload={workload}", f"--db={database}", "--shards=2", "--budget=12s")

    tuner = wait_for_a_tuner_at_work(driver)
    tuner.parent().kill()
    out, err = driver.communicate(timeout=300)
    assert driver.returncode == 0, err
    assert "shard 1/2" in out and "shard 2/2" in out
    with closing(sqlite3.connect(database)) as connection:
        sizes = connection.execute("SELECT m FROM best JOIN gemm_problems USING (problem_id) ORDER BY m").fetchall()
        assert sizes == [(size,) for size in SIZES]
        assert connection.execute("SELECT count(*) FROM runs WHERE status = 'finished'").fetchone() == (2,)


def test_bad_input_is_named(address, tmp_path):
    driver = start_driver(address, "--problem=gemm:m=8,n=8,kk=8", f"--db={tmp_path / 'a.db'}")
    assert "'kk'" in driver.communicate(timeout=300)[1]
    assert driver.returncode == 1

    (tmp_path / "foreign.db").write_text("not a database, but long enough to be looked at")
    driver = start_driver(address, f"--db={tmp_path / 'foreign.db'}")
    assert "foreign.db" in driver.communicate(timeout=300)[1]
    assert driver.returncode == 2
