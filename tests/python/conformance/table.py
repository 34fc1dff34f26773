"""The sections of docs/conformance.md that a whole run writes."""

import re
import textwrap
from collections import defaultdict

from conformance.exceptions import EXEMPTIONS, may_fall_back

TITLES = {"operator": "`op_db`", "module": "`module_db`", "optimizer": "`optim_db`"}


def name_of(outcome):
    return outcome["case"].split("/")[1]


def has_results(outcome):
    return outcome["compared"] > 0


def is_on_device(outcome):
    return has_results(outcome) and not outcome["fallbacks"] and not outcome["failures"]


def listed(title, names):
    return textwrap.fill(f"{title}: {', '.join(f'`{each}`' for each in names) or 'none'}.", 120)


def describe_run(outcomes):
    groups = defaultdict(list)
    for each in outcomes:
        kind, _, dtype = each["case"].split("/")
        groups[list(TITLES).index(kind), TITLES[kind], dtype].append(each)
    lines = ["| Table | Dtype | Entries | Comparisons | Failed | With an exception | Counted | On the device | Share |"]
    lines.append("|---|---|" + "--:|" * 7)
    for (_, title, dtype), group in sorted(groups.items(), key=lambda item: item[0][0]):
        counted = [each for each in group if not may_fall_back(name_of(each))]
        native = sum(map(is_on_device, counted))
        figures = [len(group), sum(each["compared"] for each in group)]
        figures += [sum(bool(each[key]) for each in group) for key in ("failures", "excepted")]
        cells = [title, dtype, *(f"{each:,}" for each in (*figures, len(counted), native))]
        lines.append(f"| {' | '.join(cells)} | {native / max(len(counted), 1):.1%} |")
    missing = [each for each in outcomes if not is_on_device(each) and not may_fall_back(name_of(each))]
    idle = {name_of(each) for each in missing if not has_results(each) and not each["failures"]}
    others = {name_of(each) for each in missing if has_results(each) or each["failures"]}
    lines += ["", listed("Counted against the share in some dtype, as the CPU refuses every sample", sorted(idle))]
    return "\n".join([*lines, "", listed("Counted entries that fail or fall back in some dtype", sorted(others))])


def describe_exemptions():
    rows = [(f"`{each.names}`", f"`{each.dtypes}`", each.reason) for each in EXEMPTIONS]
    lines = [f"| {' | '.join(cell.replace('|', '`, `') for cell in row)} |" for row in rows]
    return "\n".join(["| Entries | Dtypes | Reason |", "|---|---|---|", *lines])


def with_section(document, title, body):
    """Replaces the section of this title, or appends it."""
    section = f"## {title}\n\n{body}\n\n"
    pattern = re.compile(rf"^## {re.escape(title)}\n.*?(?=^## |\Z)", re.M | re.S)
    replaced, count = pattern.subn(lambda _: section, document)
    return (replaced if count else f"{document.rstrip()}\n\n{section}").rstrip() + "\n"


def update_document(path, device, version, outcomes):
    document = with_section(path.read_text(), "Exceptions", describe_exemptions())
    title = re.sub(r" \(.*", "", device)  # lavapipe's name ends with the host's vector width
    path.write_text(with_section(document, f"On {title}", f"PyTorch {version}.\n\n{describe_run(outcomes)}"))
