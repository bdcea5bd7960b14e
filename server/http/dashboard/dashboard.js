// Asks the node for its status each second while the page is in view, and shows it.

import { fill, find, html } from "./dom.js";
import { clock, duration, exact } from "./format.js";
import { NOT_PERMITTED, showCurve, showForecast, showRankings, total } from "./keys.js";
import { showNamespaces } from "./namespaces.js";
import { linksToOthers, ownName, showNodes } from "./nodes.js";
import { SHARD_TROUBLES, showShards } from "./shards.js";
import { showTrends } from "./trends.js";

// This leaves out any user and password in the page's own address, which `fetch` would refuse.
const STATUS_URL = new URL("api/status", location.origin + location.pathname);

const horizons = [...find("#horizons").children];
let horizon = 1; // An index of those buttons, and of the status's `keys.forecasts`.
let status;

function showState(text, tone, ...trouble) {
  find("#state").className = `pill ${tone}`;
  fill("#state", text);
  fill("#banner", ...trouble);
  find("#banner").hidden = !trouble.some(Boolean);
}

function troubleIn({ failover, persistence }, shardState) {
  // A member that is still loading lacks this field, and knows nothing of its group yet.
  const noPrimary = failover?.failover_has_primary === 0;
  return [
    noPrimary && `The group has no primary: ${failover.failover_why_no_primary}.`,
    SHARD_TROUBLES[shardState],
    persistence.aof_last_write_status === "err" && "The AOF cannot be written.",
    persistence.rdb_last_bgsave_status === "err" && "The last snapshot failed.",
  ].filter(Boolean).join(" ");
}

function showHeader({ info, state, ready, shard_state: shardState }) {
  const { server, clients, persistence } = info;
  document.title = `${ownName(info)} · mayfly`;
  fill("#node", ownName(info));
  const tone = !ready ? "amber" : state === "primary" ? "teal" : "blue";
  showState(state, tone, troubleIn(info, shardState));
  const facts = {
    Keys: exact(total(info, "keys")),
    Clients: exact(clients.connected_clients),
    AOF: persistence.aof_enabled ? "on" : "off",
    Uptime: duration(server.uptime_in_seconds),
    Version: server.mayfly_version,
  };
  const fact = ([name, value]) => html("div", {}, html("dt", {}, name), html("dd", {}, value));
  fill("#facts", ...Object.entries(facts).map(fact));
}

function showEvents({ events }) {
  if (!events) return fill("#events", html("li", { class: "note" }, NOT_PERMITTED));
  const row = ({ time_ms: time, level, text }) =>
    html(
      "li",
      { class: `event ${level}` },
      html("time", { title: new Date(time).toLocaleString() }, clock(time)),
      html("span", {}, text),
    );
  fill("#events", ...events.toReversed().map(row));
}

function showCards() {
  if (!status) return;
  showNodes(status.info);
  showShards(status.info);
  showTrends(status);
  showNamespaces(status);
  showForecast(status, horizon);
  showCurve(status.info);
  showRankings(status);
  showEvents(status);
}

// The cards keep the last answer, so the page must not let them pass for the present.
function showOutage(state, headline, reason) {
  document.body.classList.add("stale");
  const name = status ? ownName(status.info) : location.host;
  document.title = `${state} · ${name} · mayfly`;
  const old = status ? ` The figures are those of ${clock(status.time_ms)}.` : "";
  const links = status ? linksToOthers(status.info) : [];
  showState(
    state,
    "red",
    html("strong", {}, `${name} ${headline}.`),
    ` ${reason}${old} This page keeps trying.`,
    ...(links.length > 0 ? [html("span", { class: "others" }, "Other members:", ...links)] : []),
  );
}

async function refresh() {
  try {
    const response = await fetch(STATUS_URL, { signal: AbortSignal.timeout(5000) });
    if (!response.ok) {
      const reason = `It answers ${response.status}: ${(await response.text()).trim()}.`;
      return showOutage("refused", "does not give its status", reason);
    }
    status = await response.json();
  } catch {
    const reason = "It has not answered, so it is stopped, stuck or cut off.";
    return showOutage("gone", "is gone", reason);
  }
  document.body.classList.remove("stale");
  showHeader(status);
  showCards();
}

async function poll() {
  try {
    if (!document.hidden) await refresh();
  } finally {
    setTimeout(poll, 1000);
  }
}

horizons.forEach((button, index) =>
  button.addEventListener("click", () => {
    horizon = index;
    for (const each of horizons) each.setAttribute("aria-pressed", each === button);
    showCards();
  }),
);
addEventListener("resize", showCards);
poll();
