// Building blocks. Text enters the page only as text nodes and attribute values, never as markup.
"use strict";

const byId = (id) => document.getElementById(id);
const sum = (items, value) => items.reduce((total, item) => total + value(item), 0);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "style") Object.assign(node.style, value);
    else if (name.startsWith("on")) node[name] = value;
    else node.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) {
    if (child || child === 0) node.append(child);
  }
  return node;
}

// html("td.number", {title: "..."}, children...). The attributes are optional.
function html(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  if (classes.length) node.className = classes.join(" ");
  return fill(node, rest[0]?.constructor === Object ? rest.shift() : {}, rest);
}

function svg(tag, attributes, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

// Rebuilds `node` only if `inputs` have changed, which leaves selections and scrolling alone.
const builtFrom = new WeakMap();
function update(node, inputs, build) {
  const signature = JSON.stringify(inputs);
  if (builtFrom.get(node) === signature) return;
  builtFrom.set(node, signature);
  const content = fill(document.createDocumentFragment(), {}, [build()]);
  node.replaceChildren(content);
}

// As update(), and hides the section around the node while it has no `items`.
function updateSection(id, items, inputs, build) {
  byId(id).closest("section").hidden = items.length === 0;
  update(byId(id), inputs, build);
}

// A heading that starts with ">" is that of a column of numbers.
function table(headings, rows) {
  const kind = (column) => (headings[column].startsWith(">") ? ".number" : "");
  return html(
    "table",
    html("tr", headings.map((text, column) => html("th" + kind(column), text.replace(">", "")))),
    rows.map((row) => html("tr", row.map((cell, column) => html("td" + kind(column), cell)))),
  );
}

// Each part is [class, fraction of the whole].
function bar(...parts) {
  return html(
    "span.bar",
    parts.map(([kind, share]) => html("span." + kind, { style: { width: `${100 * share || 0}%` } })),
  );
}

const stateClass = (state) => "is-" + state.replaceAll(" ", "-");
const pill = (state) => html("span.pill." + stateClass(state), state);
const stageColor = (stage) => `color-${stage % 8}`;

function scaled(value, step, units) {
  let unit = 0;
  for (; value >= 999.5 && unit + 1 < units.length; ++unit) value /= step;
  return value.toFixed(unit === 0 || value >= 99.95 ? 0 : 1) + units[unit];
}

const exact = (value) => value.toLocaleString("en-US");
const count = (value) => (value < 1e5 ? exact(value) : scaled(value, 1000, ["", " K", " M", " G", " T"]));
const bytes = (value) => scaled(value, 1024, [" B", " KiB", " MiB", " GiB", " TiB"]);
const percent = (share) => `${(100 * share).toFixed(share < 0.1 ? 1 : 0)}%`;
const plural = (number, noun) => `${exact(number)} ${noun}${number === 1 ? "" : "s"}`;
const orDash = (value, format) => (value ? format(value) : html("span.faint", "–"));

function time(seconds) {
  if (seconds < 0.9995) return `${(seconds * 1000).toFixed(seconds < 0.01 ? 1 : 0)} ms`;
  if (seconds < 59.5) return `${seconds.toFixed(seconds < 10 ? 2 : 1)} s`;
  const whole = Math.round(seconds);
  if (whole < 3600) return `${Math.floor(whole / 60)} min ${whole % 60} s`;
  return `${Math.floor(whole / 3600)} h ${Math.floor(whole / 60) % 60} min`;
}

