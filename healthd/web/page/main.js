import { address } from "./address.js";
import { readStatus, Refusal, signIn } from "./api.js";
import { changes } from "./changes.js";
import { byId, draw, h, keepFocus } from "./dom.js";
import { files } from "./files.js";
import { banner, heading, side, statusOf } from "./frame.js";
import { overview } from "./overview.js";
import { chosenPlace, countPoll, need, outdateAnswers, state } from "./state.js";
import { showTheme } from "./theme.js";
import { toast } from "./toasts.js";

const POLL_MS = 2000;
const POLL_WHILE_HIDDEN_MS = 30_000;
const VIEWS = new Map(Object.entries({ files, changes }));

let timer;
let latestPoll = 0;

async function poll() {
  const turn = ++latestPoll;
  clearTimeout(timer);
  const [status, error] = await readStatus().then((answer) => [answer], (failure) => [null, failure]);
  if (turn !== latestPoll) return;
  timer = setTimeout(poll, document.hidden ? POLL_WHILE_HIDDEN_MS : POLL_MS);
  if (status) {
    if (state.outage) outdateAnswers();
    Object.assign(state, { status, outage: null, answeredAt: new Date() });
    countPoll();
  } else {
    state.outage = error instanceof Refusal ? error : {};
    byId("question").close();
  }
  render();
}

function render() {
  const listed = chosenPlace();
  const report = listed && need(listed, "/report");
  // The report may be newer than the list, and the two must not disagree on screen.
  const place = listed && { ...listed, status: report.error ? null : (report.data?.status ?? listed.status) };
  const view = VIEWS.has(address().view) ? address().view : undefined;
  showTheme(render);
  document.documentElement.toggleAttribute("data-outage", Boolean(state.outage));
  document.title = state.outage ? "Not connected · healthd" : place ? `${place.name}: ${statusOf(place)} · healthd` : "healthd";
  byId("workspace").ariaBusy = state.isBusy;
  draw(byId("side"), side(place, view));
  draw(byId("problem"), banner());
  const body = place && h("div", { "data-key": `${view} ${place.path}` }, (VIEWS.get(view) ?? overview)(place));
  draw(byId("workspace"), place && [heading(place, view), body]);
  draw(byId("outcome"), place && toast(place));
  keepFocus();
}

async function start() {
  // A ticket that is refused leaves the page as it was. If that is signed out, the first poll says so.
  await signIn().catch(() => null);
  poll();
}

Object.assign(state, { render, poll });
byId("skip").onclick = (event) => (event.preventDefault(), byId("main").focus());
document.addEventListener("visibilitychange", () => document.hidden || poll());
// Another tab has signed in, or changed the theme.
addEventListener("storage", poll);
addEventListener("hashchange", () => {
  if (address().token || address().ticket) return start();
  byId("question").close();
  render();
  if (byId("workspace").getBoundingClientRect().top < 0 && !document.activeElement.matches("a, input, select")) scrollTo(0, 0);
});
showTheme(render);
start();
