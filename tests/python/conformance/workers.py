"""Runs cases in processes of their own, so that a crash or a hang is one case's result."""

import faulthandler
import json
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

MOST_SECONDS = 900  # for a case


def failed(case, message):
    return {"case": case, "compared": 0, "failures": [message], "excepted": [], "fallbacks": []}


def serve():
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # LAPACK prints there
    from conformance.cases import run_case

    for line in sys.stdin:
        faulthandler.dump_traceback_later(MOST_SECONDS, exit=True)
        try:
            outcome = run_case(line.strip())
        except Exception as error:
            outcome = failed(line.strip(), f"samples: {type(error).__name__}: {error}")
        print(json.dumps(outcome), file=replies, flush=True)


def run_cases(cases, jobs, report):
    """Calls `report` with each outcome, as it comes."""
    pending, lock = list(reversed(cases)), threading.Lock()
    command = [sys.executable, "-c", "from conformance.workers import serve; serve()"]
    environment = os.environ | {"VKTUNE_FALLBACK": "warn", "OMP_NUM_THREADS": "1"}

    def take():
        with lock:
            return pending.pop() if pending else None

    def work(_):
        while pending:
            with subprocess.Popen(command, stdin=-1, stdout=-1, text=True, env=environment) as worker:
                while worker.returncode is None and (case := take()):
                    print(case, file=worker.stdin, flush=True)
                    reply = worker.stdout.readline()
                    with lock:
                        report(json.loads(reply) if reply else failed(case, f"crash: status {worker.wait()}"))

    with ThreadPoolExecutor(jobs) as pool:
        list(pool.map(work, range(jobs)))
