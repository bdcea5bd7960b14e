// Line, bar and curve charts, drawn in SVG at the size of their box.

import { html, svg } from "./dom.js";

const MARGIN = { top: 18, right: 2, bottom: 18, left: 44 };

// The share of the width at the middle of one of `count` equal columns.
const middle = (index, count) => (index + 0.5) / count;

// The least round number that is at least `value`, and whose half is round too.
function roundUp(value, unit = 1) {
  const decade = unit * 10 ** Math.floor(Math.log10(value / unit));
  return decade * [1, 2, 3, 4, 6, 8, 10].find((step) => step * decade >= value);
}

// A chart's axes. `x` takes a share of the width, and `y` a value.
class Frame {
  constructor(box, label, top, format, ticks) {
    const { clientWidth: width, clientHeight: height } = box;
    this.box = box;
    this.top = top;
    this.lastLabelX = -Infinity;
    this.span = width - MARGIN.left - MARGIN.right;
    this.x = (share) => MARGIN.left + share * this.span;
    this.y = (value) => MARGIN.top + (1 - value / top) * (height - MARGIN.top - MARGIN.bottom);
    this.root = svg("svg", { width, height, role: "img", "aria-label": label });
    box.replaceChildren(this.root);
    for (const value of [0, top / 2, top]) {
      this.rule("rule", value);
      const place = { x: MARGIN.left - 6, y: this.y(value) + 3.5, "text-anchor": "end" };
      this.add("text", place, value === 0 ? "0" : format(value));
    }
    for (const [share, text] of ticks) {
      const anchor = share === 0 ? "start" : share === 1 ? "end" : "middle";
      this.add("text", { x: this.x(share), y: height - 2, "text-anchor": anchor }, text);
    }
  }

  add(tag, attributes, ...children) {
    return this.root.appendChild(svg(tag, attributes, ...children));
  }

  rule(kind, value) {
    const y = this.y(value);
    this.add("line", { class: kind, x1: this.x(0), x2: this.x(1), y1: y, y2: y });
  }

  // An upright line. Its label is left out if it would run into the one before.
  mark(share, label) {
    const x = this.x(share);
    this.add("line", { class: "mark", x1: x, x2: x, y1: this.y(this.top) - 3, y2: this.y(0) });
    if (x - this.lastLabelX < 50) return;
    this.lastLabelX = x;
    const anchor = share > 0.9 ? "end" : "middle";
    this.add("text", { class: "mark", x, y: this.y(this.top) - 6, "text-anchor": anchor }, label);
  }

  // Through [share, value] points, with a gap at each null value.
  trace(points, tone) {
    const runs = [[]];
    for (const [share, value] of points) {
      if (value === null) runs.push([]);
      else runs.at(-1).push([this.x(share), this.y(value)]);
    }
    for (const run of runs.filter((each) => each.length > 0)) {
      const line = `M${run[0]}L${run.join("L")}`;
      this.add("path", { class: `area ${tone}`, d: `${line}V${this.y(0)}H${run[0][0]}Z` });
      this.add("path", { class: `stroke ${tone}`, d: line });
    }
  }

  // Shows the text of the [share, text] spot nearest the pointer. The box remembers where that is,
  // since the chart is drawn anew each second.
  explain(spots) {
    const { box } = this;
    const cursor = svg("line", { class: "cursor", y1: this.y(this.top), y2: this.y(0) });
    const tip = html("div", { class: "tip" });
    const show = (x) => {
      box.pointerX = x;
      cursor.remove();
      tip.remove();
      if (x === undefined || spots.length === 0) return;
      const distance = ([share]) => Math.abs(this.x(share) - x);
      const [share, text] = spots.reduce((a, b) => (distance(b) < distance(a) ? b : a));
      for (const end of ["x1", "x2"]) cursor.setAttribute(end, this.x(share));
      tip.textContent = text;
      this.root.append(cursor);
      box.append(tip);
      tip.style.left = `${this.x(share) + (share > 0.45 ? -tip.offsetWidth - 8 : 8)}px`;
    };
    box.onpointermove = (event) => show(event.clientX - box.getBoundingClientRect().left);
    box.onpointerleave = () => show(undefined);
    show(box.pointerX);
  }
}

export function drawNothing(box, why) {
  box.onpointermove = box.onpointerleave = null;
  box.replaceChildren(html("p", { class: "note empty" }, why));
}

// Each row has a `share` of the width, a `when`, a value or null for each of `series`, and perhaps
// a `failover` to tell of.
export function drawLines(box, { label, rows, series, format, ticks, top, limit = 0, unit }) {
  const values = series.flatMap(({ name }) => rows.map((row) => row[name] ?? 0));
  const most = Math.max(1, limit, ...values);
  const frame = new Frame(box, label, top ?? roundUp(most, unit?.(most)), format, ticks);
  if (limit > 0) frame.rule("limit", limit);
  for (const { name, tone } of series.toReversed()) {
    frame.trace(rows.map((row) => [row.share, row[name]]), tone);
  }
  for (const row of rows) if (row.failover) frame.mark(row.share, "failover");
  const describe = (row) =>
    series.map(({ name }) => `${row[name] === null ? "no" : format(row[name])} ${name}`);
  const lines = (row) => [row.when, ...describe(row), row.failover].filter(Boolean);
  frame.explain(rows.map((row) => [row.share, lines(row).join("\n")]));
}

// Each bar has a `value`, a `tone` and a `text`.
export function drawBars(box, { label, bars, format, ticks }) {
  const top = roundUp(Math.max(2, ...bars.map((bar) => bar.value)));
  const frame = new Frame(box, label, top, format, ticks);
  const width = (0.74 * frame.span) / bars.length;
  bars.forEach(({ value, tone }, index) => {
    if (value === 0) return;
    const height = Math.max(frame.y(0) - frame.y(value), 1.5);
    const place = { x: frame.x(middle(index, bars.length)) - width / 2, y: frame.y(0) - height };
    frame.add("rect", { class: `bar ${tone}`, ...place, width, height, rx: 1.5 });
  });
  frame.explain(bars.map((bar, index) => [middle(index, bars.length), bar.text]));
}

// Each point has a `value`, a `tick`, and whether it is `now`.
export function drawCurve(box, { label, points, format, tone }) {
  const top = roundUp(Math.max(0.01, ...points.map((point) => point.value)));
  const ticks = points.map((point, index) => [middle(index, points.length), point.tick]);
  const frame = new Frame(box, label, top, format, ticks);
  frame.trace(points.map((point, index) => [middle(index, points.length), point.value]), tone);
  points.forEach(({ value, now }, index) => {
    const [x, y] = [frame.x(middle(index, points.length)), frame.y(value)];
    const dot = { cx: x, cy: y, r: now ? 5 : 3.5 };
    frame.add("circle", { class: `dot ${tone} ${now ? "now" : ""}`, ...dot });
    const above = { x: x + 4, y: y - 10, "text-anchor": "middle" };
    frame.add("text", { class: "value", ...above }, format(value));
  });
}
