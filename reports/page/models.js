// The cost models: what they predicted, against what was measured.

function predictionPlot(checks) {
  const axis = title => logAxis(title, checks.flatMap(check => [check.predicted_us, check.time_us]), inUnits(plain));
  const across = axis("measured");
  const lines = check => () => [check.problem, `predicted ${duration(check.predicted_us)}, measured ${duration(check.time_us)}`,
    `the default: ${duration(check.default_time_us)}`];
  return card("Predicted against measured", "A dot for the pick on each shape that was held out. A perfect prediction lies on the line.",
    plot("Predicted against measured", across, axis("predicted"), (x, y) => [
      polyline([[x(across.low), y(across.low)], [x(across.high), y(across.high)]], {class: "guide"}),
      checks.map(check => dot(x(check.time_us), y(check.predicted_us), 3, opColour(check.op), lines(check)))], {left: 68}),
    opLegend(checks));
}

function modelSection(device) {
  if (!device.models.length) return section("models", "Cost models", card("There are none", ["Run ", code("vktune"), " with no workload to make them."]));
  const checks = device.models.flatMap(model => model.checks.map(check => ({...check, op: model.op}))).slice(0, MOST_MARKS);
  const rows = device.models.map(model => ({...model, name: `${model.op} ${model.dtype}${model.stale ? " (stale)" : ""}`, held_out: model.checks.length}));
  return section("models", "Cost models", grid(
    card("What they buy", "On shapes that a model had not seen: the speed of its picks beside the default rule's, and the median error of its times.",
      table([textColumn("Model", "name"), numberColumn("Measurements", "measurements", whole), numberColumn("Portfolio", "portfolio", whole),
        numberColumn("Held out", "held_out", whole), numberColumn("× default", "speedup", ratioCell), numberColumn("Error", "median_error", percent)], rows)),
    checks.length > 0 && predictionPlot(checks)));
}
