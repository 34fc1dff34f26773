"""The HTML report, in headless Chromium."""

import json
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

ROOT = Path(__file__).parents[2]
HOSTILE = "</script><img src=x onerror=alert(1)><!--{{data}}"

# Each problem's time falls with its first thirty candidates, and one candidate in fifty fails.
MEASUREMENTS = """
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 200000)
INSERT INTO configs
SELECT 1000000 + i, printf('made/up:A=%d,B=%d,C=%d,D=%d', i % 7, i / 7 % 20, i / 140 % 40, i / 5600), 'made/up'
FROM n;
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {each})
INSERT INTO measurements
       (run_id, device_id, problem_id, config_id, template_hash, stage, outcome, score_ns, samples, message)
SELECT run_id, device_id, problem_id, 1000001 + (i + 7 * 173 * problem_id) % 199997, '', 'search',
       iif(i % 50, 'ok', 'crashed'), time_ns * (1 + max(30 - i, 0) / 10.0) * (1 + i % 7), 1,
       iif(i % 50, NULL, (SELECT driver FROM devices WHERE id = winners.device_id))
FROM winners, n;
"""


def vktune(*arguments):
    subprocess.run(["vktune", *map(str, arguments)], check=True, stdout=subprocess.DEVNULL)


def write_report(folder, candidates):
    """Of two shipped GPUs, one renamed, with made-up searches and baselines."""
    database = folder / "tuned.db"
    vktune("db", "merge", f"--db={database}", *ROOT.glob("db/shipped/nvidia-h[12]00.json"))
    with closing(sqlite3.connect(database)) as connection, connection:
        connection.execute("UPDATE devices SET name = ?1, driver = ?1 WHERE name LIKE '%H100%'", [HOSTILE])
        connection.execute("UPDATE winners SET template_hash = 'older' WHERE problem_id = 1")
        connection.execute(
            "INSERT INTO baselines SELECT device_id, problem_id, ?, 2 * time_ns, '', '', 0 FROM winners", [HOSTILE]
        )
        (winners,) = connection.execute("SELECT count(*) FROM winners").fetchone()
        connection.executescript(MEASUREMENTS.format(each=-(-candidates // winners)))
    vktune("report", f"--db={database}", f"--out={folder / 'report.html'}")
    return folder / "report.html"


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    return write_report(tmp_path_factory.mktemp("report"), 1_000_000)


@pytest.fixture(scope="module")
def browser():
    path = subprocess.check_output([ROOT / "tools/chromium"], text=True).strip()
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, env={})


@pytest.fixture
def visit(browser):
    """A page may ask for no other file, and raise no error."""
    context = browser.new_context(offline=True, viewport={"width": 1400, "height": 900})
    complaints = []

    def open_page(path):
        page = context.new_page()
        page.on("pageerror", complaints.append)
        page.on("dialog", complaints.append)
        page.on("console", lambda message: complaints.append(message.text))
        page.on("request", lambda request: request.url == path.as_uri() or complaints.append(request.url))
        page.goto(path.as_uri())
        return page

    yield open_page
    context.close()
    assert not complaints


def test_a_million_measurements_make_a_small_page_with_every_plot(report, visit):
    page = visit(report)
    assert report.stat().st_size < 4 << 20
    assert page.evaluate("document.querySelectorAll('*').length") < 10_000
    for name in (
        "Roofline",
        "Most time left",
        "What tuning bought",
        "Against the baseline",
        "Spread of the candidates",
    ):
        assert page.get_by_role("img", name=name, exact=True).locator(".mark").count() > 10
    assert page.get_by_role("img", name="Convergence").locator("polygon").count() == 2
    assert page.get_by_role("img", name="Parameter effects").locator(".mark").count() > 10
    expect(page.locator("#search tbody tr").first).to_contain_text("A")
    expect(page.locator(".tiles b").nth(2)).to_have_text("2.00×")
    expect(page.locator("#faults")).to_contain_text("Its template has changed")
    assert not any(word in page.inner_html("main") for word in ("NaN", "undefined", "Infinity", "[object"))


def test_tables_sort_by_value_and_filter_by_words(report, visit):
    problems = visit(report).locator("#problems")
    units = {"µs": 1, "ms": 1e3}

    def times():
        cells = problems.locator("tbody td:nth-child(4)").all_inner_texts()
        return [float(number) * units[unit] for number, unit in map(str.split, cells)]

    problems.get_by_role("button", name="Time").click()
    slowest = times()
    assert slowest == sorted(slowest, reverse=True) and slowest[0] > 1e3
    problems.get_by_role("button", name="Next").click()
    assert times()[0] <= slowest[-1]
    problems.get_by_role("button", name="Time").click()
    assert times() == sorted(times()) and times()[0] < 10

    problems.get_by_label("Filter").fill("F16 attention")
    keys = problems.locator("tbody td:first-child").all_inner_texts()
    assert keys and all(key.startswith("attention:") and key.endswith("f16") for key in keys)
    problems.get_by_label("Filter").fill("no such problem")
    expect(problems.get_by_role("status")).to_have_text("No match")


def test_a_problem_opens_from_the_keyboard_and_a_dot_names_its_own(report, visit):
    page = visit(report)
    page.get_by_role("img", name="Most time left").locator(".mark").first.hover()
    expect(page.get_by_role("tooltip")).to_contain_text("roof")
    row = page.locator("#problems tbody tr").first
    row.press("Enter")
    expect(page.locator("dialog h2")).to_have_text(row.locator("td").first.inner_text())
    expect(page.locator("dialog svg")).to_have_count(3)


def test_names_stay_text_and_two_gpus_are_compared(report, visit):
    page = visit(report)
    page.get_by_label("Device").select_option(label=HOSTILE)
    expect(page.locator("h1")).to_have_text(HOSTILE)
    expect(page.locator("#devices")).to_contain_text("have the same winner on both")
    assert page.locator("#devices .mark").count() > 100
    page.locator("#faults tbody tr").first.click()
    expect(page.locator("dialog")).to_contain_text(HOSTILE)
    expect(page.locator("img")).to_have_count(0)


CONTRAST = """element => {
  const lightness = colour => colour.match(/[\\d.]+/g).slice(0, 3).map(value => ((value / 255 + 0.055) / 1.055) ** 2.4)
    .reduce((sum, value, i) => sum + value * [0.2126, 0.7152, 0.0722][i], 0.05);
  const style = getComputedStyle(element);
  const behind = getComputedStyle(element.closest(".card")).backgroundColor;
  return lightness(element instanceof SVGElement ? style.fill : style.color) / lightness(behind);
}"""


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_it_is_readable_in_both_schemes_and_on_a_phone(report, visit, scheme):
    page = visit(report)
    page.emulate_media(color_scheme=scheme)
    for selector in ("h3", ".card p", "td", ".better", "svg text"):
        ratio = page.locator(selector).first.evaluate(CONTRAST)
        assert (ratio if scheme == "dark" else 1 / ratio) >= 4.5, selector
    page.get_by_role("button", name="Theme").click()
    assert (page.locator("h3").first.evaluate(CONTRAST) > 1) == (scheme == "light")
    page.set_viewport_size({"width": 400, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") == 400


def test_a_short_run_and_an_empty_export_say_what_they_lack(tmp_path, visit):
    problems = [f"--problem={each}" for each in ("gemm:m=8,n=8,k=8", "pointwise:kind=copy,shape=64")]
    vktune("tune", *problems, "--dtype=f32,f16", "--budget=3s", f"--db={tmp_path / 'short.db'}")
    vktune("report", f"--db={tmp_path / 'short.db'}", f"--out={tmp_path / 'short.html'}")
    page = visit(tmp_path / "short.html")
    expect(page.locator("#speed")).to_contain_text("vktune peak")
    expect(page.locator("#problems tbody tr")).to_have_count(4)
    page.locator("#speed tbody tr").first.click()
    expect(page.locator("#problems tbody tr")).to_have_count(2)
    assert "NaN" not in page.inner_html("main")

    export = json.loads((ROOT / "db/shipped/nvidia-h100.json").read_text()) | {"devices": []}
    (tmp_path / "empty.json").write_text(json.dumps(export))
    vktune("report", f"--db={tmp_path / 'empty.json'}", f"--out={tmp_path / 'empty.html'}")
    expect(visit(tmp_path / "empty.html").locator("h1")).to_have_text("Nothing has been tuned yet")


CUT_LABELS = """labels => labels
  .filter(label => label.getBoundingClientRect().left < label.closest("svg").getBoundingClientRect().left - 1)
  .map(label => label.textContent)"""


def test_no_label_is_cut_off_in_a_wide_font(report, visit, tmp_path):
    wide = report.read_text().replace("Inter, system-ui, sans-serif", "monospace")
    assert wide != report.read_text()
    (tmp_path / "wide.html").write_text(wide)
    labels = visit(tmp_path / "wide.html").locator("svg text")
    assert max(map(len, labels.all_text_contents())) > 50
    assert labels.evaluate_all(CUT_LABELS) == []
