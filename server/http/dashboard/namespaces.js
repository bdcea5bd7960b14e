// What each namespace holds, and what has happened to its keys; with none, the largest prefixes.

import { fill, find, html } from "./dom.js";
import { bytes, count, exact, percent } from "./format.js";

const PREFIX = "namespace_";
const HEADINGS = [
  "Name", "Keys", "Memory", "Hits", "Misses", "Hit ratio", "Expired", "Evicted", "Refused", "Rules",
];

const rules = ({ reserve, limit, evict }) =>
  [
    reserve > 0 && `reserve ${bytes(reserve)}`,
    !evict && "never evicted",
    limit > 0 && `limit ${bytes(limit)}`,
  ].filter(Boolean).join(" · ");

function show(title, note, headings, rows) {
  find("#namespaces").hidden = rows.length === 0;
  fill("#namespaces h2", title);
  fill("#namespaces header .note", note);
  const row = (tag, cells) => html("tr", {}, ...cells.map((cell) => html(tag, {}, cell)));
  fill("#namespaces thead", row("th", headings));
  fill("#namespaces tbody", ...rows.map((cells) => row("td", cells)));
}

export function showNamespaces({ info, keys }) {
  if (!info.namespaces) {
    const prefixes = keys?.prefixes ?? [];
    const rows = prefixes.map((each) => [each.prefix, exact(each.keys), bytes(each.bytes)]);
    const note = "A namespace gives a prefix a reserve, a limit or protection from eviction.";
    return show("Largest prefixes", note, ["Prefix", "Keys", "Memory"], rows);
  }
  const rows = Object.entries(info.namespaces)
    .filter(([field]) => field.startsWith(PREFIX))
    .map(([field, each]) => [
      field.slice(PREFIX.length),
      exact(each.keys),
      bytes(each.bytes),
      ...[each.hits, each.misses].map(count),
      each.hits + each.misses > 0 ? percent(each.hits / (each.hits + each.misses)) : "",
      ...[each.expiries, each.evictions, each.refusals].map(count),
      rules(each),
    ]);
  show(
    "Namespaces",
    info.namespaces.namespaces_counting ? "The keys are still being counted." : "",
    HEADINGS,
    rows,
  );
}
