import { call, Refusal, signIn } from "./api.js";
import { ask, byId, draw, h } from "./dom.js";
import { plot } from "./plot.js";
import * as view from "./views.js";
import { counted, inBytes, nameOf } from "./words.js";

const POLL_MS = 2000;
const POLL_WHILE_HIDDEN_MS = 60_000;
const TRENDS_MS = 10_000;
const OUTCOME_MS = 10_000;
const PAGE = 25;
const OUTCOMES = { applied: "Done", needs_consent: "Needs your consent", failed: "Failed", planned: "Would do" };

let list = [];
let here = opened(sessionStorage.getItem("workspace"));
let timer, outcomeTimer;
let latestRefresh = 0;
let isBusy = false;

// All that the page knows of the chosen workspace. A late answer for another one lands in an object that is not shown.
function opened(workspace) {
  return { workspace, diffs: {}, repairs: [], changesShown: PAGE, findingsShown: PAGE, trendsAt: 0, heldUntil: 0 };
}

const request = (method, route, given) => call(method, route, { workspace: here.workspace, ...given });

async function refresh() {
  const turn = ++latestRefresh;
  let problem = "";
  clearTimeout(timer);
  try {
    await load();
  } catch (error) {
    problem = explain(error);
  }
  if (turn !== latestRefresh) return;
  byId("problem").hidden = !problem;
  draw("problem", problem, () => view.prose(problem));
  render();
  timer = setTimeout(refresh, document.hidden ? POLL_WHILE_HIDDEN_MS : POLL_MS);
}

async function load() {
  byId("daemon").textContent = await call("GET", "/status").then(
    (status) => ((list = status.workspaces), status.watching === "polling" ? "Polling for changes" : "Watching for changes"),
    (error) => ((byId("daemon").textContent = "Not connected"), Promise.reject(error)),
  );
  if (!list.some((one) => one.path === here.workspace)) here = opened(list[0]?.path);
  if (!list.length) throw new Refusal({ message: "No workspace is under guard. Run `healthd init` in one." });
  const mine = here;
  if (Date.now() - mine.trendsAt > TRENDS_MS) {
    mine.trendsAt = Date.now();
    for (const name of ["series", "insights"]) {
      // These may be slow, and the rest does not wait for them.
      request("GET", `/${name}`).then((answer) => ((mine[name] = answer), render()), () => (mine.trendsAt = 0));
    }
  }
  const [report, history] = await Promise.all([request("GET", "/report"), request("GET", "/history", { limit: mine.changesShown + 1, edits: false })]);
  if (Date.now() > mine.heldUntil) mine.report = report;
  mine.repairs = history.repairs;
}

function explain(error) {
  if (error.code === "unauthorized") return "This page is not signed in. Run `healthd ui` for a new address.";
  if (error instanceof Refusal) return error.message;
  return "The daemon does not answer, so this may be out of date. Once it runs again, `healthd ui` gives a new address.";
}

function render() {
  const { report, repairs, diffs, series, insights, changesShown, findingsShown } = here;
  // The chosen workspace's report covers the home too, and may be newer than the list.
  const shown = list.map(({ path, status, mode }) =>
    path === report?.workspace ? { path, status: report.status, mode: report.mode } : { path, status, mode },
  );
  draw("workspaces", [shown, here.workspace], () => view.workspaces(shown, here.workspace, act));
  byId("workspace").hidden = !report;
  if (!report) return;
  const own = list.find((one) => one.path === here.workspace) ?? {};
  document.title = `${nameOf(report.workspace)} is ${report.status} · healthd`;
  byId("safe-mode").textContent = report.mode === "safe" ? "Leave safe mode" : "Enter safe mode";
  draw("heading", [report, own], () => view.heading(report, own));
  draw("capabilities", report.capabilities, () => view.capabilities(report.capabilities));
  draw("findings", [report.findings, findingsShown], () => view.findings(report.findings, findingsShown, act));
  draw("timeline", [repairs, diffs, changesShown], () => view.timeline(repairs.slice(0, changesShown), diffs, repairs.length > changesShown, act));
  draw("disk", [series?.disk_free], () => series && plot(series.disk_free, { show: inBytes, none: "Not measured yet." }));
  const writes = { show: (number) => counted(number, "write"), none: "Nothing has had to wait.", steps: true };
  draw("queue", [series?.queued], () => series && plot(series.queued, writes));
  draw("predictions", [insights?.predictions], () => insights && view.predictions(insights.predictions));
  draw("insights", [insights?.remedies], () => insights && view.insights(insights.remedies));
}

function tell(lines, tone) {
  const dismiss = () => byId("outcome").replaceChildren();
  const text = h("div", null, lines.map((line) => h("p", null, view.prose(line))));
  const close = h("button", { type: "button", class: "quiet", onclick: dismiss }, "Dismiss");
  byId("outcome").replaceChildren(h("div", { "data-tone": tone }, text, close));
  clearTimeout(outcomeTimer);
  if (tone !== "bad") outcomeTimer = setTimeout(dismiss, OUTCOME_MS);
}

// Makes a request that answers with a report or with actions, and tells what came of it.
async function run(method, route, given, otherwise = "") {
  const mine = here;
  const answer = await request(method, route, given);
  const { actions, status } = answer;
  // The daemon's own report follows a moment later.
  if (status) Object.assign(mine, { report: answer, heldUntil: Date.now() + POLL_MS / 2 });
  const lines = actions.slice(0, 4).map((one) => `${OUTCOMES[one.outcome]}: ${one.summary} ${one.outcome === "failed" ? one.reason : ""}`);
  if (actions.length > 4) lines.push(`And ${actions.length - 4} more.`);
  if (status) lines.push(`${actions.length ? "" : otherwise} The workspace is ${status}${answer.mode === "safe" ? ", in safe mode" : ""}.`);
  tell(lines, actions.some((one) => one.outcome === "failed") ? "bad" : view.toneOf(status ?? "applied"));
  return actions;
}

// Buttons are not disabled meanwhile, since a disabled button loses the keyboard's place.
function oneAtATime(work) {
  return async (...given) => {
    if (isBusy) return;
    byId("workspace").ariaBusy = isBusy = true;
    try {
      await work(...given);
    } catch (error) {
      tell([explain(error)], "bad");
    }
    byId("workspace").ariaBusy = isBusy = false;
    here.trendsAt = 0;
    refresh();
  };
}

const paragraph = (text) => text && h("p", null, view.prose(text));

const CHANGED = "The file has changed since you were asked, so look again.";

// Consent is for what the dialog showed: the daemon holds it against `seen`.
async function review(finding, offer, note = "") {
  const wish = { only: [finding.path ?? finding.code], remedy: offer.name };
  const { actions } = await request("POST", "/recover", { ...wish, dry_run: true });
  const seen = actions.map((one) => one.fingerprint).filter(Boolean);
  if (!seen.length) return tell([`${note && "The file has changed. "}That remedy no longer applies.`], "plain");
  const preview = actions.flatMap((one, index) => [
    paragraph(one.summary),
    one.lost.length > 0 && h("p", { class: "lost" }, `Lost: ${one.lost.join("; ")}`),
    one.diff && view.diff(one.diff, `preview ${index}`),
  ]);
  const why = offer.why_ask && `healthd asks because ${offer.why_ask}.`;
  if (!(await ask("Apply this remedy?", [paragraph(note), preview, paragraph(`${offer.expected} ${why}`)], "Apply"))) return;
  const done = await run("POST", "/recover", { ...wish, yes: true, seen }, "Nothing was left to do.");
  if (done.some((one) => one.outcome === "needs_consent")) await review(finding, offer, CHANGED);
}

async function accept({ path, message, fingerprint }, note = "") {
  const meaning = "healthd stops warning about it, and leaves it alone until it changes again.";
  if (!(await ask(`Accept ${nameOf(path)} as it is?`, [note, message, meaning].map(paragraph), "Accept"))) return;
  try {
    const { accepted } = await request("POST", "/accept", { path, seen: [fingerprint] });
    tell([accepted.length ? `Accepted ${nameOf(path)} as it is.` : `${nameOf(path)} has nothing to accept.`], "good");
  } catch (error) {
    if (error.code !== "changed") throw error;
    const { findings } = await request("GET", "/diagnose");
    const present = findings.find((one) => one.path === path && view.isAcceptable(one));
    if (!present) throw error;
    await accept(present, CHANGED);
  }
}

const act = {
  choose(path) {
    if (path === here.workspace) return;
    here = opened(path);
    sessionStorage.setItem("workspace", path);
    render();
    refresh();
  },
  moreFindings() {
    here.findingsShown += 4 * PAGE;
    render();
  },
  moreChanges() {
    here.changesShown += 4 * PAGE;
    refresh();
  },
  async toggleDiff(id) {
    const { diffs } = here;
    if (id in diffs) delete diffs[id];
    else diffs[id] = await request("GET", "/diff", { id }).then((answer) => answer.diff, explain);
    render();
  },
  review: oneAtATime(review),
  accept: oneAtATime(accept),
  undo: oneAtATime(async ({ id, path }) => {
    try {
      await run("POST", "/undo", { id: Number(id) });
    } catch (error) {
      if (error.code !== "edited_since") throw error;
      const body = [paragraph(`${nameOf(path)} has been edited since this change. Its present content would be backed up, then replaced.`)];
      if (await ask("Undo it all the same?", body, "Back up and undo")) await run("POST", "/undo", { id: Number(id), force: true });
    }
  }),
};

function showTheme(chosen) {
  if (chosen) document.documentElement.dataset.theme = chosen;
  const isDark = chosen ? chosen === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  const other = isDark ? "light" : "dark";
  byId("theme").textContent = `Use the ${other} theme`;
  byId("theme").onclick = () => (localStorage.setItem("theme", other), showTheme(other));
}

async function start() {
  // A ticket that is refused leaves the page signed out, which the first refresh says.
  const named = await signIn().catch(() => null);
  if (named) sessionStorage.setItem("workspace", (here = opened(named)).workspace);
  refresh();
}

byId("check").onclick = oneAtATime(() => run("GET", "/diagnose", {}, "Checked."));
byId("recover").onclick = oneAtATime(() => run("POST", "/recover", {}, "There is nothing that healthd can repair by itself."));
byId("safe-mode").onclick = oneAtATime(() => run(here.report.mode === "safe" ? "DELETE" : "POST", "/fallback"));
document.addEventListener("visibilitychange", () => document.hidden || refresh());
addEventListener("hashchange", start);
matchMedia("(prefers-color-scheme: dark)").onchange = () => showTheme(localStorage.getItem("theme"));
showTheme(localStorage.getItem("theme"));
start();
