// What has changed in a place or a folder since some time, and the way back to that time.

import { restore } from "./actions.js";
import { address, linkTo } from "./address.js";
import { h } from "./dom.js";
import { editsCard } from "./edits.js";
import { changeSince, needFiles } from "./files.js";
import { action, card, empty, FEWEST_IN_A_GROUP, fileLink, loaded, opener, paged, paragraph, pill, shown } from "./parts.js";
import { need } from "./state.js";
import { atTime, commonFolder, counted, folderOf, isWithin } from "./words.js";

const AGES = { "1h": "An hour ago", "1d": "A day ago", "7d": "A week ago", "30d": "30 days ago" };
const REST_MS = 4000;
const PAGE = 50;
const MOST_SUGGESTED = 300;
const MOST_EDITS = 12;
const suggestions = new WeakMap();

export function changes(place) {
  const { path, since = "1d" } = address();
  const go = (parts) => (location.hash = linkTo(place, { view: "changes", path, since, ...parts }));
  const answer = need(place, "/diff", { path, since, diffs: false }, REST_MS);
  const count = answer.data?.changes.length;
  const title = !answer.data ? "Changes" : `${count ? counted(count, "change") : "No change"} since ${atTime(answer.data.since)}`;
  const { restore_at: at, path: folder } = answer.data ?? {};
  const canGoBack = answer.data?.changes.some((one) => one.change !== "added");
  const goBack = canGoBack && action("Restore to that time…", "primary small", () => restore(place, { path: folder ?? place.path, at }, at));
  return [
    filters(place, path, since, go),
    h(
      "div",
      { class: "columns" },
      card("changes", title, loaded(answer, (data) => list(place, data)), goBack),
      editsCard(place, path, MOST_EDITS),
    ),
  ];
}

function filters(place, path, since, go) {
  const isAge = Object.hasOwn(AGES, since);
  const option = (value, label, isChosen) => h("option", { value, selected: isChosen ? "" : null }, label);
  const chooseAge = ({ target }) => go({ since: target.value || new Date(Date.now() - 3_600_000).toISOString() });
  const chooseTime = ({ target }) => target.value && go({ since: new Date(target.value).toISOString() });
  const folder = { type: "text", list: "folders", value: path ? shown(path, place) : "", placeholder: `All of ${place.name}`, spellcheck: false };
  return h(
    "div",
    { class: "filters", "data-key": "filters" },
    h("label", { id: "in-folder" }, "Folder", h("input", { ...folder, onchange: ({ target }) => go({ path: target.value.trim() }) })),
    h("datalist", { id: "folders" }, foldersIn(place).map((one) => h("option", { value: one }))),
    h(
      "label",
      { id: "since" },
      "Since",
      h("select", { onchange: chooseAge }, Object.entries(AGES).map(([age, label]) => option(age, label, age === since)), option("", "A chosen time", !isAge)),
    ),
    !isAge && h("label", { id: "since-time" }, "Time", h("input", { type: "datetime-local", step: 1, value: asLocal(since), onchange: chooseTime })),
  );
}

function asLocal(when) {
  const date = new Date(when);
  return new Date(date - date.getTimezoneOffset() * 60_000).toJSON()?.slice(0, 19) ?? "";
}

// The shallowest ones. Any other can be typed.
function foldersIn(place) {
  const { data } = needFiles(place);
  if (data && !suggestions.has(data)) {
    const shallowest = [...foldersAbove(place, data.files)].sort((one, other) => one.split("/").length - other.split("/").length).slice(0, MOST_SUGGESTED);
    suggestions.set(data, shallowest.map((one) => shown(one, place)).sort());
  }
  return suggestions.get(data) ?? [];
}

// Files that came or went with their folder are one entry. So are many in one folder.
function groupsOf(place, all) {
  const stayed = new Map();
  const hasOthers = (kind, folder) => {
    if (!stayed.has(kind)) {
      const alike = new Set(all.filter((one) => one.change === kind).map((one) => one.path));
      const others = (needFiles(place).data?.files ?? []).filter((one) => !one.gone && !alike.has(one.path));
      stayed.set(kind, foldersAbove(place, others));
    }
    return folder === place.path || !isWithin(folder, place.path) || stayed.get(kind).has(folder);
  };
  const topOf = ({ path, change }) => {
    let folder = folderOf(path);
    while (!hasOthers(change, folder) && !hasOthers(change, folderOf(folder))) folder = folderOf(folder);
    return folder;
  };
  return ["changed", "deleted", "added"].flatMap((kind) => {
    const groups = Map.groupBy(all.filter((one) => one.change === kind), kind === "changed" ? (one) => one : topOf);
    return [...groups.values()].flatMap((group) => (group.length < FEWEST_IN_A_GROUP ? group.map((one) => [one]) : [group]));
  });
}

function foldersAbove(place, files) {
  const folders = new Set();
  for (const { path } of files) {
    for (let one = folderOf(path); one !== place.path && isWithin(one, place.path) && !folders.has(one); one = folderOf(one)) folders.add(one);
  }
  return folders;
}

function list(place, answer) {
  const rows = (some) => h("ul", { class: "rows" }, some.map((group) => (group.length > 1 ? folderRow(place, group, answer) : fileRow(place, group[0], answer))));
  return [
    answer.changes.length ? paged(place, "changes", PAGE, groupsOf(place, answer.changes), rows) : empty("Every guarded file is as it was then."),
    answer.notes.map((note) => paragraph(note, "muted note")),
  ];
}

function row(key, change, name, buttons, ...rest) {
  return h("li", { "data-key": key }, h("div", { class: "meta" }, pill(change), h("span", { class: "lead" }, name), h("div", { class: "buttons" }, buttons)), rest);
}

function fileRow(place, { path, change, summary, version }, { since, restore_at: at }) {
  const name = shown(path, place);
  const [toggler, opened] = opener(place, `since ${path}`, "Diff", () => changeSince(place, path, { version, since: version ? null : address().since }), `Diff of ${name}`);
  const wish = version ? { path, version: Number(version) } : { path, at };
  const back = change !== "added" && action("Restore…", "quiet", () => restore(place, wish, at ?? since), { "aria-label": `Restore ${name}` });
  return row(path, change, fileLink(place, path), [toggler, back], paragraph(summary, "muted"), opened);
}

function folderRow(place, group, answer) {
  const [{ change }, folder, at] = [group[0], commonFolder(group.map((one) => one.path)), answer.restore_at];
  const [key, name] = [`${change} ${folder}`, shown(folder, place)];
  const members = (some) => h("ul", { class: "rows inner" }, some.map((one) => fileRow(place, one, answer)));
  const [toggler, opened] = opener(place, key, counted(group.length, "file"), () => paged(place, key, PAGE, group, members));
  const back = change !== "added" && action("Restore…", "quiet", () => restore(place, { path: folder, at }, at), { "aria-label": `Restore ${name}` });
  return row(key, change, `${name}/`, [toggler, back], opened);
}
