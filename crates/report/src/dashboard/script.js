// What a page can't do with links and forms alone. Text from a cluster is only ever set as text.

const PAGE_LENGTH = 50;
const SCALES = new Map([["k", 1e3], ["M", 1e6], ["B", 1e9]]);

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {string} text
 */
function element(tag, className, text = "") {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}

const tip = element("div", "tip");
tip.role = "status";
tip.hidden = true;
document.querySelector("main")?.append(tip);

/**
 * @param {string} text
 * @param {number} left
 * @param {number} top
 */
function showTip(text, left, top) {
  Object.assign(tip, { textContent: text, hidden: false });
  tip.style.left = `${Math.max(4, Math.min(left + 12, document.documentElement.clientWidth - tip.offsetWidth - 4))}px`;
  tip.style.top = `${Math.max(4, Math.min(top + 12, innerHeight - tip.offsetHeight - 4))}px`;
}

function hideTip() {
  tip.hidden = true;
}

/**
 * Shows a chart's values on hover and on focus, and zooms into the cells that are chosen.
 * @param {HTMLElement} chart
 */
function explore(chart) {
  /** @type {string[]} */
  const values = JSON.parse(chart.dataset.values ?? "[]");
  const edges = chart.dataset.edges?.split(" ").filter(Boolean) ?? [];
  const columns = Number(chart.dataset.columns);
  const rows = Math.ceil(values.length / columns);
  const mark = element("div", "mark");
  chart.append(mark);
  // The chosen cells lie between these two.
  let [anchor, current] = [0, 0];
  let isDragging = false;

  /**
   * @param {number} cell
   * @param {boolean} widens
   */
  function choose(cell, widens) {
    current = Math.max(0, Math.min(cell, values.length - 1));
    anchor = widens && edges.length > 0 ? anchor : current;
    const first = Math.min(anchor, current);
    Object.assign(mark.style, {
      left: `${((first % columns) / columns) * 100}%`,
      top: `${(Math.floor(first / columns) / rows) * 100}%`,
      width: `${((Math.abs(current - anchor) + 1) / columns) * 100}%`,
      height: `${100 / rows}%`,
    });
    const box = mark.getBoundingClientRect();
    showTip(values[current] ?? "", box.right, box.top);
  }

  /** @param {PointerEvent} event */
  function cellAt(event) {
    const box = chart.getBoundingClientRect();
    const column = Math.min(Math.floor(((event.clientX - box.left) / box.width) * columns), columns - 1);
    const row = Math.min(Math.floor(((event.clientY - box.top) / box.height) * rows), rows - 1);
    return Math.max(row, 0) * columns + column;
  }

  function zoom() {
    const [from, to] = [edges[Math.min(anchor, current)], edges[Math.max(anchor, current) + 1]];
    if (from === undefined || to === undefined) return;
    const url = new URL(location.href);
    for (const name of ["window", "against", "page"]) url.searchParams.delete(name);
    url.searchParams.set("from", from);
    url.searchParams.set("to", to);
    location.assign(url);
  }

  chart.addEventListener("pointerdown", (event) => {
    isDragging = event.button === 0;
    choose(cellAt(event), false);
  });
  chart.addEventListener("pointermove", (event) => choose(cellAt(event), isDragging));
  chart.addEventListener("pointerup", () => {
    // A click or a tap only shows the values.
    if (isDragging && anchor !== current) zoom();
    isDragging = false;
  });
  chart.addEventListener("pointerleave", (event) => {
    isDragging = false;
    if (event.pointerType === "mouse") hideTip();
  });
  chart.addEventListener("dblclick", zoom);
  chart.addEventListener("focus", () => choose(current, isDragging));
  chart.addEventListener("blur", hideTip);
  chart.addEventListener("keydown", (event) => {
    const down = rows > 1 ? columns : undefined;
    const moves = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: down && -down, ArrowDown: down, Home: -Infinity, End: Infinity };
    const move = new Map(Object.entries(moves)).get(event.key);
    if (move !== undefined) {
      event.preventDefault();
      choose(current + move, event.shiftKey);
    } else if (event.key === "Enter") zoom();
    else if (event.key === "Escape") hideTip();
  });
}

/**
 * The number that a cell shows, such as -$1,200, 12% or 3.4k. NaN if it has none.
 * @param {string} text
 */
function figureOf(text) {
  const [, before = "", digits = "", scale = ""] = /^(\D*)([\d,]*\.?\d+)([kMB]\b)?/.exec(text) ?? [];
  return Number.parseFloat(digits.replaceAll(",", "")) * (SCALES.get(scale) ?? 1) * (/[-−]/.test(before) ? -1 : 1);
}

/**
 * Sorts and pages a table that the page has whole. The URL's fragment holds its order and its page.
 * @param {HTMLTableElement} table
 * @param {number} number
 */
function arrange(table, number) {
  const [body, titles] = [table.tBodies[0], [...table.querySelectorAll("th")]];
  const rows = [...(body?.rows ?? [])].filter((row) => !/^total$/i.test(row.cells[0]?.textContent ?? ""));
  if (!body || rows.length < 3) return;
  const state = () => new URLSearchParams(location.hash.slice(1));
  const pager = element("div", "pager");
  if (rows.length > PAGE_LENGTH) table.parentElement?.after(pager);

  /** @param {Record<string, number>} changes */
  function change(changes) {
    const next = state();
    for (const [name, value] of Object.entries(changes)) next.set(`${name}${number}`, String(value));
    history.replaceState(null, "", `#${next}`);
    draw();
  }

  const last = Math.ceil(rows.length / PAGE_LENGTH);
  const pageNow = () => Math.max(1, Math.min(Number(state().get(`page${number}`)) || 1, last));
  const [previous, place, next] = [element("button", "button", "Previous"), element("span", "muted"), element("button", "button", "Next")];
  previous.addEventListener("click", () => change({ page: pageNow() - 1 }));
  next.addEventListener("click", () => change({ page: pageNow() + 1 }));
  pager.append(previous, place, next);

  // The order is a column's number, from 1. It is below zero for the largest first.
  const orderNow = () => Number(state().get(`sort${number}`));
  function draw() {
    const [order, page] = [orderNow(), pageNow()];
    const title = titles.find((title) => title.cellIndex + 1 === Math.abs(order));
    for (const other of titles) other.ariaSort = other !== title ? null : order > 0 ? "ascending" : "descending";
    /** @type {(first: HTMLTableRowElement, second: HTMLTableRowElement) => number} */
    const compare = (first, second) => {
      const [one = "", other = ""] = [first, second].map((row) => row.cells[title?.cellIndex ?? 0]?.textContent ?? "");
      if (!title?.classList.contains("number")) return Math.sign(order) * one.localeCompare(other, "en", { numeric: true });
      const unknown = Number(Number.isNaN(figureOf(one))) - Number(Number.isNaN(figureOf(other)));
      return unknown || Math.sign(order) * (figureOf(one) - figureOf(other)) || 0;
    };
    const sorted = title ? rows.toSorted(compare) : rows;
    for (const [index, row] of sorted.entries()) row.hidden = Math.floor(index / PAGE_LENGTH) + 1 !== page;
    body?.prepend(...sorted);
    place.textContent = `Page ${page} of ${last}`;
    [previous.disabled, next.disabled] = [page === 1, page === last];
  }

  for (const title of titles) {
    const button = element("button", "order", title.textContent ?? "");
    const first = (title.cellIndex + 1) * (title.classList.contains("number") ? -1 : 1);
    button.addEventListener("click", () => change({ sort: orderNow() === first ? -first : first, page: 1 }));
    title.replaceChildren(button);
  }
  draw();
}

/**
 * Loads the page again, but not while its reader types in it or has something open.
 * @param {number} seconds
 */
function reloadEvery(seconds) {
  setInterval(() => {
    const isTyped = [...document.querySelectorAll("input")].some((input) => input.value !== input.defaultValue);
    if (!isTyped && !document.querySelector("details[open], .explorable:focus")) location.reload();
  }, seconds * 1000);
}

for (const chart of document.querySelectorAll(".explorable")) {
  if (chart instanceof HTMLElement) explore(chart);
}
// The server orders the rows of cost, and a waterfall has only one order.
for (const [number, table] of [...document.querySelectorAll("table")].entries()) {
  if (!table.closest(".rows, .waterfall")) arrange(table, number);
}
for (const square of document.querySelectorAll(".squares > a")) {
  const show = () => {
    const box = square.getBoundingClientRect();
    showTip(square.ariaLabel ?? "", box.right, box.top);
  };
  for (const type of ["pointerenter", "focus"]) square.addEventListener(type, show);
  for (const type of ["pointerleave", "blur"]) square.addEventListener(type, hideTip);
}
for (const menu of document.querySelectorAll(".menu")) {
  addEventListener("keydown", (event) => event.key === "Escape" && menu.removeAttribute("open"));
  addEventListener("click", (event) => event.composedPath().includes(menu) || menu.removeAttribute("open"));
}
const reloadSeconds = Number(document.querySelector("main")?.dataset.reload);
if (reloadSeconds > 0) reloadEvery(reloadSeconds);
