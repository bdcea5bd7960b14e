// The cluster's shards, and this shard's latest move, as this node's INFO has them.

import { fill, find, html } from "./dom.js";
import { bytes, exact } from "./format.js";

const SLOTS = 16384;
const TONES = { heard: "blue", unheard: "red", "in doubt": "amber", "this shard": "teal" };

const counted = (number, noun) => `${exact(number)} ${noun}${number === 1 ? "" : "s"}`;

export const SHARD_TROUBLES = {
  "in no cluster":
    "This group is in no cluster, so it serves no key. " +
    "Join it with mayflyctl cluster create or add, or if it was a shard, " +
    "run mayflyctl cluster run.",
  "in doubt":
    "This shard may have lost data, so it serves no key until a controller confirms it. " +
    "Run mayflyctl cluster run.",
};

function shards(cluster) {
  return Object.entries(cluster).flatMap(([field, parts]) => {
    const id = Number(field.match(/^cluster_shard(\d+)$/)?.[1]);
    if (!id) return [];
    const own = cluster.cluster_in_doubt ? "in doubt" : "this shard";
    const other = parts.heard ? "heard" : "unheard";
    return [{ ...parts, id, state: id === Number(cluster.cluster_shard) ? own : other }];
  });
}

function move(cluster) {
  const { cluster_move_stage: stage, cluster_move_reason: reason } = cluster;
  const slots = counted(cluster.cluster_move_slots, "slot");
  if (stage === "aborted" || stage === "refused") {
    return `The last move was ${stage}${reason ? `: ${reason}` : ""}.`;
  }
  if (stage === "exporting") return `Exporting ${slots}.`;
  if (!cluster.cluster_move_active) return "No move is under way.";
  const keys = counted(cluster.cluster_staged_keys, "key");
  return `Importing ${slots}: ${keys}, ${bytes(cluster.cluster_staged_bytes)} so far.`;
}

export function showShards({ cluster }) {
  find("#cluster").hidden = !cluster?.cluster_id;
  if (!cluster?.cluster_id) return;
  const holding = (slots) => `${counted(slots, "slot")} (${Math.round((100 * slots) / SLOTS)}%)`;
  const card = ({ id, state, primary, members, slots }) =>
    html(
      "li",
      { class: `node ${TONES[state]}`, "data-state": state },
      html("span", { class: "mono" }, `Shard ${id} · ${primary || "no known primary"}`),
      html("span", { class: "pill" }, state),
      html("span", { class: "note" }, `${holding(slots)} · ${counted(members, "member")}`),
    );
  fill("#shards", ...shards(cluster).map(card));
  const tally = ["given", "taken", "failed"]
    .map((outcome) => `${cluster[`cluster_moves_${outcome}`]} ${outcome}`)
    .join(", ");
  fill("#moves", `${move(cluster)} This node's moves: ${tally}.`);
}
