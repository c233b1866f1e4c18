// What people and their programs did to the files. Each edit leads to what has changed since just before it.

import { linkTo } from "./address.js";
import { h } from "./dom.js";
import { card, empty, fileLink, loaded, paragraph, shown, time } from "./parts.js";
import { need } from "./state.js";
import { capitalised, commonFolder, counted, folderOf } from "./words.js";

const REST_MS = 4000;
// The daemon lists as one edit what happened within this long.
const TOGETHER_MS = 2000;

export function editsCard(place, folder, limit) {
  const view = ({ edits }) => {
    const told = joined(edits.filter((one) => one.change !== "seen")).slice(0, limit);
    return told.length ? h("ol", { class: "rows" }, told.map((one) => row(place, folder, one))) : empty("There are no recent edits.");
  };
  return card("edits", "Recent edits", loaded(need(place, "/history", { path: folder, limit: 2 * limit }, REST_MS), view));
}

// The daemon leaves a few files that went together as an edit each.
function joined(edits) {
  const all = [];
  for (const edit of edits) {
    const last = all.at(-1);
    const isAlike = edit.change === "deleted" && last?.change === "deleted" && folderOf(edit.path) === folderOf(last.paths[0]);
    if (isAlike && new Date(last.time) - new Date(edit.time) < TOGETHER_MS) {
      const paths = [...last.paths, ...edit.paths];
      all[all.length - 1] = { ...edit, paths, path: commonFolder(paths), summary: `${counted(paths.length, "file")} deleted` };
    } else all.push(edit);
  }
  return all;
}

function row(place, folder, { time: when, path, paths, summary }) {
  const since = new Date(new Date(when) - (paths.length > 1 ? TOGETHER_MS : 1)).toISOString();
  const name = shown(path, place);
  const traits = { href: linkTo(place, { view: "changes", path: folder, since }), "aria-label": `Compare with before this edit of ${name}` };
  return h(
    "li",
    { "data-key": `${when} ${path}` },
    h("div", { class: "meta" }, time(when), h("div", { class: "buttons" }, h("a", traits, "Compare with before"))),
    h("p", { class: "lead" }, paths.length > 1 ? `${name}/` : fileLink(place, path)),
    paragraph(capitalised(summary), "muted"),
  );
}
