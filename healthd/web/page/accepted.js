// The faults that were accepted, each with the way to reopen it.

import { reopen } from "./actions.js";
import { h } from "./dom.js";
import { action, card, FEWEST_IN_A_GROUP, opener, paged, paragraph, shown, time } from "./parts.js";
import { counted, folderOf } from "./words.js";

const PAGE = 5;

// `findings` may name accepts that are older than the daemon's list of them.
export function acceptedCard(place, listed, findings) {
  const paths = new Set(listed.map((one) => one.path));
  const older = findings.filter((one) => one.code.endsWith(".accepted") && !paths.has(one.path));
  const all = [...listed, ...older.map(({ path, code, message }) => ({ path, code, fault: message }))];
  const alike = [...Map.groupBy(all, (one) => `${one.code} ${folderOf(one.path)}`).values()];
  const groups = alike.flatMap((group) => (group.length < FEWEST_IN_A_GROUP ? group.map((one) => [one]) : [group]));
  const rows = (some) => h("ul", { class: "rows" }, some.map((group) => row(place, group)));
  return all.length > 0 && card("accepted", "Accepted", paged(place, "accepted", PAGE, groups, rows));
}

function row(place, group) {
  const [first] = group;
  const areMany = group.length > 1;
  const what = areMany ? `${counted(group.length, "like fault")} in ${shown(folderOf(first.path), place)}` : shown(first.path, place);
  const key = areMany ? `accepted ${first.code} ${folderOf(first.path)}` : first.path;
  const members = (some) => h("ul", { class: "rows inner" }, some.map((one) => row(place, [one])));
  const [toggler, opened] = areMany ? opener(place, key, "Show all", () => paged(place, key, 5 * PAGE, group, members)) : [];
  const reopenAll = () => reopen(place, group.map((one) => one.path), what);
  return h(
    "li",
    { "data-key": key },
    h(
      "div",
      { class: "meta" },
      first.time && time(first.time),
      h("code", null, first.code),
      h("div", { class: "buttons" }, toggler, action("Reopen", "quiet", reopenAll, { "aria-label": `Reopen ${what}` })),
    ),
    paragraph(areMany ? `${what}.` : first.fault),
    opened,
  );
}
