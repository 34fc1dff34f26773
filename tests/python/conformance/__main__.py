"""Runs PyTorch's op_db, module_db and optim_db on "vk" against the CPU. A whole run updates docs/conformance.md."""

import argparse
import json
import os
import re
import sys
from pathlib import Path

import torch

from conformance.cases import DTYPES, all_cases
from conformance.table import update_document
from conformance.workers import run_cases

DOCUMENT = Path(__file__).parents[3] / "docs" / "conformance.md"


def main():
    parser = argparse.ArgumentParser(prog="tools/conformance", description=__doc__)
    parser.add_argument("pattern", nargs="?", help='only the cases that it matches, such as "operator/add/float32"')
    parser.add_argument("--dtypes", nargs="+", default=DTYPES, help="default: %(default)s")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--log", type=Path, help="a file for every outcome, as lines of JSON; a second run resumes it")
    options = parser.parse_args()
    cases = [each for each in all_cases(options.dtypes) if re.search(options.pattern or "", each)]
    if not cases:
        parser.error("no case matches")
    lines = options.log.read_text().splitlines() if options.log and options.log.exists() else []
    outcomes = {each["case"]: each for each in map(json.loads, lines) if each["case"] in cases}

    def report(outcome):
        outcomes[outcome["case"]] = outcome
        if options.log:
            with options.log.open("a") as log:
                print(json.dumps(outcome), file=log)
        for failure in outcome["failures"][:3]:
            print(f"FAILED {outcome['case']} ({len(outcome['failures'])}): {failure}", flush=True)
        if outcome["fallbacks"]:
            print(f"on the CPU: {outcome['case']}: {' '.join(outcome['fallbacks'])}", flush=True)

    run_cases([each for each in cases if each not in outcomes], min(options.jobs, len(cases)), report)
    failures = sum(bool(each["failures"]) for each in outcomes.values())
    comparisons = sum(each["compared"] for each in outcomes.values())
    print(f"{len(cases)} cases, {comparisons} comparisons, {failures} cases failed on {torch.vk.get_device_name()}")
    if not options.pattern and set(DTYPES) <= set(options.dtypes):
        update_document(DOCUMENT, torch.vk.get_device_name(), torch.__version__, [outcomes[each] for each in cases])
    sys.exit(1 if failures else 0)


main()
