// The changes that healthd has made, with a change set as one entry.

import { undo } from "./actions.js";
import { h } from "./dom.js";
import { action, card, diff, dot, empty, loaded, lost, opener, paging, paragraph, pill, time } from "./parts.js";
import { need } from "./state.js";
import { counted } from "./words.js";

const PAGE = 12;

// A change is what it was, so its diff is asked for once.
export const diffOfChange = (place, id) => loaded(need(place, "/diff", { id }, Infinity), (answer) => diff(answer.diff));

export function timelineCard(place) {
  const [count, more] = paging(place, "timeline", PAGE);
  const view = ({ repairs }) => {
    if (!repairs.length) return empty("healthd has not had to change anything here.");
    const acts = Map.groupBy(repairs.slice(0, count), (one) => (one.change_set ? `${one.change_set} ${one.outcome}` : one.id));
    return [h("ol", { class: "timeline" }, [...acts.values()].map((set) => row(place, set))), repairs.length > count && more("Show earlier changes")];
  };
  return card("timeline", "Repairs", loaded(need(place, "/history", { limit: Math.min(count + 1, 10_000), edits: false, by_act: true }), view));
}

function row(place, set) {
  const [one] = set;
  const each = (field) => [...new Set(set.flatMap((change) => change[field]))].filter(Boolean);
  const hasDiff = one.outcome !== "failed" && one.has_undo && !one.changes && one.remedy !== "accept";
  const diffs = () => set.map((change) => diffOfChange(place, change.id));
  const [toggler, opened] = opener(place, `change ${one.id}`, "Diff", diffs, `Diff of change ${one.id}`);
  return h(
    "li",
    { "data-key": one.id },
    dot(one.undoes || one.remedy === "accept" ? "" : one.outcome),
    h(
      "div",
      { class: "meta" },
      time(one.time),
      h("span", null, one.by === "daemon" ? "automatic" : "on request"),
      one.changes && h("span", null, counted(one.changes, "change")),
      one.outcome !== "applied" && pill(one.outcome),
      h(
        "div",
        { class: "buttons" },
        hasDiff && toggler,
        one.outcome === "applied" && one.has_undo && action("Undo", "quiet", () => undo(place, [one]), { "aria-label": `Undo change ${one.id}` }),
      ),
    ),
    each("fault").map((fault) => paragraph(fault, "lead")),
    each("told").map((told) => paragraph(told)),
    each("reason").map((reason) => paragraph(`It failed: ${reason}`, "muted")),
    lost(each("lost")),
    hasDiff && opened,
  );
}
