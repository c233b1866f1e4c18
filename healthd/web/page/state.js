// What the page knows. A view says what it needs while it is drawn, and is drawn again when that has arrived.

import { address } from "./address.js";
import { call, Refusal } from "./api.js";
import { nameOf } from "./words.js";

// A slow answer is asked for seldom, so that an open page takes a small share of the daemon's time.
const REST_FOR_EACH_MS = 8;
const FORGOTTEN_AFTER_POLLS = 30;

export const state = { status: null, outage: null, answeredAt: null, isBusy: false, polls: 0, render() {}, poll() {} };
const answers = new Map();
const memories = new Map();
let actions = 0;

// The home and the workspaces. `only` are the arguments that hold a request to that one place.
export function places() {
  const { home, workspaces = [] } = state.status ?? {};
  const named = (one) => {
    const hasTwin = workspaces.some((other) => other !== one && nameOf(other.path) === nameOf(one.path));
    const name = hasTwin ? one.path.split("/").slice(-2).join("/") : nameOf(one.path);
    return { ...one, name, only: { workspace: one.path, scope: "workspace" } };
  };
  return [...(home ? [{ ...home, name: "Home", isHome: true, only: { scope: "home" } }] : []), ...workspaces.map(named)];
}

export function chosenPlace() {
  const [all, { workspace }] = [places(), address()];
  return all.find((one) => one.path === workspace) ?? all[0];
}

// What the person has opened, ticked and typed in a place.
export function memoryOf({ path }) {
  if (!memories.has(path)) memories.set(path, { open: new Set(), ticked: new Set(), shown: {}, search: "", toast: null });
  return memories.get(path);
}

export function toggle(set, key) {
  if (!set.delete(key)) set.add(key);
  state.render();
}

export const request = (place, method, route, given) => call(method, route, { ...place.only, ...given });

function answerFor(place, route, given) {
  const key = JSON.stringify([place.path, route, { ...given, limit: undefined }]);
  if (!answers.has(key)) answers.set(key, { restsUntil: 0 });
  return Object.assign(answers.get(key), { neededIn: state.polls });
}

// Gives { data, error } as last heard, and asks again if that is old. A longer list takes the place of a shorter one.
export function need(place, route, given = {}, restMs = 0) {
  const answer = answerFor(place, route, given);
  const isOld = answer.poll !== state.polls && Date.now() >= answer.restsUntil;
  if (state.outage || answer.isAsked || !(isOld || answer.actions !== actions || answer.limit !== given.limit)) return answer;
  const began = Date.now();
  Object.assign(answer, { isAsked: true, poll: state.polls, actions, limit: given.limit });
  const hear = (news) => {
    // What was asked before the last action is out of date.
    const isCurrent = answer.actions === actions;
    const text = JSON.stringify([news.data, news.error?.message]);
    const isNews = isCurrent && text !== answer.text && "data" in news && !(answer.heldUntil > Date.now());
    if (isNews) Object.assign(answer, news, { text });
    answer.isAsked = false;
    answer.restsUntil = Date.now() + Math.max(answer.error ? 0 : restMs, restMs && REST_FOR_EACH_MS * (Date.now() - began));
    if (isNews || !isCurrent) state.render();
  };
  request(place, "GET", route, given).then(
    (data) => hear({ data, error: null }),
    (error) => hear(error instanceof Refusal && error.code !== "unauthorized" ? { data: null, error } : {}),
  );
  return answer;
}

// A report that an action gave. The daemon's own follows a moment later.
export function holdReport(place, report) {
  Object.assign(answerFor(place, "/report", {}), { data: report, error: null, text: null, heldUntil: Date.now() + 1000 });
}

export function outdateAnswers() {
  actions += 1;
}

export function countPoll() {
  state.polls += 1;
  for (const [key, answer] of answers) if (state.polls - answer.neededIn > FORGOTTEN_AFTER_POLLS) answers.delete(key);
}
