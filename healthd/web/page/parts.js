// The small pieces that every view is made of.

import { linkTo } from "./address.js";
import { h, svg } from "./dom.js";
import { memoryOf, state, toggle } from "./state.js";
import { counted, dated, isWithin } from "./words.js";

const TONES = {
  ...Object.fromEntries(["healthy", "applied", "working", "promoted", "added"].map((word) => [word, "good"])),
  ...Object.fromEntries(["degraded", "warning", "limited", "changed"].map((word) => [word, "warn"])),
  ...Object.fromEntries(["critical", "failed", "unavailable", "retired", "deleted"].map((word) => [word, "bad"])),
};
const ICONS = {
  logo: "M3 12.5h4.5L10 6l3.5 12 2.5-5.5H21",
  flat: "M3 12.5h18",
  good: "m6 12.5 4 4 8-9",
  warn: "M12 6v7.5M12 18h.01",
  bad: "m7 7 10 10M17 7 7 17",
  plain: "M6.5 12h11",
};
const MOST_LINES = 2000;

export const FEWEST_IN_A_GROUP = 3;
export const toneOf = (word) => TONES[word] ?? "plain";
export const pill = (word, tone = toneOf(word)) => h("span", { class: "pill", "data-tone": tone }, word);
export const dot = (word) => h("span", { class: "dot", "data-tone": toneOf(word) });
export const icon = (name) => svg("svg", { class: "icon", viewBox: "0 0 24 24", "aria-hidden": true }, svg("path", { d: ICONS[name] }));
export const empty = (text) => h("p", { class: "empty" }, prose(text));
export const paragraph = (text, kind) => text && h("p", { class: kind }, prose(text));
export const time = (when) => h("time", { datetime: when }, dated(when));
export const lost = (list) => list.length > 0 && paragraph(`Lost: ${list.join("; ")}.`, "lost");

export const button = (label, kind, onclick, traits) =>
  h("button", { type: "button", class: kind, "data-key": label, onclick, ...traits }, label);

// One that asks the daemon to do something. A button that is truly disabled would lose the focus.
export const action = (label, kind, onclick, traits) =>
  button(label, kind, onclick, { "aria-disabled": state.isBusy || state.outage ? true : null, ...traits });

export function card(id, title, body, ...tools) {
  const head = h("div", { class: "card-head" }, h("h2", { id: `${id}-title` }, title), h("div", { class: "buttons" }, tools));
  return h("section", { id, class: "card", "aria-labelledby": `${id}-title` }, head, body);
}

// Messages mark commands with backticks. Those stay as they must be typed.
export function prose(text) {
  const home = state.status?.home?.path;
  const plain = (part) => (home ? ` ${part}`.replaceAll(` ${home}/`, " ~/").slice(1) : part);
  return text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? h("code", null, part) : plain(part)));
}

// A path as a person would type it in that place, or with no place, anywhere.
export function shown(path, place) {
  const home = state.status?.home?.path;
  if (place && !place.isHome && path !== place.path && isWithin(path, place.path)) return path.slice(place.path.length + 1);
  return home && isWithin(path, home) ? `~${path.slice(home.length)}` : path;
}

export const fileLink = (place, path, label = shown(path, place)) => h("a", { href: linkTo(place, { view: "files", path }) }, label);

// The view of an answer from `need`, or why there is none.
export function loaded({ data, error }, view) {
  if (data) return view(data);
  return empty(error?.message ?? (state.outage ? "This cannot be shown until the daemon answers." : "Loading…"));
}

// A button that opens something, and that thing while it is open.
export function opener(place, key, label, body, name) {
  const { open } = memoryOf(place);
  const isOpen = open.has(key);
  return [button(label, "quiet opener", () => toggle(open, key), { "aria-expanded": isOpen, "aria-label": name }), isOpen && body()];
}

// How many rows of a long list to draw, and a button for more.
export function paging(place, key, first) {
  const counts = memoryOf(place).shown;
  const count = counts[key] ?? first;
  const more = (label) => button(label, "quiet more", () => ((counts[key] = 2 * count + 100), state.render()), { "data-key": "more" });
  return [count, more];
}

export function paged(place, key, first, list, view) {
  const [count, more] = paging(place, key, first);
  return [view(list.slice(0, count)), list.length > count && more(`Show more (${(list.length - count).toLocaleString("en")} left)`)];
}

export function diff(text) {
  if (!text) return empty("No line differs once secrets are masked.");
  // The names of the files are left in only where there are several.
  const names = /^--- (.*)\n\+\+\+ .*\n(?=@@ )/gm;
  const areMany = text.match(names)?.length > 1;
  const all = text.replace(names, (_, name) => (areMany ? `${shown(name)}\n` : "")).replace(/\r?\n$/, "").split(/\r?\n/);
  const tones = { "+": "good", "-": "bad", "@": "plain" };
  const lines = all.slice(0, MOST_LINES).map((line) => h("span", { "data-tone": tones[line[0]] }, line));
  if (all.length > MOST_LINES) lines.push(h("span", { "data-tone": "plain" }, `… and ${counted(all.length - MOST_LINES, "more line")}`));
  return h("pre", { class: "diff", tabindex: 0, role: "group", "aria-label": "Diff, with secrets masked" }, lines);
}
