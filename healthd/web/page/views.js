// Each function turns facts into elements. `act` holds what the buttons do.

import { h } from "./dom.js";
import { clock, counted, nameOf, span } from "./words.js";

const TONES = {
  ...Object.fromEntries(["healthy", "applied", "working", "promoted"].map((word) => [word, "good"])),
  ...Object.fromEntries(["degraded", "warning", "limited", "needs_consent"].map((word) => [word, "warn"])),
  ...Object.fromEntries(["critical", "failed", "unavailable", "retired"].map((word) => [word, "bad"])),
};
const ACCEPTABLE = /^(?!memory|settings)\w+\.(missing|deleted|empty|zeroed|truncated|garbled|syntax|conflict|invalid|wiped|stand_in|data_lost)$/;
const MOST_LINES = 2000;
const MOST_REMEDIES = 8;

export const toneOf = (word) => TONES[word] ?? "plain";
export const isAcceptable = (finding) => finding.path && ACCEPTABLE.test(finding.code);
const pill = (word, tone = toneOf(word)) => h("span", { class: "pill", "data-tone": tone }, word);
const dot = (word) => h("span", { class: "dot", "data-tone": toneOf(word) });
const empty = (text) => h("p", { class: "empty" }, text);
const button = (label, kind, key, onclick, traits) =>
  h("button", { type: "button", class: kind, "data-key": key, onclick, ...traits }, label);

// Messages mark commands with backticks.
export const prose = (text) => text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? h("code", null, part) : part));

export function workspaces(list, chosen, act) {
  return list.map(({ path, status, mode }) => {
    const twin = list.some((other) => other.path !== path && nameOf(other.path) === nameOf(path));
    const name = twin ? path.split("/").slice(-2).join("/") : nameOf(path);
    const state = `${status ?? "not checked yet"}${mode === "safe" ? ", safe mode" : ""}`;
    const label = [dot(status), h("span", null, name, " ", h("small", null, state))];
    return h("li", null, button(label, null, path, () => act.choose(path), { "aria-current": path === chosen, title: path }));
  });
}

export function heading(report, own) {
  const facts = [
    `${counted(report.files, "file")} under guard`,
    report.layouts.join(", "),
    own.last_check && `checked at ${clock(new Date(own.last_check))}`,
  ];
  return [
    h(
      "div",
      { class: "title" },
      h("h1", null, nameOf(report.workspace)),
      pill(report.status),
      report.mode === "safe" && pill("safe mode", "warn"),
      own.paused_until && pill(`paused until ${clock(new Date(own.paused_until), false)}`),
    ),
    h("p", { class: "muted" }, h("code", null, report.workspace), facts.filter(Boolean).map((fact) => ` · ${fact}`)),
  ];
}

export function capabilities(areas) {
  return ["unavailable", "limited", "unchecked", "working"].map((state) =>
    areas[state].map((area) =>
      h("li", { "data-tone": toneOf(state) }, dot(state), area, " ", h("b", { class: state === "working" ? "unseen" : null }, state)),
    ),
  );
}

export function findings(list, shown, act) {
  if (!list.length) return empty("Nothing is wrong.");
  const more = list.length - shown;
  return [
    h("ul", { class: "rows" }, list.slice(0, shown).map((one) => finding(one, act))),
    more > 0 && button(`Show more (${more} left)`, "quiet", "more", act.moreFindings),
  ];
}

function finding(one, act) {
  const key = `${one.code} ${one.path}`;
  return h(
    "li",
    null,
    h(
      "div",
      { class: "meta" },
      pill(one.severity === "unknown" ? "could not check" : one.severity),
      h("code", null, one.code),
      isAcceptable(one) && h("div", { class: "buttons" }, button("Accept as it is", "quiet", `accept ${key}`, () => act.accept(one))),
    ),
    h("p", { class: "lead" }, prose(one.message)),
    one.impact && h("p", { class: "muted" }, prose(one.impact)),
    one.advice && !one.remedies.length && h("p", null, prose(one.advice)),
    one.remedies.map((offer, index) =>
      h(
        "div",
        { class: "offer" },
        h(
          "p",
          null,
          h("b", null, offer.recommended && !index ? "Recommended: " : "Alternative: "),
          prose(offer.summary),
          " ",
          h("span", { class: "muted" }, prose(offer.expected)),
        ),
        button("Review…", "small", `${index} ${key}`, () => act.review(one, offer), { "aria-label": `Review: ${offer.summary}` }),
      ),
    ),
  );
}

export function timeline(repairs, diffs, hasMore, act) {
  if (!repairs.length) return empty("healthd has changed nothing here.");
  return [
    h("ol", { class: "timeline" }, repairs.map((one) => change(one, diffs[one.id], act))),
    hasMore && button("Show earlier changes", "quiet", "more", act.moreChanges),
  ];
}

function change(one, text, act) {
  const isOpen = text !== undefined;
  const about = (label) => `${label} change ${one.id}`;
  return h(
    "li",
    null,
    dot(one.undoes ? "" : one.outcome),
    h(
      "div",
      { class: "meta" },
      h("time", { datetime: one.time }, clock(new Date(one.time))),
      h("code", null, one.remedy),
      h("span", null, one.by === "daemon" ? "automatic" : "on request"),
      one.outcome !== "applied" && pill(one.outcome),
      h(
        "div",
        { class: "buttons" },
        one.outcome !== "failed" && one.has_undo &&
          button("Diff", "quiet", `diff ${one.id}`, () => act.toggleDiff(one.id), { "aria-expanded": isOpen, "aria-label": about("Diff of") }),
        one.outcome === "applied" && one.has_undo &&
          button("Undo", "quiet", `undo ${one.id}`, () => act.undo(one), { "aria-label": about("Undo") }),
      ),
    ),
    one.fault && h("p", { class: "lead" }, prose(one.fault)),
    h("p", null, prose(one.summary)),
    one.reason && h("p", { class: "muted" }, `It failed: ${one.reason}`),
    one.lost.length > 0 && h("p", { class: "lost" }, `Lost: ${one.lost.join("; ")}`),
    isOpen && diff(text, one.id),
  );
}

export function diff(text, key) {
  const all = text.replace(/^--- [^]*?\n(?=@@ )/, "").replace(/\n$/, "").split("\n");
  const tones = { "+": "good", "-": "bad", "@": "plain" };
  const lines = all.slice(0, MOST_LINES).map((line) => h("span", { "data-tone": tones[line[0]] }, line));
  if (all.length > MOST_LINES) lines.push(h("span", { "data-tone": "plain" }, `… and ${counted(all.length - MOST_LINES, "more line")}`));
  const traits = { class: "diff", tabindex: 0, role: "group", "aria-label": "Diff, with secrets masked", "data-key": `text ${key}` };
  return h("pre", traits, text ? lines : h("span", { "data-tone": "plain" }, "No line differs once secrets are masked."));
}

export function predictions(list) {
  if (!list.length) return empty("Nothing points to trouble ahead.");
  const row = (one) =>
    h(
      "li",
      null,
      h(
        "div",
        { class: "meta" },
        pill(`${Math.round(one.probability * 100)}% likely`, "warn"),
        one.seconds_left ? `in about ${span(one.seconds_left)}` : h("code", null, one.code),
      ),
      h("p", { class: "lead" }, prose(one.message)),
      h("p", { class: "muted" }, prose([one.evidence].flat().join(" "))),
      h("p", null, prose(one.prevention)),
    );
  return h("ul", { class: "rows" }, list.map(row));
}

export function insights(remedies) {
  if (!remedies.length) return empty("No remedy has a record yet.");
  const row = (one) =>
    h(
      "tr",
      null,
      h("td", null, one.remedy, h("code", null, one.fault)),
      h("td", null, `${one.successes} of ${one.attempts}`),
      h("td", null, pill(one.standing)),
    );
  const busiest = remedies.toSorted((one, other) => other.attempts - one.attempts).slice(0, MOST_REMEDIES);
  const head = h("tr", null, ["Remedy", "Worked", "Standing"].map((name) => h("th", { scope: "col" }, name)));
  return [
    h("table", null, h("thead", null, head), h("tbody", null, busiest.map(row))),
    remedies.length > MOST_REMEDIES && h("p", { class: "muted" }, prose("`healthd insights` lists them all.")),
  ];
}
