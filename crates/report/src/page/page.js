
// Sorting, zooming and read-outs. The page is complete without them.
"use strict";

/**
 * What a pane shows under the pointer. A lane has `edges`, as fractions of its axis, and for each series a name,
 * a colour and the values between the edges. A map has `bands`: where each ends, from the top, and its text.
 * @typedef {{unit?: string, edges?: number[], series?: [string, string, string][], bands?: [number, string][]}} Readout
 * @typedef {{x: number, y: number, width: number, height: number}} Area
 * @typedef {{svg: SVGElement, grip: SVGElement, cursor: SVGElement, axis: string, area: Area, readout: Readout}} Pane
 */

const NARROWEST_VIEW = 1e-5;
const TICK_ROOM = 80;
const LEAST_DRAG = 4;
const LEAST_FILTERED_ROWS = 15;

/** @type {(selector: string, root?: ParentNode) => (HTMLElement & SVGElement)[]} */
const all = (selector, root = document) => Array.from(root.querySelectorAll(selector));

/** @type {(text: string | null | undefined) => number[]} */
const numbers = (text) => (text || "").split(" ").map(Number);

/** @type {(text: string | null | undefined) => Area} */
const areaOf = (text) => {
  const [x, y, width, height] = numbers(text);
  return { x, y, width, height };
};

/** @type {(name: string, attributes: object) => SVGElement} */
const shape = (name, attributes) => {
  const element = document.createElementNS("http://www.w3.org/2000/svg", name);
  Object.entries(attributes).forEach(([key, value]) => element.setAttribute(key, String(value)));
  return element;
};

const tip = Object.assign(document.createElement("div"), { id: "tip", hidden: true });

/** @type {(event: MouseEvent, lines: (Node | string)[]) => void} */
const showTip = (event, lines) => {
  tip.replaceChildren(...lines);
  tip.hidden = lines.length === 0;
  tip.style.left = "0";
  const left = event.clientX + 14 + tip.offsetWidth < innerWidth - 20 ? event.clientX + 14 : event.clientX - 14 - tip.offsetWidth;
  tip.style.left = `${Math.max(0, left)}px`;
  tip.style.top = `${Math.min(event.clientY + 14, innerHeight - tip.offsetHeight - 4)}px`;
};

function followTheme() {
  const classes = document.documentElement.classList;
  const dark = matchMedia("(prefers-color-scheme: dark)");
  classes.toggle("dark", dark.matches);
  dark.addEventListener("change", () => classes.toggle("dark", dark.matches));
  all("#theme").forEach((button) => button.addEventListener("click", () => classes.toggle("dark")));
}

/** @param {HTMLElement} box A table with its title. */
function makeSortable(box) {
  const [body] = all("tbody", box);
  const rows = all("tr", body);
  const headings = all("th", box);
  headings.forEach((heading, column) => heading.addEventListener("click", () => {
    const isText = heading.classList.contains("name");
    const was = heading.getAttribute("aria-sort");
    const ascending = was ? was === "descending" : isText;
    headings.forEach((other) => other.removeAttribute("aria-sort"));
    heading.setAttribute("aria-sort", ascending ? "ascending" : "descending");
    rows.sort((first, second) => {
      const [a, b] = (ascending ? [first, second] : [second, first]).map((row) => row.children[column]);
      if (isText) return String(a.textContent).localeCompare(String(b.textContent));
      return Number(a.getAttribute("data-value")) - Number(b.getAttribute("data-value"));
    });
    body.append(...rows);
  }));
  if (rows.length < LEAST_FILTERED_ROWS) return;
  const filter = Object.assign(document.createElement("input"), { type: "search", placeholder: "Filter by name" });
  filter.addEventListener("input", () => rows.forEach((row) => {
    row.hidden = !String(row.children[0].textContent).toLowerCase().includes(filter.value.toLowerCase());
  }));
  box.prepend(filter);
}

/** @param {HTMLElement} frame */
function widenFrame(frame) {
  const style = all("#flame")[0].style;
  style.setProperty("--from", frame.style.getPropertyValue("--start"));
  style.setProperty("--span", frame.style.getPropertyValue("--share"));
}

// The part of each axis that is shown, as fractions.
/** @type {Map<string, number[]>} */
const views = new Map();

/** @type {Pane[]} */
const panes = all(".pane").map((svg) => {
  const area = areaOf(svg.getAttribute("viewBox"));
  const grip = /** @type {SVGElement} */ (svg.nextElementSibling);
  const cursor = shape("rect", { class: "cursor", y: area.y, height: area.height, width: 0 });
  grip.after(cursor);
  return { svg, grip, cursor, area, axis: String(svg.dataset.axis), readout: JSON.parse(String(svg.dataset.readout)) };
});

/** @type {(group: SVGElement, from: number, to: number) => void} */
const drawTicks = (group, from, to) => {
  const area = areaOf(group.dataset.area);
  const [low, high] = [from, to].map((fraction) => fraction * Number(group.dataset.end));
  const least = (high - low) / Math.max(4, area.width / TICK_ROOM);
  const power = Math.floor(Math.log10(least));
  const step = Number([1, 2, 5, 10].map((factor) => factor * 10 ** power).find((size) => size >= least));
  const [mark, label] = group.children;
  const ticks = [];
  for (let count = Math.ceil(low / step); count * step <= high; count++) {
    const x = area.x + ((count * step - low) / (high - low)) * area.width;
    const [newMark, newLabel] = [mark, label].map((model) => /** @type {SVGElement} */ (model.cloneNode()));
    newMark.setAttribute("d", `M${x} ${area.y + area.height}v4`);
    newLabel.setAttribute("x", String(x));
    newLabel.textContent = (count * step).toFixed(Math.max(0, -Math.floor(Math.log10(step) + 1e-9)));
    ticks.push(newMark, newLabel);
  }
  if (ticks.length > 0) group.replaceChildren(...ticks);
};

/** @type {(axis: string, view: number[]) => void} */
const zoom = (axis, [from, end]) => {
  const to = Math.max(end, from + NARROWEST_VIEW);
  views.set(axis, [from, to]);
  for (const { svg, area } of panes.filter((pane) => pane.axis === axis)) {
    svg.setAttribute("viewBox", `${area.x + from * area.width} ${area.y} ${(to - from) * area.width} ${area.height}`);
  }
  all(".ticks").filter((group) => group.dataset.axis === axis).forEach((group) => drawTicks(group, from, to));
};

// Shades the same part of every pane on an axis.
/** @type {(axis: string, start: number, end: number) => void} */
const shade = (axis, start, end) => {
  for (const { cursor, area, axis: own } of panes) {
    cursor.setAttribute("x", String(area.x + Math.min(start, end) * area.width));
    cursor.setAttribute("width", String(own === axis ? Math.max(0.01, Math.abs(end - start) * area.width) : 0));
  }
};

/** @type {(readout: Readout, along: number, down: number) => (Node | string)[]} */
const readOut = ({ unit, edges = [], series = [], bands = [] }, along, down) => {
  const place = Math.max(0, edges.findIndex((edge) => edge >= along) - 1);
  const values = series.map(([name, colour, texts]) => {
    const line = Object.assign(document.createElement("span"), { textContent: `${name}: ${texts.split(" ")[place]} ${unit}` });
    line.style.setProperty("--mark", colour);
    return line;
  });
  return [...values, ...bands.filter(([end]) => end >= down).slice(0, 1).map(([, text]) => text)];
};

/** @param {Pane} pane */
function makeZoomable({ grip, axis, readout }) {
  // Where a drag began, as a fraction of the pane.
  /** @type {number | null} */
  let start = null;
  const box = () => grip.getBoundingClientRect();
  /** @type {(event: MouseEvent) => number} */
  const across = (event) => Math.min(1, Math.max(0, (event.clientX - box().left) / box().width));
  /** @type {(fraction: number) => number} */
  const along = (fraction) => {
    const [from, to] = views.get(axis) || [0, 1];
    return from + fraction * (to - from);
  };
  grip.addEventListener("pointerdown", (event) => {
    start = across(event);
    if (event.isTrusted) grip.setPointerCapture(event.pointerId);
  });
  grip.addEventListener("pointermove", (event) => {
    event.stopPropagation();
    shade(axis, start === null ? across(event) : start, across(event));
    showTip(event, readOut(readout, along(across(event)), (event.clientY - box().top) / box().height));
  });
  grip.addEventListener("pointerup", (event) => {
    if (start !== null && Math.abs(across(event) - start) * box().width >= LEAST_DRAG) {
      zoom(axis, [Math.min(start, across(event)), Math.max(start, across(event))].map(along));
    }
    start = null;
    shade("", 0, 0);
  });
  grip.addEventListener("pointerleave", () => {
    start = null;
    shade("", 0, 0);
  });
  grip.addEventListener("dblclick", () => zoom(axis, [0, 1]));
}

/** @type {(target: Element) => string[]} */
const explain = (target) => {
  if (target instanceof HTMLElement && target.matches("#flame div")) {
    return [`${target.textContent}: ${(100 * Number(target.style.getPropertyValue("--share"))).toFixed(2)}%`];
  }
  if (target.matches("td") && target.scrollWidth > target.clientWidth) return [String(target.textContent)];
  const tipped = target.closest("[data-tip]");
  return tipped ? [String(tipped.getAttribute("data-tip"))] : [];
};

followTheme();
document.body.append(tip);
document.addEventListener("pointermove", (event) => showTip(event, event.target instanceof Element ? explain(event.target) : []));
document.addEventListener("scroll", () => (tip.hidden = true));
all(".table").forEach(makeSortable);
panes.forEach(makeZoomable);
all("#flame div").forEach((frame) => frame.addEventListener("click", () => widenFrame(frame)));
all("[data-zoom]").forEach((button) => button.addEventListener("click", () => zoom("time", numbers(button.dataset.zoom))));
