// Axes and marks, in SVG.

const PLOT_WIDTH = 620;
const MOST_MARKS = 2500;
const OP_COLOURS = new Map([["gemm", "blue"], ["conv", "orange"], ["reduce", "green"], ["attention", "purple"], ["pointwise", "gold"]]);

const paint = name => `var(--${name})`;
const opColour = op => OP_COLOURS.get(op) ?? "grey";
const plain = value => String(Number(value.toPrecision(3)));

// An axis gives a value's place from 0 to 1.
function logAxis(title, values, show = plain) {
  const finite = values.filter(value => value > 0 && Number.isFinite(value));
  const [low, high] = [finite.reduce((a, b) => Math.min(a, b), Infinity), finite.reduce((a, b) => Math.max(a, b), 0)];
  const margin = Math.max((high / low) ** 0.03, 1.04);
  const [from, to] = [Math.log10(low / margin), Math.log10(high * margin)];
  const steps = to - from > 2.5 ? [1] : to - from > 1.2 ? [1, 2, 5] : to - from > 0.5 ? [1, 1.5, 2, 3, 5, 7] : [1, 1.1, 1.25, 1.5, 2, 2.5, 3, 4, 5, 6, 7, 8, 9];
  const ticks = [];
  for (let power = Math.floor(from); power <= to; power += Math.ceil((to - from) / 9)) ticks.push(...steps.map(step => step * 10 ** power));
  const place = value => (Math.log10(value) - from) / (to - from);
  return {title, show, place, low: 10 ** from, high: 10 ** to, ticks: ticks.filter(tick => place(tick) >= 0 && place(tick) <= 1)};
}

function linearAxis(title, low, high, show = plain) {
  const rough = (high - low) / 6;
  const step = [1, 2, 5, 10].map(each => each * 10 ** Math.floor(Math.log10(rough))).find(each => each >= rough);
  const ticks = [];
  for (let i = Math.ceil(low / step); i * step <= high + step / 1e3; ++i) ticks.push(i * step);
  return {title, show, ticks, place: value => (value - low) / (high - low)};
}

// Its values are the names' positions.
function rowAxis(names) {
  return {isRows: true, ticks: [...names.keys()], show: i => names[i], place: i => 1 - (i + 0.5) / names.length};
}

const ruler = document.createElement("canvas").getContext("2d");
ruler.font = `11px ${getComputedStyle(document.body).fontFamily}`;

// Fonts differ in width from one machine to the next.
const squeezedInto = (width, text) => (ruler.measureText(text).width > width ? {textLength: width, lengthAdjust: "spacingAndGlyphs"} : {});

// `draw` gets the functions from values to coordinates.
function plot(label, across, up, draw, {left = 56, right = 16, height = 340} = {}) {
  const [top, bottom] = [8, height - 38];
  const x = value => left + across.place(value) * (PLOT_WIDTH - right - left);
  const y = value => bottom - up.place(value) * (bottom - top);
  return svg("svg", {viewBox: `0 0 ${PLOT_WIDTH} ${height}`, role: "img", "aria-label": label},
    across.ticks.map(tick => [
      svg("line", {class: "rule", x1: x(tick), x2: x(tick), y1: top, y2: bottom}),
      svg("text", {x: x(tick), y: bottom + 15, "text-anchor": "middle"}, across.show(tick))]),
    up.ticks.map(tick => [
      !up.isRows && svg("line", {class: "rule", x1: left, x2: PLOT_WIDTH - right, y1: y(tick), y2: y(tick)}),
      svg("text", {x: left - 7, y: y(tick) + 4, "text-anchor": "end", class: up.isRows ? "strong" : null, ...squeezedInto(left - 7, up.show(tick))}, up.show(tick))]),
    svg("text", {x: (left + PLOT_WIDTH - right) / 2, y: height - 4, "text-anchor": "middle"}, across.title),
    up.title && svg("text", {transform: `translate(11 ${(top + bottom) / 2}) rotate(-90)`, "text-anchor": "middle"}, up.title),
    draw(x, y));
}

const rowsHeight = (rows, each) => 46 + rows * each;
const polyline = (points, attributes) => svg("polyline", {points: points.join(" "), ...attributes});

function mark(shape, geometry, colour, lines, open) {
  return svg(shape, {...geometry, class: open ? "mark opens" : "mark", style: `fill: ${paint(colour)}`, click: open, ...tip(lines)});
}

const dot = (cx, cy, r, colour, lines, open) => mark("circle", {cx, cy, r}, colour, lines, open);
const box = (x, y, width, height, colour, lines, open) => mark("rect", {x, y, width: Math.max(width, 0), height, rx: 1.5}, colour, lines, open);

function legend(entries) {
  return html("div", {class: "legend"}, entries.map(([name, colour]) => html("span", {}, html("i", {style: `background: ${paint(colour)}`}), name)));
}

const opLegend = rows => legend([...new Set(rows.map(row => row.op))].slice(0, 12).map(op => [shorten(op, 24), opColour(op)]));

// Beyond that many, marks only hide each other and slow the page.
const heaviest = rows => largest(rows, row => row.total_us, MOST_MARKS);
const thinned = rows => (rows.length > MOST_MARKS ? ` These are the ${whole(MOST_MARKS)} that take most time.` : "");
