// How two GPUs differ.

function deviceTitle(device) {
  const hasNamesake = REPORT.devices.some(other => other !== device && other.name === device.name);
  return hasNamesake ? `${device.name}, ${device.driver}` : device.name;
}

function pairRows(rows, other) {
  const theirs = new Map(other.problems.map(problem => [problem.problem, problem]));
  return rows.filter(row => row.time_us && theirs.get(row.problem)?.time_us).map(row => {
    const {time_us, config} = theirs.get(row.problem);
    const alike = config === row.config ? "same config" : config.split(":")[0] === row.config.split(":")[0] ? "same template" : "other template";
    return {...row, other_us: time_us, ratio: row.time_us / time_us, alike};
  });
}

function differences(device, rows, other) {
  const pairs = pairRows(rows, other);
  const ceilings = REPORT.ceiling_kinds.filter(kind => device.ceilings[kind.name] && other.ceilings[kind.name]).map(kind => ({
    title: kind.title, own: ceilingText(kind, device), other: ceilingText(kind, other),
    ratio: (other.ceilings[kind.name] / device.ceilings[kind.name]) ** (kind.unit === "us" ? -1 : 1)}));
  const [own, theirs] = [device, other].map(each => shorten(deviceTitle(each), 28));
  const sameShare = kind => percent(pairs.filter(pair => pair.alike === kind).length / pairs.length);
  return [
    grid(ratioPlot(`${theirs} against ${own}`, `speed of ${theirs}, to that of ${own}`, pairs, "ratio"),
      card("Ceilings", ceilings.length ? null : [code("vktune peak"), " has not measured both."],
        ceilings.length > 0 && table([textColumn("Ceiling", "title"), textColumn(own, "own"), textColumn(theirs, "other"), numberColumn("Speed", "ratio", ratioCell)], ceilings))),
    card("Problems that both have tuned",
      pairs.length ? `${sameShare("same config")} have the same winner on both, and ${sameShare("other template")} a winner of another template.` : "There are none.",
      pairs.length > 0 && table([keyColumn("Problem", "problem"), numberColumn(own, "time_us", duration), numberColumn(theirs, "other_us", duration),
        numberColumn("Speed", "ratio", ratioCell), textColumn("Winners", "alike")], pairs, {sortBy: "Speed", pageSize: 10, open: showProblem}))];
}

function deviceSection(device, rows) {
  const others = REPORT.devices.filter(other => other !== device);
  return section("devices", "Two GPUs", others.length ? switcher("Compare with", others, deviceTitle, other => differences(device, rows, other))
    : card("Only one device", [code("vktune db merge"), " adds another's database or export."]));
}
