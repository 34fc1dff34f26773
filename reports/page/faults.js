// Failed candidates and stale winners.

function showFailure(failure) {
  showDetail(`${failure.template}: ${failure.outcome}`,
    card(counted(failure.count, "candidate"), failure.count > failure.candidates.length ? `These are the first ${failure.candidates.length}.` : null,
      table([keyColumn("Problem", "problem"), keyColumn("Config", "config"), keyColumn("Message", "message")], failure.candidates, {pageSize: 8})));
}

function faultSection(device, rows) {
  const stale = rows.filter(row => row.stale);
  return section("faults", "Failures and stale winners",
    card("Failed candidates", device.failures.length ? "Of all workloads, by cause. Choose a row for its candidates." : "None failed.",
      device.failures.length > 0 && table([textColumn("Outcome", "outcome"), textColumn("Template", "template"), keyColumn("Cause", "cause"),
        numberColumn("Candidates", "count", whole)], device.failures, {sortBy: "Candidates", open: showFailure})),
    card("Stale winners", stale.length ? "Dispatch still uses those that are legal, and the next tuning takes them first." : "None is stale.",
      stale.length > 0 && table([keyColumn("Problem", "problem"), textColumn("Why", "stale"), numberColumn("Time", "time_us", duration)],
        stale, {sortBy: "Time", pageSize: 10, open: showProblem})));
}
