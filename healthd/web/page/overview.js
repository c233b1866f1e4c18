// How a place stands, at a glance.

import { acceptedCard } from "./accepted.js";
import { restore } from "./actions.js";
import { linkTo } from "./address.js";
import { h } from "./dom.js";
import { editsCard } from "./edits.js";
import { entriesOf, findingsCard } from "./findings.js";
import { action, card, dot, empty, icon, loaded, opener, paragraph, pill, prose, shown, toneOf } from "./parts.js";
import { plot } from "./plot.js";
import { need, state } from "./state.js";
import { diffOfChange, timelineCard } from "./timeline.js";
import { counted, inBytes, span, withToday } from "./words.js";

const TRENDS_MS = 10_000;
const MOST_EDITS = 4;
const MOST_REMEDIES = 5;

export const overview = (place) => loaded(need(place, "/report"), (report) => view(place, report));

function view(place, report) {
  const listed = report.findings.filter(({ code }) => !code.endsWith(".accepted") && code !== "workspace.safe_mode");
  const { true: notes = [], false: faults = [] } = Object.groupBy(entriesOf(listed), (entry) => entry.severity === "info");
  const accepted = need(place, "/accept").data?.accepted ?? [];
  const series = need(place, "/series", {}, TRENDS_MS).data;
  const insights = need(place, "/insights", {}, TRENDS_MS).data;
  const writes = { show: (number) => counted(number, "write"), steps: true };
  return h(
    "div",
    { class: "columns" },
    h(
      "div",
      { class: "column" },
      verdict(place, report, faults, accepted),
      place.mode === "safe" && safeModeCard(place),
      faults.length > 0 && findingsCard(place, "findings", "Needs attention", faults),
      acceptedCard(place, accepted, report.findings),
      timelineCard(place),
      editsCard(place, null, MOST_EDITS),
      notes.length > 0 && findingsCard(place, "notes", "Notes", notes),
    ),
    h(
      "div",
      { class: "column" },
      card("capabilities", "Checks", capabilities(report.capabilities)),
      insights?.predictions.length > 0 && card("predictions", "Trouble ahead", h("ul", { class: "rows" }, insights.predictions.map(prediction))),
      series?.queued.length > 0 && card("queue", "Queued memory writes", plot(series.queued, writes)),
      series?.disk_free.length > 0 && card("disk", "Free disk space", plot(series.disk_free, { show: inBytes })),
      insights?.remedies.length > 0 && card("insights", "What has worked", records(insights.remedies)),
    ),
  );
}

function verdict(place, report, faults, accepted) {
  const problems = faults.filter((entry) => entry.severity !== "unknown").length;
  const { unchecked } = report.capabilities;
  const [tone, title] = (() => {
    if (state.outage) return ["plain", "The status is not known"];
    if (problems) return [toneOf(report.status), `${counted(problems, "problem")} ${problems === 1 ? "needs" : "need"} your attention`];
    if (place.mode === "safe") return ["warn", "Safe mode is on"];
    if (report.status !== "healthy") return [toneOf(report.status), `${place.name} is ${report.status}`];
    if (!report.files) return ["plain", "No agent has files here yet"];
    return unchecked.length || faults.length ? ["plain", "Nothing is wrong in what could be checked"] : ["good", "Everything is in order"];
  })();
  const guarded = h("a", { href: linkTo(place, { view: "files" }) }, counted(report.files, "file"));
  const isWatched = !state.outage && !place.gone;
  const facts = [
    isWatched ? ["healthd is watching ", guarded, " here."] : ["healthd was watching ", guarded, " here."],
    isWatched && unchecked.length > 0 && ` Not fully checked: ${unchecked.join(", ")}.`,
    accepted.length > 0 && ` You have accepted ${counted(accepted.length, "fault")}.`,
  ];
  const back = place.gone && h("div", { class: "buttons spaced" }, action("Restore its agents' files…", "small", () => restore(place, { path: place.path })));
  return h("section", { id: "verdict", class: "card verdict", "data-tone": tone }, icon(tone), h("div", null, h("h2", null, title), h("p", { class: "muted" }, facts), back));
}

function safeModeCard(place) {
  // It covers the home's files too.
  const withHome = { ...place, only: place.isHome ? place.only : { workspace: place.path } };
  const row = ([path, changes]) => {
    const diffs = () => changes.map((one) => diffOfChange(withHome, one.id));
    const [toggler, opened] = opener(place, `aside ${changes[0].id}`, "Diff", diffs, `Diff of ${shown(path, place)}`);
    return h(
      "li",
      { "data-key": path },
      h("div", { class: "meta" }, h("span", { class: "lead" }, shown(path, place)), h("div", { class: "buttons" }, toggler)),
      changes.map((one) => [paragraph(one.fault), paragraph(`Done: ${withToday(one.summary)}`, "muted")]),
      changes[0].backup && h("p", { class: "muted" }, "Your version is kept in ", h("code", null, shown(changes[0].backup))),
      opened,
    );
  };
  const list = ({ set_aside: all }) =>
    all.length
      ? [empty("These go back as they were when you leave safe mode."), h("ul", { class: "rows spaced" }, [...Map.groupBy(all, (one) => one.path)].map(row))]
      : empty("Nothing had to be set aside.");
  return card("set-aside", "Set aside by safe mode", loaded(need(place, "/fallback"), list));
}

function capabilities(areas) {
  const rows = ["unavailable", "limited", "unchecked", "working"].flatMap((found) =>
    areas[found].map((area) => {
      const word = state.outage ? "unknown" : found;
      return h("li", { "data-key": area, "data-tone": word === "working" ? "plain" : toneOf(word) }, dot(word), h("span", null, area), " ", h("small", null, word));
    }),
  );
  return rows.length ? h("ul", null, rows) : empty("There is nothing to check yet.");
}

function prediction(one) {
  return h(
    "li",
    null,
    h("div", { class: "meta" }, pill(`${Math.round(one.probability * 100)}% likely`, "warn"), one.seconds_left ? `in about ${span(one.seconds_left)}` : h("code", null, one.code)),
    paragraph(one.message, "lead"),
    paragraph([one.evidence].flat().join(" "), "muted"),
    paragraph(one.prevention),
  );
}

function records(remedies) {
  const row = (one) =>
    h("tr", null, h("td", null, one.remedy, h("code", null, one.fault)), h("td", null, `${one.successes} of ${one.attempts}`), h("td", null, pill(one.standing)));
  const busiest = remedies.toSorted((one, other) => other.attempts - one.attempts).slice(0, MOST_REMEDIES);
  const head = h("tr", null, ["Remedy", "Worked", "Standing"].map((name) => h("th", { scope: "col" }, name)));
  return [
    h("table", null, h("thead", null, head), h("tbody", null, busiest.map(row))),
    remedies.length > MOST_REMEDIES && h("p", { class: "muted" }, prose("`healthd insights` lists them all.")),
  ];
}
