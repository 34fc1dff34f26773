// Elements and figures. Text enters the page only as text nodes.

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (value != null) node.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) if (child != null && child !== false) node.append(child);
  return node;
}

const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) => fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// Lines may break after its commas.
const breakable = text => text.split(/(?<=,)/).map(piece => [piece, html("wbr")]);
const code = text => html("code", {}, text);
const note = (...text) => html("p", {}, text);
const card = (title, about, ...body) => html("div", {class: "card"}, html("h3", {}, title), about && note(about), body);
const grid = (...cards) => html("div", {class: "grid"}, cards);
const tile = (value, about) => html("div", {class: "card"}, html("b", {}, value), note(about));
const section = (id, title, ...body) => html("section", {id}, title && html("h2", {}, title), body);

function chooser(label, names, chosen, onChange) {
  const options = names.map((name, i) => html("option", {value: i, selected: i === chosen ? "" : null}, name));
  return html("select", {"aria-label": label, change: event => onChange(Number(event.target.value))}, options);
}

// A chooser, and under it what `draw` makes of the chosen item.
function switcher(label, items, nameOf, draw) {
  const body = html("div", {}, draw(items[0]));
  const control = chooser(label, items.map(nameOf), 0, i => body.replaceChildren(html("div", {}, draw(items[i]))));
  return [html("div", {class: "controls"}, label, control), body];
}

// Attributes that show the lines beside the pointer.
function tip(lines) {
  const box = document.getElementById("tip");
  return {
    pointermove(event) {
      box.textContent = lines().filter(Boolean).join("\n");
      box.togglePopover(true);
      box.style.left = `${Math.max(0, Math.min(event.clientX + 14, innerWidth - box.offsetWidth - 20))}px`;
      box.style.top = `${Math.min(event.clientY + 14, innerHeight - box.offsetHeight - 8)}px`;
    },
    pointerleave: () => box.togglePopover(false),
  };
}

const known = format => value => (value == null || !Number.isFinite(value) ? "–" : format(value));
const numberFormat = new Intl.NumberFormat("en");
const whole = known(value => numberFormat.format(Math.round(value)));
const digits = known(value => (value >= 100 ? whole(value) : value.toPrecision(3)));
const times = known(value => `${value.toFixed(2)}×`);
const percent = known(value => `${Math.round(100 * value)}%`);
const inUnits = format => known(us => (us < 1e3 ? `${format(us)} µs` : us < 1e6 ? `${format(us / 1e3)} ms` : `${format(us / 1e6)} s`));
const duration = inUnits(digits);
const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
const shorten = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);

const ratioCell = value => html("span", {class: value == null ? null : value >= 1.02 ? "better" : value <= 0.98 ? "worse" : null}, times(value));
const shareCell = value => (value == null ? "–" : [
  html("span", {class: "meter"}, html("i", {style: `width: ${Math.min(100 * value, 100)}%`})),
  html("span", {style: "display: inline-block; min-width: 36px"}, percent(value))]);

const sum = (items, of) => items.reduce((total, item) => total + of(item), 0);
const largest = (items, of, count) => [...items].sort((a, b) => of(b) - of(a)).slice(0, count);
const quantile = (sorted, share) => sorted[Math.round(share * (sorted.length - 1))];

function geometricMean(values) {
  const present = values.filter(value => value > 0);
  return present.length ? Math.exp(sum(present, Math.log) / present.length) : null;
}

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) (groups.get(keyOf(item)) ?? groups.set(keyOf(item), []).get(keyOf(item))).push(item);
  return groups;
}
