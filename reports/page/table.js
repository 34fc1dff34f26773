// A table that sorts and filters. Only one page of it is in the document.
// A column has a title and `of`, its value in a row. One with `show` is a number.

function table(columns, rows, {sortBy = null, pageSize = 15, open = null} = {}) {
  let sorted = columns.find(column => column.title === sortBy);
  let descends = true;
  let page = 0;
  let shown = rows;
  const body = html("tbody");
  const status = html("span", {role: "status"});
  const filter = html("input", {type: "search", placeholder: "Filter by words", "aria-label": "Filter", input: select});
  const turner = (label, step) => html("button", {click() { page += step; draw(); }}, label);
  const [back, forth] = [turner("Previous", -1), turner("Next", 1)];
  const classOf = column => (column.show ? "number" : column.isKey ? "key" : null);
  const contentOf = (column, value) => (column.show ? column.show(value) : column.isKey ? breakable(value) : value);
  const headings = columns.map(column => html("th", {class: column.show ? "number" : null, title: column.about},
    html("button", {click: () => sort(column)}, column.title)));

  function sort(column) {
    descends = sorted === column ? !descends : Boolean(column.show);
    sorted = column;
    select();
  }

  function select() {
    const words = filter.value.toLowerCase().split(/\s+/).filter(Boolean);
    const textOf = row => columns.filter(column => !column.show).map(column => column.of(row) ?? "").join(" ").toLowerCase();
    shown = words.length ? rows.filter(row => words.every(word => textOf(row).includes(word))) : [...rows];
    const order = sorted?.show ? (a, b) => a - b : new Intl.Collator("en", {numeric: true}).compare;
    if (sorted) {
      shown.sort((one, other) => {
        const [a, b] = [sorted.of(one), sorted.of(other)];
        return a == null || b == null ? (a == null) - (b == null) : descends ? order(b, a) : order(a, b);
      });
    }
    columns.forEach((column, i) => headings[i].setAttribute("aria-sort", column !== sorted ? "none" : descends ? "descending" : "ascending"));
    page = 0;
    draw();
  }

  function draw() {
    const first = page * pageSize;
    const part = shown.slice(first, first + pageSize);
    const opener = row => (open ? {tabindex: 0, click: () => open(row), keydown(event) {
      if (event.key !== "Enter") return;
      event.preventDefault();
      open(row);
    }} : {});
    body.replaceChildren(...part.map(row => html("tr", opener(row),
      columns.map(column => html("td", {class: classOf(column)}, contentOf(column, column.of(row)))))));
    status.textContent = part.length ? `${whole(first + 1)}–${whole(first + part.length)} of ${whole(shown.length)}` : "No match";
    back.disabled = page === 0;
    forth.disabled = first + pageSize >= shown.length;
  }

  select();
  return html("div", {},
    rows.length > 1 && html("div", {class: "controls"}, filter, rows.length > pageSize && [back, forth], status),
    html("div", {class: "scroll"}, html("table", {}, html("thead", {}, html("tr", {}, headings)), body)));
}

const textColumn = (title, key) => ({title, of: row => row[key]});
const keyColumn = (title, key) => ({title, of: row => row[key], isKey: true});
const numberColumn = (title, key, show, about) => ({title, of: row => row[key], show, about});
