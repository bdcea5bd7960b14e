// The four charts of the last minutes.

import { drawLines } from "./charts.js";
import { fill, find, html } from "./dom.js";
import { byteUnit, bytes, clock, count, duration, percent } from "./format.js";

const COUNTERS = ["commands", "hits", "misses", "expired", "evicted", "deleted"];
const CAUSES = [
  { name: "expired", tone: "violet" },
  { name: "evicted", tone: "amber" },
  { name: "deleted", tone: "grey" },
];

// Counters as rates. One that falls has been reset.
function between(earlier, later) {
  const seconds = Math.max(later.time_ms - earlier.time_ms, 1) / 1000;
  const row = { when: clock(later.time_ms), used: later.used_memory };
  for (const name of COUNTERS) row[name] = Math.max(later[name] - earlier[name], 0) / seconds;
  row.found = row.hits + row.misses > 0 ? row.hits / (row.hits + row.misses) : null;
  return row;
}

// What to say of each reading that shows a new primary, by its index. The first that the node knew
// of is no change.
function failoversIn(history) {
  const changes = new Map();
  let last;
  history.forEach((reading, index) => {
    const { primary, term } = reading;
    if (!primary) return;
    if (last && (primary !== last.primary || term !== last.term)) {
      const name = primary === "self" ? "this node" : primary;
      changes.set(index, `${name} became primary${term > 0 ? ` in term ${term}` : ""}`);
    }
    last = reading;
  });
  return changes;
}

function showCard(id, [figure, unit], note, chart) {
  fill(`#${id} .figure`, figure, html("small", {}, unit));
  fill(`#${id} > .note`, ...note);
  drawLines(find(`#${id} .chart`), { label: find(`#${id} h2`).textContent, ...chart });
}

export function showTrends({ history, info: { memory, stats } }) {
  if (history.length === 0) return;
  // Readings are a second apart. A young node's few fill only the right of the chart.
  const steps = Math.max(history.length - 2, 30);
  const failovers = failoversIn(history);
  const rows = history.slice(1).map((reading, index) => ({
    ...between(history[index], reading),
    share: 1 - (history.length - 2 - index) / steps,
    failover: failovers.get(index + 1),
  }));
  // The figures are averages over three seconds, so that they do not flicker.
  const now = between(history.at(-4) ?? history[0], history.at(-1));
  const time = { rows, ticks: [[0, `${duration(steps)} ago`], [1, "now"]] };

  const flow = (kilobytes) => `${bytes(kilobytes * 1024)}/s`;
  showCard(
    "traffic",
    [count(now.commands), "commands/s"],
    [`${flow(stats.instantaneous_input_kbps)} in · ${flow(stats.instantaneous_output_kbps)} out`],
    { ...time, series: [{ name: "commands", tone: "blue" }], format: count },
  );
  showCard(
    "hits",
    now.found === null ? ["–", "no reads"] : [percent(now.found), "of reads"],
    [`${count(now.hits)} hits/s · ${count(now.misses)} misses/s`],
    { ...time, series: [{ name: "found", tone: "teal" }], format: percent, top: 1 },
  );
  const lag = stats.expiry_lag_ms >= 1000 ? `, ${duration(stats.expiry_lag_ms / 1000)} late` : "";
  showCard(
    "leaving",
    [count(now.expired + now.evicted + now.deleted), `keys/s${lag}`],
    CAUSES.map(({ name, tone }) =>
      html("span", { class: `key ${tone}` }, `${count(now[name])} ${name}`),
    ),
    { ...time, series: CAUSES, format: count },
  );
  const limit = memory.maxmemory > 0 ? `of ${bytes(memory.maxmemory)}` : "no limit";
  showCard(
    "memory",
    [bytes(memory.used_memory), limit],
    [`${memory.maxmemory_policy} · ${bytes(memory.used_memory_rss)} resident`],
    {
      ...time,
      series: [{ name: "used", tone: "violet" }],
      format: bytes,
      limit: memory.maxmemory,
      unit: byteUnit,
    },
  );
}
