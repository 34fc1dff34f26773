// How the searches went, and which parameters matter.

// The speed of the best candidate so far, as a share of the best of all.
const progressAt = (row, number) => row.progress.findLast(([at]) => at <= number)?.[1] ?? 0;

function staircase(row, x, y) {
  const points = row.progress.flatMap(([at, share], i) => [[x(at), y(share)], [x(row.progress[i + 1]?.[0] ?? row.candidates), y(share)]]);
  return polyline(points, {style: `fill: none; stroke: ${paint("blue")}; stroke-width: 2`});
}

function convergenceFrame(most, lowest, draw) {
  const across = logAxis("candidates measured", [1, Math.max(most, 3)]);
  across.ticks = across.ticks.filter(Number.isInteger);
  return plot("Convergence", across, linearAxis("best so far", Math.min(Math.floor(10 * lowest) / 10, 0.9), 1.005, percent), draw, {height: 280});
}

function convergencePlot(rows) {
  const searched = rows.filter(row => row.progress && row.search !== "too short");
  if (!searched.length) return card("Convergence", "No problem has had 20 candidates. Tune with a longer --budget.");
  const most = searched.reduce((count, row) => Math.max(count, row.candidates), 0);
  const numbers = [...new Set(Array.from({length: 41}, (_, i) => Math.round(most ** (i / 40))))];
  const columns = numbers.map(number => searched.map(row => progressAt(row, number)).sort((a, b) => a - b));
  const converged = searched.filter(row => row.search === "converged").length;
  const line = (share, x, y) => numbers.map((number, i) => [x(number), y(quantile(columns[i], share))]);
  const band = (low, high, x, y) => svg("polygon", {points: [...line(low, x, y), ...line(high, x, y).reverse()].join(" "), style: `fill: ${paint("blue")}; opacity: .16`});
  return card("Convergence",
    `Of ${counted(searched.length, "problem")} with 20 candidates or more, ${whole(converged)} converged: the second half found under 2%. ` +
    "The line is the median; the bands hold 50% and 80%.",
    convergenceFrame(most, quantile(columns[0], 0.1), (x, y) => [band(0.1, 0.9, x, y), band(0.25, 0.75, x, y),
      polyline(line(0.5, x, y), {style: `fill: none; stroke: ${paint("blue")}; stroke-width: 2`})]));
}

function spreadPlot(rows) {
  const spreads = rows.filter(row => row.spread).map(row => row.spread);
  if (!spreads.length) return card("Spread of the candidates", "There are no timed candidates. An export keeps none.");
  const counts = spreads[0].map((_, bin) => sum(spreads, spread => spread[bin]));
  const total = sum(counts, count => count);
  const edge = bin => 2 ** (bin / REPORT.spread_bins_per_doubling);
  const across = {...linearAxis("time, to the problem's best", 0, counts.length), show: bin => `${plain(edge(bin))}×`,
    ticks: [...counts.keys()].filter(bin => bin % REPORT.spread_bins_per_doubling === 0)};
  const up = linearAxis("candidates", 0, Math.max(...counts, 6), whole);
  const range = bin => (bin + 1 < counts.length ? `${times(edge(bin))} to ${times(edge(bin + 1))}` : `${times(edge(bin))} and more`);
  return card("Spread of the candidates",
    `Of ${counted(total, "timed candidate")}, ${percent(counts[0] / total)} took under ${times(edge(1))} the time of their problem's best, and ` +
    `${percent(sum(counts.slice(REPORT.spread_bins_per_doubling), count => count) / total)} took twice that time or more.`,
    plot("Spread of the candidates", across, up, (x, y) => counts.map((count, bin) =>
      box(x(bin) + 1, y(count), x(bin + 1) - x(bin) - 2, y(0) - y(count), "blue", () => [range(bin), counted(count, "candidate")])), {height: 280, left: 66}));
}

// A row for each parameter, and on it a labelled dot for each value: {value, factor, evidence}.
function valuePlot(label, title, parameters) {
  const across = logAxis(title, [1, 1.1, ...parameters.flatMap(each => each.values.map(value => value.factor))], value => `${plain(value)}×`);
  return plot(label, across, rowAxis(parameters.map(each => shorten(each.name, 14))), (x, y) => parameters.map(({name, values}, i) => {
    const sorted = [...values].sort((a, b) => a.factor - b.factor || b.wins - a.wins);
    let free = 0;
    return [polyline([[x(sorted[0].factor), y(i) + 5], [x(sorted.at(-1).factor), y(i) + 5]], {class: "guide", opacity: 0.5}),
      sorted.map(({value, factor, evidence}, rank) => {
        const halfWidth = 3.4 * String(value).length + 1;
        const fits = x(factor) - halfWidth >= free;
        if (fits) free = x(factor) + halfWidth;
        return [fits && svg("text", {x: x(factor), y: y(i) - 3, "text-anchor": "middle", class: rank ? null : "strong"}, value),
          dot(x(factor), y(i) + 5, 4.5, factor > 1.005 ? "blue" : "green", () => [`${name} = ${value}`, `${times(factor)} the time`, evidence])];
      }).reverse()];
  }), {left: 112, height: rowsHeight(parameters.length, 29)});
}

function effectCards(effects) {
  const parameters = effects.parameters.map(each => {
    const [usual] = largest(each.values, value => value.wins, 1);
    const values = each.values.map(value => ({...value, evidence: `the best on ${whole(value.wins)} of the ${counted(value.problems, "problem")} that tried it`}));
    return {...each, values, usual: usual.value, share: usual.wins / each.problems};
  });
  return grid(
    card("Parameter effects", `The median over the problems that tried a value, from ${counted(effects.candidates, "candidate")} of all workloads.`,
      valuePlot("Parameter effects", "time, to that with the problem's best value", parameters.slice(0, 14))),
    card("Which parameters matter", "What a problem's worst value costs beside its best, with the others' effects taken out.",
      table([textColumn("Parameter", "name"), numberColumn("Cost", "weight", times), numberColumn("Problems", "problems", whole),
        numberColumn("Most often best", "usual", String), numberColumn("On", "share", percent)], parameters, {sortBy: "Cost", pageSize: 13})));
}

function searchSection(device, rows) {
  return section("search", "Search", grid(convergencePlot(rows), spreadPlot(rows)),
    device.effects.length ? switcher("Template", device.effects, each => each.template, effectCards)
      : card("Parameter effects", "No parameter has two values with five candidates each."));
}
