// The guarded files, and the versions of the one that is chosen.

import { restore } from "./actions.js";
import { address, linkTo } from "./address.js";
import { byId, h } from "./dom.js";
import { action, diff, empty, loaded, opener, paged, paging, paragraph, pill, shown, time } from "./parts.js";
import { memoryOf, need, state } from "./state.js";
import { capitalised, counted, dated, folderOf, inBytes, nameOf } from "./words.js";

const REST_MS = 4000;
const FILES_AT_FIRST = 100;
const VERSIONS_AT_FIRST = 25;
const indexes = new WeakMap();

export const needFiles = (place) => need(place, "/files", {}, REST_MS);

// Neither case nor accents count in a search.
const plain = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();

// Worked out once for each answer, so that a key press costs only a filter.
function indexOf(place, answer) {
  if (!indexes.has(answer)) {
    const rows = answer.files.map((one) => {
      const text = plain(`${shown(one.path, place)} ${one.role ?? ""} ${one.gone ? "deleted" : ""}`);
      return { ...one, text, order: `${folderOf(one.path).replaceAll("/", "\x01")}\0${nameOf(one.path)}` };
    });
    indexes.set(answer, rows.sort((one, other) => (one.order < other.order ? -1 : 1)));
  }
  return indexes.get(answer);
}

export function files(place) {
  const [{ path }, answer] = [address(), needFiles(place)];
  const file = answer.data?.files.find((one) => one.path === path);
  const nothing = h("div", { class: "placeholder" }, h("h2", null, "Choose a file"), empty("You can compare any of its versions with the present one, and restore it."));
  return h(
    "div",
    { class: path ? "browser has-file" : "browser" },
    h("section", { id: "files", class: "card", "aria-label": "Guarded files", onkeydown: moveByArrows }, searchBox(place), loaded(answer, (data) => list(place, indexOf(place, data), path))),
    h("section", { id: "file", class: "card", "aria-label": "Versions" }, path ? h("div", { "data-key": path }, detail(place, path, file)) : nothing),
  );
}

function searchBox(place) {
  const memory = memoryOf(place);
  const oninput = ({ target }) => {
    memory.search = target.value;
    delete memory.shown.files;
    state.render();
    byId("file-list")?.scrollTo(0, 0);
  };
  return h("input", { type: "search", value: memory.search, placeholder: "Search files", "aria-label": "Search files", spellcheck: false, oninput });
}

// The list is one stop for Tab, however long it is.
function moveByArrows(event) {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step) return;
  const stops = [...event.currentTarget.querySelectorAll("input, a, button")];
  stops[stops.indexOf(event.target) + step]?.focus();
  event.preventDefault();
}

function list(place, all, chosen) {
  const words = plain(memoryOf(place).search).split(/\s+/).filter(Boolean);
  const found = all.filter(({ text }) => words.every((word) => text.includes(word)));
  const folders = (some) => {
    const stop = some.find((one) => one.path === chosen) ?? some[0];
    const row = (one) => {
      const traits = { href: linkTo(place, { view: "files", path: one.path }), "aria-current": one.path === chosen ? "true" : null, tabindex: one === stop ? 0 : -1 };
      const remark = one.gone ? pill("deleted") : one.versions > 1 && h("small", null, counted(one.versions, "version"));
      return h("li", { "data-key": one.path }, h("a", traits, h("span", null, nameOf(one.path)), " ", remark));
    };
    return [...Map.groupBy(some, (one) => folderOf(one.path))].map(([folder, inside]) =>
      h("div", { "data-key": folder }, h("h2", null, shown(folder, place)), h("ul", null, inside.map(row))),
    );
  };
  const count = words.length ? `${found.length.toLocaleString("en")} of ${counted(all.length, "file")}` : counted(all.length, "file");
  return [
    h("p", { class: "count", "aria-live": "polite" }, count),
    h("div", { id: "file-list" }, found.length ? paged(place, "files", FILES_AT_FIRST, found, folders) : empty(all.length ? "No file matches." : "No agent has files here yet.")),
    h("p", { class: "count foot" }, "Credentials are never copied or listed."),
  ];
}

function detail(place, path, file) {
  const [count, more] = paging(place, `versions ${path}`, VERSIONS_AT_FIRST);
  const view = ({ versions, edits }) => {
    if (!versions.length) return empty("healthd has no version of it.");
    const row = (version, index) => versionRow(place, version, edits.find((one) => one.version === version.id), index === 0);
    return [h("ol", { class: "rows" }, versions.slice(0, count).map(row)), versions.length > count && more("Show earlier versions")];
  };
  return [
    h("a", { class: "back", href: linkTo(place, { view: "files" }) }, "← All files"),
    h("div", { class: "title" }, h("h2", null, nameOf(path)), file?.role && pill(file.role), file?.gone && pill("deleted")),
    h(
      "p",
      { class: "muted where" },
      h("code", null, shown(path)),
      h("a", { href: linkTo(place, { view: "changes", path: folderOf(path) === place.path ? null : folderOf(path) }) }, "What changed in its folder"),
    ),
    loaded(need(place, "/history", { path, limit: count + 1 }, 1), view),
  ];
}

export function changeSince(place, path, since) {
  const view = ({ changes }) => (changes.length ? changes.map((one) => diff(one.diff)) : empty("The file is the same now."));
  return loaded(need(place, "/diff", { path, ...since }, REST_MS), view);
}

function versionRow(place, { id, path, time: when, size, good }, edit, isNewest) {
  const compare = () => [paragraph("From this version to the file as it is now:", "muted"), changeSince(place, path, { version: id })];
  const [toggler, opened] = opener(place, `version ${id}`, "Compare", compare, `Compare the version of ${dated(when)} with the file`);
  return h(
    "li",
    { "data-key": id },
    h(
      "div",
      { class: "meta" },
      h("span", { class: "lead" }, time(when)),
      h("span", null, inBytes(size)),
      isNewest && pill("newest"),
      !good && pill("damaged", "warn"),
      h(
        "div",
        { class: "buttons" },
        toggler,
        action("Restore…", "small", () => restore(place, { path, version: Number(id) }, when), { "aria-label": `Restore the version of ${dated(when)}` }),
      ),
    ),
    edit && paragraph(capitalised(edit.summary), "muted"),
    opened,
  );
}
