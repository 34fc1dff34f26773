"""The results as Markdown."""

import re
import statistics
from collections import defaultdict
from typing import Any

from vktune.versus._models import GENERATED_TOKENS

LONG_CASE_US = 20  # below it, the baseline's time is mostly the host's
SIDES = ("", "baseline_")  # how their keys begin

Result = dict[str, Any]


def text(value: object) -> str:
    return re.sub(r"([\\`*<>|&]|\](?=\())", r"\\\1", re.sub(r"[\x00-\x1f\x7f]", " ", str(value)))


def table(headings: list[str], rows: list[list[str]], text_columns: int = 1) -> list[str]:
    rule = "|" + "---|" * text_columns + "--:|" * (len(headings) - text_columns)
    lines = [f"| {' | '.join(row)} |" for row in (headings, *rows)]
    return ["", lines[0], rule, *lines[1:]] if rows else []


def is_paired(result: Result) -> bool:
    return bool(result["time_us"] and result.get("baseline_us"))


def time_cells(result: Result, unit_us: float = 1) -> list[str]:
    ours, theirs = result["time_us"], result.get("baseline_us")
    times = [f"{time / unit_us:.1f}" if time else "" for time in (ours, theirs)]
    return [
        *times,
        f"{ratio(result):.2f}" if is_paired(result) else text(result.get("error") or result["baseline_error"]),
    ]


def part_of(problem: Result) -> str:
    if problem["op"] == "attention":
        return f"attention, {problem['pass']}"
    return "conv, grouped" if problem["op"] == "conv" and problem["groups"] > 1 else str(problem["op"])


def summary_row(name: tuple[str, ...], problems: list[Result]) -> list[str]:
    """The mean counts a problem once, however often it is listed."""
    ratios = list({each["problem"]: each["baseline_us"] / each["time_us"] for each in problems}.values())
    ours, theirs = (sum(each["count"] * each[key] for each in problems) for key in ("time_us", "baseline_us"))
    figures = (theirs / ours, statistics.geometric_mean(ratios), min(ratios), max(ratios))
    return [*map(text, name), str(len(ratios)), f"{ours:.0f}", f"{theirs:.0f}", *(f"{each:.2f}" for each in figures)]


def summary(problems: list[Result]) -> list[str]:
    groups: defaultdict[tuple[str, ...], list[Result]] = defaultdict(list)
    paired = list(filter(is_paired, problems))
    for each in paired:
        groups[each["workload"], part_of(each), each["dtype"]].append(each)
    for each in paired if len({each["workload"] for each in paired}) > 1 else ():
        groups["(all)", part_of(each), each["dtype"]].append(each)
    headings = ["workload", "part", "dtype", "problems", "vktune, µs", "baseline, µs", "× by count × time"]
    return table([*headings, "× geometric mean", "worst", "best"], [summary_row(*each) for each in groups.items()], 3)


def problem_row(problem: Result) -> list[str]:
    share = problem["roofline_share"]
    kernel = f"{problem['config'].partition(':')[0]}, {problem['source']}"
    return [text(problem["problem"]), text(kernel), *time_cells(problem), f"{share:.0%}" if share else ""]


def model_row(model: Result, has_launches: bool) -> list[str]:
    is_generation = model["name"].startswith("gpt2-generate,")
    name = text(model["name"]) + f" ({GENERATED_TOKENS} tokens)" * is_generation
    return [name, *time_cells(model, 1e3), *[str(model.get("launches", ""))] * has_launches]


def start_row(model: Result) -> list[str]:
    seconds = [f"{model[side + 'first_step_seconds']:.2f}" for side in SIDES]
    ours, theirs = (model[side + "peak_reserved_bytes"] for side in SIDES)
    memory = ["" if each is None else f"{each / 2**20:.0f}" for each in (ours, theirs)]
    caches = "empty" if model["is_cold"] else "as found"
    return [text(model["name"]), caches, *seconds, *memory, f"{ours / theirs:.2f}" if theirs else ""]


def start_table(models: list[Result]) -> list[str]:
    seconds = ["vktune's first step, s", "baseline's, s"]
    memory = ["vktune's peak memory, MiB", "baseline's, MiB", "memory × baseline"]
    rows = [start_row(each) for each in models if "first_step_seconds" in each]
    return table(["model", "caches", *seconds, *memory], rows, 2)


def distance_rows(model: Result) -> list[list[str]]:
    return [
        [
            text(model["name"]),
            key.replace("_", " "),
            *(f"{found[part]:.1e}" if part in found else "" for part in ("output", "gradient")),
        ]
        for key in ("from_baseline", "from_float64", "baseline_from_float64")
        if (found := model.get(key))
    ]


def ratio(result: Result) -> float:
    return float(result["baseline_us"] / result["time_us"])


def group_row(name: str, cases: list[Result]) -> list[str]:
    long_ones = [ratio(each) for each in cases if each["baseline_us"] > LONG_CASE_US]
    worst = f"{min(long_ones):.3f}" if long_ones else ""
    return [text(name), str(len(cases)), f"{statistics.geometric_mean(map(ratio, cases)):.2f}", worst]


def operator_tables(cases: list[Result], sides: list[str]) -> list[str]:
    """Failures and the slowest come first. Cases that the baseline lacks come last."""
    paired = sorted(filter(is_paired, cases), key=ratio)
    ranked = [each for each in cases if "error" in each] + paired + [each for each in cases if "baseline_error" in each]
    rows = [
        [
            *(text(each[key]) for key in ("name", "pass", "dtype", "size")),
            *time_cells(each),
            f"{each['distance']:.0e}" if each.get("distance") else "",
        ]
        for each in ranked
    ]
    groups: defaultdict[str, list[Result]] = defaultdict(list)
    for each in paired:
        groups[each["group"]].append(each)
    summary_rows = [group_row(*each) for each in [*sorted(groups.items()), ("(all)", paired)] if each[1]]
    lines = table(["operator", "pass", "dtype", "size", *sides, "distance"], rows, 4)
    return lines + table(["operators", "cases", "× geometric mean", f"worst over {LONG_CASE_US} µs"], summary_rows)


def to_markdown(results: Result) -> str:
    distinct = {each["problem"]: each for each in results["problems"]}.values()
    sides = ["vktune, µs", "baseline, µs", "× baseline"]
    lines = [f"vktune on {text(results['device'])}, {text(results['driver'])}. Baseline: {text(results['baseline'])}."]
    lines += table(["problem", "kernel", *sides, "roofline"], [problem_row(each) for each in distinct], 2)
    lines += summary(results["problems"])
    has_launches = any("launches" in each for each in results["models"])
    headings = ["model", "vktune, ms", "baseline, ms", "× baseline", *["vktune's launches"] * has_launches]
    lines += table(headings, [model_row(each, has_launches) for each in results["models"]])
    lines += start_table(results["models"])
    lines += table(["model", "distance", "outputs", "gradients"], sum(map(distance_rows, results["models"]), []), 2)
    lines += table(["call", *sides], [[text(each["name"]), *time_cells(each)] for each in results["calls"]])
    return "\n".join(lines + operator_tables(results.get("operators", []), sides))
