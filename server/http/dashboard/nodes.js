// The group, or the plain primary and its replicas, as this node's INFO has them.

import { fill, html } from "./dom.js";
import { bytes, duration, exact } from "./format.js";

const TONES = { primary: "teal", replica: "blue", unreachable: "red" };

// The values of a section's fields such as member0 and member1.
const numbered = (section, prefix) =>
  Object.entries(section)
    .filter(([name]) => new RegExp(`^${prefix}\\d+$`).test(name))
    .map(([, parts]) => parts);

const lag = (behind) => (behind > 0 ? `${bytes(behind)} behind` : "in step");
const at = (offset) => `offset ${exact(offset)}`;

export const ownName = ({ failover, server }) =>
  failover?.failover_self || `${location.hostname}:${server.tcp_port}`;

// A link to a member's dashboard, by this page's own scheme.
const link = ({ name, http }) =>
  html("a", { class: "mono", href: `//${http}/`, title: "Open its dashboard" }, name);

export const linksToOthers = (info) =>
  numbered(info.failover ?? {}, "member")
    .filter(({ name, http }) => http && name !== ownName(info))
    .map(link);

// Until it has loaded its data, a member knows nothing of its group, nor a replica of its primary.
const knowsNoOthers = ({ failover, replication }) =>
  failover?.failover_enabled ? !failover.failover_self : Number(replication.master_port) === 0;

function members({ failover }) {
  const all = numbered(failover, "member");
  const primary = all.find(({ name }) => name === failover.failover_primary);
  return all.map((member) => {
    const { name, http, offset, last_heard_ms: silence } = member;
    if (!member.contact) {
      const detail = silence >= 0 ? `silent for ${duration(silence / 1000)}` : "never heard from";
      return { name, http, role: "unreachable", detail };
    }
    if (member === primary) return { name, http, role: "primary", detail: at(offset) };
    const usual = member.recovering ? "recovering" : primary ? "replica" : "waiting";
    const role = member.votes === 0 ? "no vote yet" : usual;
    return { name, http, role, detail: primary ? lag(primary.offset - offset) : at(offset) };
  });
}

// Outside a group: this node, the primary that it follows if any, and its own replicas.
function chain(info) {
  const { replication } = info;
  const offset = replication.master_repl_offset;
  const replicas = numbered(replication, "slave").map((replica) => ({
    name: `${replica.ip}:${replica.port}`,
    ...(replica.state === "online"
      ? { role: "replica", detail: lag(offset - replica.offset) }
      : { role: "syncing", detail: "taking a full copy" }),
  }));
  const self = { name: ownName(info), role: "primary", detail: at(offset) };
  if (replication.role === "master") return [self, ...replicas];

  const syncing = replication.master_sync_in_progress;
  const primary = {
    name: `${replication.master_host}:${replication.master_port}`,
    ...(replication.master_link_status === "up" || syncing
      ? { role: "primary", detail: syncing ? "sending a full copy" : "streaming" }
      : { role: "unreachable", detail: replication.master_link_down_reason || "not connected" }),
  };
  return [primary, { ...self, role: syncing ? "syncing" : "replica" }, ...replicas];
}

function summary({ failover }, nodes) {
  if (!failover?.failover_enabled) return nodes.length > 1 ? "Not a failover group" : "No replicas";
  return [
    `Group ${failover.failover_group}`,
    `term ${failover.failover_term}`,
    `${failover.failover_members_in_contact} of ${failover.failover_members} in contact`,
    `${failover.replication_ack} replication`,
  ].join(" · ");
}

function nodesIn(info) {
  if (knowsNoOthers(info)) return [{ name: ownName(info), role: "loading", detail: "not serving" }];
  return info.failover?.failover_enabled ? members(info) : chain(info);
}

export function showNodes(info) {
  const nodes = nodesIn(info);
  nodes.sort((a, b) => (b.role === "primary") - (a.role === "primary"));
  const cards = nodes.map(({ name, http, role, detail }) =>
    html(
      "li",
      { class: `node ${TONES[role] ?? "amber"}`, "data-role": role },
      http && name !== ownName(info) ? link({ name, http }) : html("span", { class: "mono" }, name),
      html("span", { class: "pill" }, role),
      html("span", { class: "note" }, name === ownName(info) ? `${detail} · this node` : detail),
    ),
  );
  if (nodes.length > 1 && nodes[0].role === "primary") {
    cards.splice(1, 0, html("li", { class: "arrow", "aria-hidden": true }, "→"));
  }
  fill("#nodes", ...cards);
  fill("#group", knowsNoOthers(info) ? "" : summary(info, nodes));
}
