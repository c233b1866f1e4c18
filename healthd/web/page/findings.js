// What is wrong, with like findings as one entry.

import { accept, review } from "./actions.js";
import { h } from "./dom.js";
import { action, card, FEWEST_IN_A_GROUP, fileLink, opener, paged, paragraph, pill, prose, shown } from "./parts.js";
import { memoryOf, toggle } from "./state.js";
import { commonFolder, counted, folderOf, isWithin } from "./words.js";

const OF_A_FILE = /^(?:config|persona|task|checklist|template|resource|state)\.(missing|deleted|empty|zeroed|truncated|garbled|syntax|conflict|invalid|wiped|stand_in|data_lost)$/;
const OTHERS_ACCEPTABLE = ["folder.lost", "database.missing", "database.corrupt", "database.emptied"];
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
const GONE = ["missing", "deleted", "folder.lost"];
const PAGE = 25;

const isAcceptable = ({ path, code }) => path && (OF_A_FILE.test(code) || OTHERS_ACCEPTABLE.includes(code));
const damageOf = ({ code }) => (OF_A_FILE.test(code) ? code.split(".")[1] : code);
const keyOf = ({ code, path, message }) => `${code} ${path ?? message}`;
const firstFix = (finding) => finding.remedies.slice(0, 1).map((offer) => ({ finding, offer }));
const recommended = (finding) => finding.remedies.filter((offer) => offer.recommended).slice(0, 1).map((offer) => ({ finding, offer }));

// Gravest first. An entry of like findings has no `lead`. A lost folder leads what went with it.
export function entriesOf(findings) {
  const folders = new Map(findings.filter((one) => one.code === "folder.lost").map((one) => [one.path, one]));
  const wentWith = (one) => {
    let outermost;
    for (let path = GONE.includes(damageOf(one)) && folderOf(one.path); path; path = folderOf(path)) outermost = folders.get(path) ?? outermost;
    return outermost;
  };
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
        members.every(isAcceptable) && action(lead ? "Accept as it is" : "Accept as they are", "quiet", () => accept(place, members, lead?.path)),
      ),
    ),
    paragraph(title, "lead"),
    paragraph(impact, "muted"),
    lead && !lead.remedies.length && paragraph(lead.advice),
    lead?.remedies.length
      ? lead.remedies.map((offer, index) => offerRow(place, index ? "Or" : offer.recommended ? "Fix" : "Option", offer, [{ finding: lead, offer }]))
      : groupsOffer(place, rest, fixes),
    rest.length > 0 && opened,
  );
}

function groupsOffer(place, members, recommendedFixes) {
  const [word, fixes] = recommendedFixes.length ? ["Fix", recommendedFixes] : ["Option", members.flatMap(firstFix)];
  const summary = `healthd can repair ${fixes.length === members.length ? "all " : ""}${fixes.length.toLocaleString("en")} of them.`;
  return fixes.length > 0 && offerRow(place, word, { name: "all", summary }, fixes);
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
  const fixes = firstFix(finding);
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
