// The choice of device, workload and theme.

const REPORT = JSON.parse(document.getElementById("data").textContent);
const ALL_WORKLOADS = -1;

// The problems of the workloads, each once, with the calls of them all.
function rowsOf(device, workloads) {
  const counts = new Map();
  for (const {entries} of workloads) for (const [index, count] of entries) counts.set(index, (counts.get(index) ?? 0) + count);
  return [...counts].map(([index, count]) => {
    const problem = device.problems[index];
    const left_us = problem.time_us && problem.roofline_us ? count * Math.max(problem.time_us - problem.roofline_us, 0) : null;
    return {...problem, count, total_us: count * (problem.time_us ?? 0), left_us};
  });
}

function switchTheme() {
  const root = document.documentElement;
  const isDark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = isDark ? "light" : "dark";
}

function render(deviceIndex, workloadIndex) {
  const device = REPORT.devices[deviceIndex];
  const rows = rowsOf(device, workloadIndex === ALL_WORKLOADS ? device.workloads : [device.workloads[workloadIndex]]);
  const links = [["speed", "Speed"], ["problems", "Problems"], ["search", "Search"], ["models", "Cost models"], ["faults", "Failures"], ["devices", "Two GPUs"]];
  const focused = document.activeElement.getAttribute("aria-label");
  const choosers = [
    chooser("Device", REPORT.devices.map(deviceTitle), deviceIndex, index => render(index, ALL_WORKLOADS)),
    chooser("Workload", ["All workloads", ...device.workloads.map(each => `${each.name}, ${each.dtype}`)], workloadIndex + 1, index => render(deviceIndex, index - 1))];
  document.getElementById("top").replaceChildren(html("b", {}, "vktune"),
    html("nav", {}, links.map(([id, title]) => html("a", {href: `#${id}`}, title))), ...choosers, html("button", {click: switchTheme}, "Theme"));
  choosers.find(each => each.getAttribute("aria-label") === focused)?.focus();
  document.getElementById("content").replaceChildren(
    speedSection(device, rows, index => { render(deviceIndex, index); scrollTo(0, 0); }),
    problemSection(rows), searchSection(device, rows), modelSection(device), faultSection(device, rows), deviceSection(device, rows),
    note(`From ${REPORT.source}, by vktune ${REPORT.vktune}.`, device.last_tuned && ` Last tuned on ${device.last_tuned.slice(0, 10)}.`));
}

document.title = `vktune report: ${REPORT.source}`;
if (REPORT.devices.length) render(0, ALL_WORKLOADS);
else document.getElementById("content").append(html("h1", {}, "Nothing has been tuned yet"), note(`${REPORT.source} has no results.`));
