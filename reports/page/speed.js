// What tuning bought, and how far the results are from the roofline and the baseline.

const noCeilings = () => ["This device's ceilings are unknown. ", code("vktune peak"), " measures them."];

function problemTip(row) {
  return [row.problem, `${duration(row.time_us)} × ${counted(row.count, "call")}`, `${times(row.speedup)} the default`,
    row.vs_baseline && `${times(row.vs_baseline)} the baseline`, row.bound && `${percent(row.roofline_share)} of the ${row.bound} roof`];
}

const problemDot = (row, cx, cy, r) => dot(cx, cy, r, opColour(row.op), () => problemTip(row), () => showProblem(row));

// Over the rows that have both times, unless those lack over a tenth of the time.
function ratioOfTotals(rows, key) {
  const paired = rows.filter(row => row[key] && row.time_us);
  const total = sum(paired, row => row.total_us);
  return paired.length && total >= 0.9 * sum(rows, row => row.total_us) ? sum(paired, row => row.count * row[key]) / total : null;
}

function headline(device, rows) {
  const failed = sum(rows, row => row.failed);
  const compared = rows.filter(row => row.vs_baseline).length;
  return html("div", {class: "tiles"},
    tile(times(ratioOfTotals(rows, "default_time_us")), "as fast as untuned, by count × time"),
    tile(percent(ratioOfTotals(rows, "roofline_us")), "of the roofline"),
    compared ? tile(times(ratioOfTotals(rows, "baseline_us")), `as fast as ${device.baseline}${compared < rows.length ? ` (${whole(compared)} of ${whole(rows.length)})` : ""}`)
      : tile("–", ["No baseline. ", code("python -m vktune.versus"), " measures one."]),
    tile(whole(sum(rows, row => row.candidates)), `candidates on ${counted(rows.length, "problem")}; ${whole(failed)} failed`));
}

// As [name, TFLOP/s]. Those that are too near for two labels are drawn as one.
function roofsOf(rows) {
  const nameOf = row => [shorten(row.dtype, 4), /precision=(high|medium)/.exec(row.problem)?.[1]].join(" ").trim();
  const roofs = [];
  for (const [name, rate] of largest([...new Map(rows.map(row => [nameOf(row), row.roof_tflops]))], roof => roof[1], Infinity)) {
    if (!roofs.length || roofs.at(-1)[1] > 1.15 * rate) roofs.push([name, rate]);
    else if (roofs.at(-1)[0].length + name.length < 10) roofs.at(-1)[0] += `, ${name}`;
  }
  return roofs;
}

function rooflinePlot(device, rows) {
  const bandwidth = device.ceilings.copy_gb_per_s / 1e3;
  const timed = rows.filter(row => row.time_us && row.flops && row.bytes && row.roof_tflops);
  // Those would lie decades under the rest.
  const large = timed.filter(row => row.bound !== "latency");
  const placed = large.length ? large : timed;
  const omitted = timed.length > placed.length ? ` It leaves out ${counted(timed.length - placed.length, "problem")} that latency bounds.` : "";
  if (!bandwidth || !placed.length) return card("Roofline", bandwidth ? "No problem here has a time and a count of operations." : noCeilings());
  const roofs = roofsOf(placed);
  const shown = heaviest(placed);
  const intensity = row => row.flops / row.bytes;
  const rate = row => row.flops / row.time_us / 1e6;
  const across = logAxis("FLOP per byte", [...shown.map(intensity), ...roofs.flatMap(([, roof]) => [roof / bandwidth / 8, 8 * roof / bandwidth])]);
  const up = logAxis("TFLOP/s", [...shown.map(rate), ...roofs.map(([, roof]) => 1.6 * roof), bandwidth * across.low]);
  return card("Roofline", `Larger dots take more of the time.${omitted}${thinned(placed)}`,
    plot("Roofline", across, up, (x, y) => [
      roofs.map(([name, roof]) => [
        polyline([[x(across.low), y(bandwidth * across.low)], [x(roof / bandwidth), y(roof)], [x(across.high), y(roof)]], {class: "guide"}),
        svg("text", {x: x(across.high) + 5, y: y(roof) - 2, class: "strong"}, name),
        svg("text", {x: x(across.high) + 5, y: y(roof) + 11}, digits(roof))]),
      shown.map(row => problemDot(row, x(intensity(row)), y(rate(row)), 2.5 + 8 * Math.sqrt(row.total_us / shown[0].total_us)))], {right: 68}),
    opLegend(shown));
}

// A key without the words that every problem of its family has.
function briefly(row) {
  return row.problem.replace(/,dtype=\w+$/, "").replace(/:/, " ").replace(/\b(pass|kind|shape)=/g, "").replace(/(in|out)_channels/g, "$1").replace(/_len|head_/g, "")
    .replace(/,(padding|axes)=\[.*?\]/g, "").replace(/\[(.*?)\]/g, (_, list) => list.replaceAll(",", "×")).replaceAll(",", " ");
}

function timeLeftPlot(rows) {
  const shown = largest(rows.filter(row => row.left_us > 0), row => row.left_us, 12);
  if (!shown.length) return card("Most time left", rows.some(row => row.roofline_us) ? "No problem is under its roofline." : noCeilings());
  const share = sum(shown, row => row.left_us) / sum(rows, row => row.left_us ?? 0);
  const across = linearAxis("count × time", 0, Math.max(...shown.map(row => row.total_us)), inUnits(plain));
  const names = shown.map(row => `${shorten(briefly(row), 50)}  ${shorten(row.dtype, 4)}`);
  return card("Most time left", `These have ${percent(share)} of all the time above the roofline.`,
    plot("Most time left", across, rowAxis(names), (x, y) => shown.map((row, i) => {
      const floor = x(row.total_us - row.left_us);
      const lines = () => [...problemTip(row), `${duration(row.left_us)} left`];
      return [box(x(0), y(i) - 7, floor - x(0), 14, "grey", lines, () => showProblem(row)),
        box(floor, y(i) - 7, x(row.total_us) - floor, 14, opColour(row.op), lines, () => showProblem(row))];
    }), {left: 340, right: 24}),
    legend([["at the roofline", "grey"], ...[...new Set(shown.map(row => row.op))].map(op => [`above it: ${shorten(op, 24)}`, opColour(op)])]));
}

function ratioPlot(title, about, rows, key) {
  const placed = rows.filter(row => row[key]);
  if (!placed.length) return null;
  const name = row => `${shorten(row.op, 12)} ${shorten(row.dtype, 4)}`;
  const all = groupBy(placed, name);
  const names = largest([...all.keys()], each => all.get(each).length, 16).sort();
  const shown = heaviest(placed).filter(row => names.includes(name(row)));
  const across = logAxis(about, [0.9, 1.1, ...placed.map(row => row[key])], value => `${plain(value)}×`);
  const scatter = i => 0.56 * (((i * 0.618) % 1) - 0.5);
  return card(title, `A dot for each problem. The bar and the figure are the geometric mean.${thinned(placed)}`,
    plot(title, across, rowAxis(names), (x, y) => [
      polyline([[x(1), y(-0.5)], [x(1), y(names.length - 0.5)]], {class: "guide"}),
      shown.map((row, i) => problemDot(row, x(row[key]), y(names.indexOf(name(row)) + scatter(i)), 3)),
      names.map((each, i) => {
        const mean = geometricMean(all.get(each).map(row => row[key]));
        return [svg("rect", {x: x(mean) - 1, y: y(i) - 11, width: 2, height: 22, style: `fill: ${paint("text")}`}),
          svg("text", {x: PLOT_WIDTH, y: y(i) + 4, "text-anchor": "end", class: "strong"}, times(mean))];
      })], {left: 108, right: 48, height: rowsHeight(names.length, 30)}));
}

function workloadTable(device, choose) {
  const rows = device.workloads.map((workload, index) => ({...workload, index, problems: workload.entries.length}));
  return card("Workloads", "A step is the sum of count × time. Choose a row to see only its problems.",
    table([textColumn("Workload", "name"), textColumn("dtype", "dtype"), numberColumn("Problems", "problems", whole),
      numberColumn("Not tuned", "untuned", whole), numberColumn("Step", "time_us", duration), numberColumn("× default", "speedup", ratioCell),
      numberColumn("× baseline", "vs_baseline", ratioCell), numberColumn("Roofline", "roofline_share", shareCell)],
    rows, {pageSize: 20, open: row => choose(row.index)}));
}

function speedSection(device, rows, chooseWorkload) {
  const ceilings = REPORT.ceiling_kinds.filter(kind => device.ceilings[kind.name]).map(kind => `${kind.title} ${ceilingText(kind, device)}`);
  return section("speed", null, html("h1", {}, device.name),
    note([device.driver, ...ceilings].join(" · ")),
    headline(device, rows),
    grid(rooflinePlot(device, rows), timeLeftPlot(rows)),
    grid(ratioPlot("What tuning bought", "speed, to the default config's", rows, "speedup"),
      ratioPlot("Against the baseline", `speed, to that of ${shorten(device.baseline, 50)}`, rows, "vs_baseline")),
    workloadTable(device, chooseWorkload));
}

const ceilingText = (kind, device) => `${digits(device.ceilings[kind.name])} ${kind.unit.replace(/^us$/, "µs")}`;

function problemSection(rows) {
  return section("problems", "Problems", html("div", {class: "card"}, table([
    keyColumn("Problem", "problem"), {title: "Winner", of: row => row.config.split(":")[0] || "not tuned"},
    numberColumn("Count", "count", whole), numberColumn("Time", "time_us", duration), numberColumn("× default", "speedup", ratioCell),
    numberColumn("× baseline", "vs_baseline", ratioCell), numberColumn("Roofline", "roofline_share", shareCell), textColumn("Bound", "bound"),
    numberColumn("Left", "left_us", duration, "count × (time − the roofline's time)"),
    numberColumn("Tried", "candidates", whole), textColumn("Search", "search"),
    ...(rows.some(row => row.registers !== null) ? [numberColumn("Registers", "registers", whole), numberColumn("Spills", "spills", whole)] : []),
  ], rows, {sortBy: "Left", open: showProblem})));
}
