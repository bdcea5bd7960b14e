// What is known of the keys: when they expire, what more memory would do, and which stand out.

import { drawBars, drawCurve, drawNothing } from "./charts.js";
import { fill, find, html } from "./dom.js";
import { bytes, count, duration, exact, percent } from "./format.js";

export const NOT_PERMITTED = "This user lacks +memory|survey.";
const RANKS = 8;
const SCALES = { quarter: 0.25, half: 0.5, current: 1, double: 2, quadruple: 4 };

// The sum of "keys" or "expires" over all databases.
export const total = ({ keyspace }, part) =>
  Object.values(keyspace ?? {}).reduce((sum, db) => sum + db[part], 0);

export function showForecast({ keys, info }, horizon) {
  const box = find("#forecast .chart");
  const held = total(info, "keys");
  const expiring = total(info, "expires");
  if (!keys || expiring === 0) {
    fill("#forecast > .note");
    return drawNothing(box, keys ? "No key has a TTL." : NOT_PERMITTED);
  }
  const { wave } = keys;
  const note = [`${percent(expiring / held)} of keys have a TTL. `];
  if (wave.avalanche) {
    const warning = `${exact(wave.keys)} keys (${percent(Math.min(wave.keys / held, 1))})
      expire together in ${duration(wave.starts_in_seconds)}.`;
    note.push(html("strong", { class: "red" }, warning));
  } else {
    note.push(`At most ${exact(wave.keys)} are due in any ${wave.seconds} seconds.`);
  }
  if (keys.coverage < 1) note.push(` Estimated from ${percent(keys.coverage)} of the keys.`);
  fill("#forecast > .note", ...note);

  const { step_seconds: step, keys: due } = keys.forecasts[horizon];
  // The wave is the busiest few seconds. A bar that only touches it, with few keys, is not red.
  const inWave = (from, value) =>
    wave.avalanche &&
    value >= wave.keys / wave.seconds / 2 &&
    from < wave.starts_in_seconds + wave.seconds &&
    from + step > wave.starts_in_seconds;
  drawBars(box, {
    label: "Keys due to expire",
    format: count,
    bars: due.map((value, index) => ({
      value,
      tone: inWave(index * step, value) ? "red" : "violet",
      text: `in ${duration(index * step)} to ${duration((index + 1) * step)}\n${exact(value)} keys`,
    })),
    ticks: [0, 0.25, 0.5, 0.75, 1].map((share) => [
      share,
      share === 0 ? "now" : duration(share * step * due.length),
    ]),
  });
}

export function showCurve({ memory, stats }) {
  const box = find("#curve .chart");
  if (stats.estimated_hit_ratio_current === undefined) {
    fill("#curve > .note");
    const need = memory.maxmemory > 0 ? "Waiting for enough reads" : "Set maxmemory";
    return drawNothing(box, `${need} to estimate what more or less memory would do.`);
  }
  const misses = (name) => 1 - stats[`estimated_hit_ratio_${name}`];
  const saved = misses("current") - misses("double");
  fill(
    "#curve > .note",
    saved >= 0.005
      ? `Twice the memory would save about ${percent(saved / misses("current"))} of misses.`
      : "More memory would save few misses.",
  );
  drawCurve(box, {
    label: "Estimated miss ratio by memory",
    format: percent,
    tone: "teal",
    points: Object.entries(SCALES).map(([name, scale]) => ({
      value: misses(name),
      tick: scale === 1 ? "now" : bytes(scale * memory.maxmemory),
      now: scale === 1,
    })),
  });
}

function showRanking(selector, keys, { tone, size, describe, nothing }) {
  if (!keys?.length) {
    return fill(selector, html("li", { class: "note" }, keys ? nothing : NOT_PERMITTED));
  }
  const shown = keys.slice(0, RANKS);
  const rows = shown.map((key) => {
    const [kind, figure] = describe(key);
    const note = [key.db > 0 && `db ${key.db}`, kind].filter(Boolean).join(" · ");
    return html(
      "li",
      { class: `rank ${tone}` },
      html("span", { class: "mono", title: key.key }, key.key),
      html("span", { class: "note" }, note),
      html("b", {}, figure),
    );
  });
  // The page's content security policy would block a `style` attribute, but allows this.
  rows.forEach((row, index) =>
    row.style.setProperty("--share", percent(size(shown[index]) / size(shown[0]))),
  );
  fill(selector, ...rows);
}

export function showRankings({ keys }) {
  showRanking("#largest", keys?.largest, {
    tone: "violet",
    size: (key) => key.bytes,
    describe: ({ type, length, bytes: size }) => [
      type === "string" ? type : `${type} of ${count(length)}`,
      bytes(size),
    ],
    nothing: "There are no keys.",
  });
  showRanking("#hottest", keys?.hottest, {
    tone: "blue",
    size: (key) => key.per_second,
    describe: (key) => ["", `${count(key.per_second)}/s`],
    nothing: "No key stands out.",
  });
}
