// One problem, in a dialog.

function showDetail(title, ...body) {
  const dialog = document.getElementById("detail");
  document.getElementById("tip").togglePopover(false);
  dialog.replaceChildren();
  fill(dialog, {}, [html("button", {click: () => dialog.close()}, "Close"), html("h2", {}, title), body]).showModal();
}

function showProblem(row) {
  const config = (title, text) => text && note(`${title}: `, code(breakable(text)));
  const parameters = Object.entries(row.best_by_value ?? {}).map(([name, values]) =>
    ({name, values: values.map(([value, share, candidates]) => ({value, factor: 1 / Math.max(share, 0.001), evidence: counted(candidates, "candidate")}))}));
  const rates = row.time_us && row.bytes ? `${digits(row.flops / row.time_us / 1e6)} TFLOP/s, ${digits(row.bytes / row.time_us / 1e3)} GB/s` : "its time";
  const told = [["registers", "registers"], ["spills", "spills"], ["shared_bytes", "bytes of shared memory"]]
    .filter(([key]) => row[key] !== null).map(([key, noun]) => `${whole(row[key])} ${noun}`);
  showDetail(row.problem,
    html("div", {class: "tiles"}, tile(duration(row.time_us), rates), tile(times(row.speedup), `the default's ${duration(row.default_time_us)}`),
      tile(times(row.vs_baseline), `the baseline's ${duration(row.baseline_us)}`), tile(percent(row.roofline_share), `of the ${row.bound ?? "unknown"} roof`)),
    row.progress && grid(
      card("Convergence", `Candidate ${whole(row.settled_at)} of ${whole(row.candidates)} came within 2% of the best; ${whole(row.failed)} failed.`,
        convergenceFrame(row.candidates, row.progress[0][1], (x, y) => staircase(row, x, y))),
      spreadPlot([row])),
    grid(
      parameters.length > 0 && card(`The best that each value reached in ${row.best_template}`, "A value that was tried only once also shows the effect of the others in that candidate.",
        valuePlot("The best that each value reached", "time, to the best candidate's", largest(parameters, each => Math.max(...each.values.map(value => value.factor)), 16))),
      card("Configs", row.stale && `Stale. ${row.stale}.`, config("Winner", row.config) || note("It has no winner."), config("Default", row.default_config),
        told.length > 0 && note(`The driver's compiler reports for the winner: ${told.join(", ")}.`),
        row.spilling_candidates !== null && note(`${whole(row.spilling_candidates)} of ${counted(row.candidates, "candidate")} spilled.`))));
}
