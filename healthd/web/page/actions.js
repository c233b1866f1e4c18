// What the buttons do. Consent is for what a dialog showed: the daemon holds it against `seen`.

import { Refusal } from "./api.js";
import { ask, h } from "./dom.js";
import { button, diff, lost, paragraph, pill, prose, shown, toneOf } from "./parts.js";
import { holdReport, memoryOf, need, outdateAnswers, places, request, state } from "./state.js";
import { tell } from "./toasts.js";
import { atTime, counted, isWithin, nameOf, withToday } from "./words.js";

const CHANGED = "Something has changed since you were asked, so look again.";
const OUTCOMES = { applied: "Done", needs_consent: "Needs your consent", failed: "Failed" };
// A request may have 64 KiB.
const PATHS_AT_ONCE = 100;
// Each repair that is undone takes a check of its own.
const MOST_UNDONE_AT_ONCE = 10;
const MOST_TOLD = 3;
const MOST_OPEN = 3;
const MOST_LISTED = 200;
const CATCH_UP_MS = 500;

function oneAtATime(work) {
  return async (place, ...given) => {
    if (state.isBusy || state.outage) return;
    state.isBusy = true;
    memoryOf(place).toast = null;
    state.render();
    try {
      await work(place, ...given);
    } catch (error) {
      const unheard = "The daemon did not answer, so it is not known whether that was done.";
      tell(place, [error instanceof Refusal ? error.message : unheard], { tone: "bad" });
    }
    outdateAnswers();
    await state.poll();
    state.isBusy = false;
    state.render();
    setTimeout(state.poll, CATCH_UP_MS);
  };
}

const findingsOf = (place) => need(place, "/report").data?.findings;
const acceptedIn = (place) => need(place, "/accept").data?.accepted;
const fixesIn = (count) => (count === 1 ? "1 fix" : `${count.toLocaleString("en")} fixes`);
const distinct = (list) => [...new Set(list)];
const note = (text) => paragraph(text, "lost");

function inChunks(list) {
  return [...Map.groupBy(list, (_, index) => Math.floor(index / PATHS_AT_ONCE)).values()];
}

// The toast lasts while the changes stand, or if there were none, while the faults do.
function tellOf(place, actions, { lines, otherwise, canUndo = true } = {}) {
  const said = distinct(actions.map((one) => `${OUTCOMES[one.outcome]}: ${withToday(one.summary)} ${one.outcome === "failed" ? one.reason : ""}`));
  const made = actions.filter((one) => one.id).toSorted((one, other) => other.id - one.id);
  const left = actions.filter((one) => one.outcome !== "applied");
  const stands = () => need(place, "/history", { limit: 1, edits: false, path: made[0].path }).data?.repairs.some((one) => one.id === made[0].id && one.outcome === "applied");
  const isOpen = () => findingsOf(place)?.some((finding) => left.some((one) => one.code === finding.code));
  const more = said.length > MOST_TOLD && `And ${said.length - MOST_TOLD} more.`;
  tell(place, lines ?? (said.length ? [...said.slice(0, MOST_TOLD), more] : [otherwise]), {
    tone: left.some((one) => one.outcome === "failed") ? "bad" : left.length ? "warn" : made.length ? "good" : "plain",
    holds: left.length ? isOpen : made.length ? stands : undefined,
    undo: canUndo && made.length > 0 && distinct(made.map((one) => one.summary)).length <= MOST_UNDONE_AT_ONCE && (() => undo(place, made)),
  });
}

export const check = oneAtATime(async (place) => {
  const report = await request(place, "GET", "/diagnose");
  holdReport(place, report);
  const holds = () => need(place, "/report").data?.status === report.status;
  tell(place, [`Checked: ${place.name} is ${report.status}.`], { tone: toneOf(report.status), holds });
});

export const recover = oneAtATime(async (place) => {
  const report = await request(place, "POST", "/recover");
  holdReport(place, report);
  const actions = report.actions.toSorted((one, other) => (other.outcome !== "applied") - (one.outcome !== "applied"));
  tellOf(place, actions, { otherwise: "There is nothing that healthd can repair by itself." });
});

export const switchSafeMode = oneAtATime(async (place) => {
  const isEntering = place.mode !== "safe";
  const { actions } = await request(place, isEntering ? "POST" : "DELETE", "/fallback");
  const failed = actions.filter((one) => one.outcome !== "applied");
  const count = distinct(actions.filter((one) => one.id).map((one) => one.path)).length;
  const what = count ? `healthd ${isEntering ? "changed" : "put back"} ${counted(count, "file")}.` : "No file was changed.";
  const lines = [`Safe mode is ${isEntering ? "on" : "off"}. ${what}`];
  tell(place, [...lines, ...failed.slice(0, MOST_TOLD).map((one) => `Not done: ${one.summary} ${one.reason}`)], {
    tone: failed.length ? "bad" : "plain",
    holds: () => places().some((one) => one.path === place.path && (one.mode === "safe") === isEntering),
  });
});

// `changes` are newest first. Each takes the rest of its change set with it.
export const undo = oneAtATime(async (place, changes) => {
  const done = [];
  const waiting = Map.groupBy(changes, (one) => one.path);
  for (const change of changes) {
    if (!waiting.get(change.path).includes(change)) continue;
    const take = async (force) => {
      for (const one of (await request(place, "POST", "/undo", { id: Number(change.id), whole: true, force })).actions) {
        done.push(one);
        waiting.get(one.path)?.shift();
      }
    };
    try {
      await take(false);
    } catch (error) {
      if (error.code === "not_undoable" && done.length) continue;
      if (error.code !== "edited_since") throw error;
      const body = [`${error.message.split(", so it was left alone")[0]}.`, "What is there now would be backed up, and then replaced."];
      if (!(await ask("Undo it all the same?", body.map((line) => paragraph(line)), "Back up and undo"))) break;
      await take(true);
    }
  }
  const what = done.length === 1 ? `the change to ${shown(done[0].path, place)}` : counted(done.length, "change");
  if (done.length) tellOf(place, done, { lines: [`Took back ${what}.`], canUndo: false });
});

// A diff that is built only when it is opened, since a dialog may list hundreds.
function folded(label, text, isOpen) {
  const details = h("details", { open: isOpen ? "" : null }, h("summary", null, label), isOpen && diff(text));
  details.ontoggle = () => details.children.length > 1 || details.append(diff(text));
  return details;
}

// Thousands of rows are built only for a person who asks to read them.
function longList(items, row) {
  const list = h("ul", { class: "plan", tabindex: -1 }, items.slice(0, MOST_LISTED).map(row));
  const showAll = ({ target }) => {
    for (let index = MOST_LISTED; index < items.length; index++) list.append(row(items[index], index));
    list.focus({ preventScroll: true });
    target.remove();
  };
  return [list, items.length > MOST_LISTED && button(`Show the other ${(items.length - MOST_LISTED).toLocaleString("en")}`, "quiet", showAll)];
}

// One request for each remedy, since only its name gives the consent that some remedies need.
function wishesFor(fixes) {
  return [...Map.groupBy(fixes, (one) => one.offer.name)].flatMap(([remedy, alike]) =>
    inChunks(distinct(alike.map(({ finding }) => finding.path ?? finding.code))).map((only) => ({ remedy, only })),
  );
}

async function plan(place, fixes) {
  const steps = new Map();
  for (const wish of wishesFor(fixes)) {
    const { actions } = await request(place, "POST", "/recover", { ...wish, yes: true, dry_run: true });
    for (const action of actions) {
      const ofCode = fixes.filter(({ finding, offer }) => finding.code === action.code && offer.name === wish.remedy);
      const fix = ofCode.find(({ finding }) => finding.path === action.path) ?? ofCode.find(({ offer }) => offer.summary === action.summary);
      if (action.fingerprint && ofCode.length) steps.set(action.fingerprint, { ...(fix ?? ofCode[0]), action });
    }
  }
  return [...steps.values()];
}

// Resolves to the steps that the person agreed to.
async function askAbout(steps, remark) {
  const boxes = steps.map(() => h("input", { type: "checkbox", checked: "" }));
  const opened = steps.map(({ action }) => action).filter((one) => one.diff).slice(0, MOST_OPEN);
  const row = ({ action, offer }, index) =>
    h(
      "li",
      null,
      steps.length > 1 ? h("label", { class: "lead" }, boxes[index], h("span", null, prose(action.summary))) : paragraph(action.summary, "lead"),
      paragraph(`${offer.expected} ${offer.why_ask && `healthd asks because ${offer.why_ask}.`}`.trim(), "muted"),
      lost(action.lost),
      action.diff && folded("What would change", action.diff, opened.includes(action)),
    );
  const ticked = () => steps.filter((_, index) => boxes[index].checked);
  const yes = () => (steps.length === 1 ? "Apply" : ticked().length && `Apply ${fixesIn(ticked().length)}`);
  const title = steps.length === 1 ? "Apply this fix?" : `Apply these ${steps.length} fixes?`;
  return (await ask(title, [note(remark), h("ul", { class: "rows" }, steps.map(row))], yes)) ? ticked() : [];
}

// Each of `fixes` is a finding, and one of the remedies that it offers.
export const review = oneAtATime(async (place, fixes) => {
  const done = [];
  for (let remark = ""; fixes.length; remark = CHANGED) {
    const steps = await plan(place, fixes);
    if (!steps.length && !done.length) return tell(place, ["Things have changed, and that fix no longer applies."], { tone: "plain" });
    const agreed = steps.length ? await askAbout(steps, remark) : [];
    fixes = [];
    for (const wish of wishesFor(agreed)) {
      const own = agreed.filter(({ finding, offer }) => offer.name === wish.remedy && wish.only.includes(finding.path ?? finding.code));
      const report = await request(place, "POST", "/recover", { ...wish, yes: true, seen: own.map(({ action }) => action.fingerprint) });
      holdReport(place, report);
      done.push(...report.actions.filter((one) => one.outcome !== "needs_consent"));
      const unseen = report.actions.filter((one) => one.outcome === "needs_consent" && !steps.some(({ action }) => action.fingerprint === one.fingerprint));
      fixes.push(...own.filter(({ action }) => unseen.some((one) => one.path === action.path)));
      // What was shown as it is, and still waits, is held back by a rule that the dialog cannot waive.
      const held = report.actions.filter((one) => one.outcome === "needs_consent" && own.some(({ action }) => action.fingerprint === one.fingerprint));
      done.push(...held.map((one) => ({ ...one, outcome: "failed" })));
    }
  }
  if (!done.length) return;
  memoryOf(place).ticked.clear();
  tellOf(place, done);
});

// `wish` names a path, and a version or a time. With neither, and no `when`, it is what the path last held.
export const restore = oneAtATime(async (place, wish, when) => {
  const name = wish.path === place.path ? place.name : shown(wish.path, place);
  const then = when ? atTime(when) : "healthd's last copy";
  for (let remark = ""; ; remark = CHANGED) {
    const { actions, kept, lost: gone } = await request(place, "POST", "/restore", { ...wish, dry_run: true });
    const missed = distinct([...gone, ...actions.flatMap((one) => one.lost)]);
    if (!actions.length) return tell(place, [`There is nothing to restore in ${name}.`, ...missed.slice(0, MOST_TOLD)], { tone: "plain" });
    const row = (one, index) => {
      const label = [shown(one.path, place), " ", one.diff == null && pill("comes back", "good")];
      return h("li", null, one.diff == null ? label : folded(label, one.diff, index < MOST_OPEN));
    };
    const replacedFirst = actions.toSorted((one, other) => (one.diff == null) - (other.diff == null));
    const body = [
      note(remark),
      paragraph(`This takes ${counted(actions.length, "file")} back to ${then}. What is there now is backed up, so you can undo it.`),
      kept.length > 0 && paragraph(`${counted(kept.length, "file")} made since will stay.`, "muted"),
      lost(missed),
      longList(replacedFirst, row),
    ];
    if (!(await ask(`Restore ${name}?`, body, `Restore ${counted(actions.length, "file")}`))) return;
    try {
      const done = await request(place, "POST", "/restore", { ...wish, seen: [actions[0].fingerprint] });
      const what = done.actions.length === 1 ? shown(done.actions[0].path, place) : `${counted(done.actions.length, "file")} in ${name}`;
      // They are one change set.
      return tellOf(place, done.actions.slice(-1), { lines: [`Restored ${what} as of ${then}.`] });
    } catch (error) {
      if (error.code !== "changed") throw error;
    }
  }
});

// `findings` are of one kind, or all lie at or below `top`.
export const accept = oneAtATime(async (place, findings, top) => {
  const meaning = "healthd stops warning about it until it changes again. It stays listed under Accepted, where you can reopen it.";
  for (let remark = ""; findings.length; remark = CHANGED) {
    const paths = top ? [top] : distinct(findings.map((one) => one.path));
    const what = paths.length === 1 ? `${nameOf(paths[0])} as it is` : `${counted(paths.length, "path")} as they are`;
    const body = [note(remark), paragraph(meaning, "muted"), longList(findings, (one) => h("li", null, prose(one.message)))];
    if (!(await ask(`Accept ${what}?`, body, "Accept"))) return;
    const changed = [];
    for (const path of paths) {
      const seen = findings.filter((one) => isWithin(one.path, path)).map((one) => one.fingerprint);
      await request(place, "POST", "/accept", { path, seen }).catch((error) => (error.code === "changed" ? changed.push(path) : Promise.reject(error)));
    }
    if (!changed.length) return tell(place, [`Accepted ${what}.`], { holds: () => acceptedIn(place)?.some((one) => one.path === paths[0]) });
    findings = (await request(place, "GET", "/diagnose")).findings.filter((one) => one.path && changed.some((path) => isWithin(one.path, path)));
  }
  tell(place, ["That fault is gone, so there was nothing to accept."], { tone: "plain" });
});

export const reopen = oneAtATime(async (place, paths, what) => {
  for (const path of paths) await request(place, "DELETE", "/accept", { path });
  const holds = () => findingsOf(place)?.some((one) => one.path === paths[0]);
  tell(place, [`Reopened ${what}. healthd will warn again, and repair what it may.`], { tone: "plain", holds });
});
