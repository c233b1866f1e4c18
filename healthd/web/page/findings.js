// What is wrong, with like findings as one entry, and what was accepted.

import { accept, reopen, review } from "./actions.js";
import { h } from "./dom.js";
import { action, card, fileLink, opener, paged, paragraph, pill, prose, shown, time } from "./parts.js";
import { memoryOf, toggle } from "./state.js";
import { commonFolder, counted, isWithin } from "./words.js";

const OF_A_FILE = /^(?!memory|settings)\w+\.(missing|deleted|empty|zeroed|truncated|garbled|syntax|conflict|invalid|wiped|stand_in|data_lost)$/;
const OTHERS_ACCEPTABLE = ["folder.lost", "database.corrupt", "database.emptied"];
const ALIKE = {
  missing: "are missing",
  deleted: "were deleted",
  empty: "are empty",
  zeroed: "are filled with zeros",
  truncated: "are cut short",
  syntax: "have a syntax error",
  conflict: "have conflict markers",
  wiped: "have lost much of their content",
  stand_in: "are stand-ins",
};
const FEWEST_IN_A_GROUP = 3;
const PAGE = 25;

const isAcceptable = ({ path, code }) => path && (OF_A_FILE.test(code) || OTHERS_ACCEPTABLE.includes(code));
const damageOf = ({ code }) => (OF_A_FILE.test(code) ? code.split(".")[1] : code);
const keyOf = ({ code, path, message }) => `${code} ${path ?? message}`;
const recommended = (finding) => finding.remedies.filter((offer) => offer.recommended).slice(0, 1).map((offer) => ({ finding, offer }));

// Lists of findings, gravest first. A lost folder leads what went with it.
export function entriesOf(findings) {
  const folders = findings.filter((one) => one.code === "folder.lost");
  const wentWith = (one) => ["missing", "deleted"].includes(damageOf(one)) && folders.find((folder) => isWithin(one.path, folder.path));
  const hasLed = new Set(findings.map(wentWith));
  const groups = Map.groupBy(findings, (one) => (hasLed.has(one) ? one : wentWith(one) || `${one.severity} ${damageOf(one)}`));
  return [...groups].flatMap(([key, group]) => {
    if (key.code) return [{ lead: key, severity: group[0].severity, members: [key, ...group.filter((one) => one !== key)] }];
    const { severity } = group[0];
    return group.length < FEWEST_IN_A_GROUP ? group.map((one) => ({ lead: one, severity, members: [one] })) : [{ severity, members: group }];
  });
}

const keyOfEntry = ({ lead, severity, members }) => (lead ? keyOf(lead) : `${severity} ${damageOf(members[0])}`);
const fixesOf = ({ lead, members }) => (lead?.remedies.length ? [lead] : members).flatMap(recommended);

export function findingsCard(place, id, title, entries) {
  const { ticked } = memoryOf(place);
  const fixable = entries.filter((entry) => fixesOf(entry).length);
  const chosen = fixable.filter((entry) => ticked.has(keyOfEntry(entry)));
  const fixes = (chosen.length ? chosen : fixable).flatMap(fixesOf);
  const label = `Review ${chosen.length ? "selected" : "all"} (${fixes.length.toLocaleString("en")})…`;
  const rows = (some) => h("ul", { class: "rows" }, some.map((entry) => entryRow(place, entry, fixable.length > 1)));
  const all = fixable.length > 1 && action(label, "primary small", () => review(place, fixes), { "data-key": "review" });
  return card(id, title, paged(place, id, PAGE, entries, rows), all);
}

function titleOf(place, { members }) {
  const said = ALIKE[damageOf(members[0])];
  const folder = members.every((one) => one.path) && commonFolder(members.map((one) => one.path));
  const where = folder && folder !== place.path && isWithin(folder, place.path) ? ` in ${shown(folder, place)}` : "";
  if (members[0].code === "folder.lost") return `${counted(members.length, "folder")}${where} were deleted or emptied.`;
  return said ? `${counted(members.length, "file")}${where} ${said}.` : `${members[0].message} There are ${members.length - 1} more like it.`;
}

function entryRow(place, entry, canTick) {
  const { lead, severity, members } = entry;
  const [key, fixes, { ticked }] = [keyOfEntry(entry), fixesOf(entry), memoryOf(place)];
  const title = lead?.message ?? titleOf(place, entry);
  const impact = lead?.impact ?? (members.every((one) => one.impact === members[0].impact) && members[0].impact);
  const rest = members.filter((one) => one !== lead);
  const list = (some) => h("ul", { class: "members" }, some.map((one) => memberRow(place, one)));
  const [toggler, opened] = opener(place, key, `Show all ${rest.length.toLocaleString("en")}`, () => paged(place, key, PAGE, rest, list));
  const tick = { type: "checkbox", checked: ticked.has(key) ? "" : null, "aria-label": `Select: ${title}`, onchange: () => toggle(ticked, key) };
  return h(
    "li",
    { "data-key": key },
    h(
      "div",
      { class: "meta" },
      canTick && fixes.length > 0 && h("input", tick),
      pill({ unknown: "could not check", info: "note" }[severity] ?? severity),
      h("code", null, [...new Set((lead ? [lead] : members).map((one) => one.code))].join(", ")),
      h(
        "div",
        { class: "buttons" },
        rest.length > 0 && toggler,
        lead && OF_A_FILE.test(lead.code) && lead.path && fileLink(place, lead.path, "Versions"),
        members.every(isAcceptable) && action(lead ? "Accept as it is" : "Accept as they are", "quiet", () => accept(place, members)),
      ),
    ),
    paragraph(title, "lead"),
    paragraph(impact, "muted"),
    lead && !lead.remedies.length && paragraph(lead.advice),
    lead?.remedies.length
      ? lead.remedies.map((offer, index) => offerRow(place, index ? "Or" : offer.recommended ? "Fix" : "Option", offer, [{ finding: lead, offer }]))
      : fixes.length > 0 && offerRow(place, "Fix", { name: "all", summary: `healthd has a fix for ${fixes.length === rest.length ? "each" : fixes.length} of them.` }, fixes),
    rest.length > 0 && opened,
  );
}

function offerRow(place, word, { name, summary }, fixes) {
  return h(
    "div",
    { class: "offer", "data-key": name },
    h("p", null, h("b", null, `${word}: `), prose(summary)),
    action("Review…", "small", () => review(place, fixes), { "aria-label": `Review: ${summary}` }),
  );
}

function memberRow(place, finding) {
  const fixes = finding.remedies.slice(0, 1).map((offer) => ({ finding, offer }));
  return h(
    "li",
    { "data-key": keyOf(finding) },
    h("div", null, paragraph(finding.message), !fixes.length && paragraph(finding.advice, "muted")),
    h(
      "div",
      { class: "buttons" },
      fixes.length > 0 && action("Review…", "quiet", () => review(place, fixes), { "aria-label": `Review: ${fixes[0].offer.summary}` }),
      isAcceptable(finding) && action("Accept", "quiet", () => accept(place, [finding]), { "aria-label": `Accept ${shown(finding.path, place)}` }),
    ),
  );
}

// `findings` may name accepts that are older than the daemon's list of them.
export function acceptedCard(place, listed, findings) {
  const older = findings.filter((one) => one.code.endsWith(".accepted") && !listed.some(({ path }) => path === one.path));
  const all = [...listed, ...older.map(({ path, code, message }) => ({ path, code, fault: message }))];
  const row = (one) =>
    h(
      "li",
      { "data-key": one.path },
      h(
        "div",
        { class: "meta" },
        one.time && time(one.time),
        h("code", null, one.code),
        h("div", { class: "buttons" }, action("Reopen", "quiet", () => reopen(place, one), { "aria-label": `Reopen ${shown(one.path, place)}` })),
      ),
      paragraph(one.fault),
    );
  return all.length > 0 && card("accepted", "Accepted", paged(place, "accepted", 5, all, (some) => h("ul", { class: "rows" }, some.map(row))));
}
