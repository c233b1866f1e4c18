// What came of an action. A toast belongs to one place, is shown only there, and goes when it is no longer true.

import { byId, h } from "./dom.js";
import { action, button, paragraph } from "./parts.js";
import { memoryOf, state } from "./state.js";

const SHOWN_MS = 15_000;

// `holds` says whether its subject is still as the toast tells, or gives undefined while that is not known.
export function tell(place, lines, { tone = "good", holds = () => true, undo } = {}) {
  memoryOf(place).toast = { lines: lines.filter(Boolean), tone, holds, undo, key: Date.now() };
}

export function toast(place) {
  const memory = memoryOf(place);
  const told = memory.toast;
  if (!told) return null;
  if (!told.shownAt || byId("outcome").matches(":hover, :focus-within")) told.shownAt = Date.now();
  const holds = told.holds();
  // The daemon's answers may lag behind the action, so the subject must first have been seen.
  told.hasHeld ||= holds;
  // A failure stays through an outage, which may be its cause.
  const isStale = told.tone !== "bad" && (state.outage || Date.now() - told.shownAt > SHOWN_MS);
  if (isStale || (told.hasHeld && holds === false)) return (memory.toast = null);
  const dismiss = () => ((memory.toast = null), state.render());
  return h(
    "div",
    { class: "toast", "data-tone": told.tone, "data-key": told.key },
    h("div", null, told.lines.map((line) => paragraph(line))),
    h("div", { class: "buttons" }, told.undo && action("Undo", "small", told.undo), button("Dismiss", "quiet", dismiss)),
  );
}
