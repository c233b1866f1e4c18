// What is on every screen: the list of places, the heading with its tabs, and the banner of an outage.

import { check, recover, switchSafeMode } from "./actions.js";
import { linkTo } from "./address.js";
import { h } from "./dom.js";
import { action, button, dot, icon, paragraph, pill, shown } from "./parts.js";
import { places, state } from "./state.js";
import { otherTheme, useTheme } from "./theme.js";
import { clock, counted } from "./words.js";

const TABS = [[undefined, "Overview"], ["files", "Files"], ["changes", "What changed"]];

// Without a daemon, nothing is known to be healthy.
export const statusOf = (place) => (state.outage ? "unknown" : (place.status ?? "not checked yet"));

export function side(chosen, view) {
  const row = (one) => {
    const place = one.path === chosen.path ? chosen : one;
    const remarks = [place.gone && "gone", place.mode === "safe" && "safe mode", place.paused_until && "paused"];
    const words = [statusOf(place), ...(state.outage ? [] : remarks)].filter(Boolean).join(", ");
    const traits = { href: linkTo(place, { view }), "aria-current": place === chosen ? "page" : null, title: shown(place.path) };
    return h("li", { "data-key": place.path }, h("a", traits, dot(statusOf(place)), h("span", null, place.name, " ", h("small", null, words))));
  };
  const { true: home = [], false: workspaces = [] } = Object.groupBy(places(), (one) => Boolean(one.isHome));
  const watching = state.status?.watching === "polling" ? "Polling for changes" : "Watching for changes";
  return [
    h("p", { class: "brand" }, icon(state.outage ? "flat" : "logo"), "healthd"),
    h(
      "nav",
      { "aria-label": "The home and the workspaces" },
      h("ul", { id: "home" }, home.map(row)),
      state.status && h("p", { class: "label" }, "Workspaces"),
      h("ul", { id: "workspaces" }, workspaces.map(row)),
      state.status && !workspaces.length && paragraph("None yet. `healthd setup` finds your projects.", "hint"),
    ),
    h(
      "div",
      { class: "side-foot" },
      h("span", { id: "daemon" }, state.outage ? "Not connected" : state.status && watching),
      button(`Use the ${otherTheme()} theme`, "quiet", () => (useTheme(otherTheme()), state.render()), { "data-key": "theme" }),
    ),
  ];
}

export function heading(place, view) {
  const facts = [
    place.isHome ? "Your agents' own settings, skills and memory" : h("code", null, shown(place.path)),
    place.last_check && `last checked ${clock(place.last_check)}`,
  ];
  const tab = ([name, label]) => h("a", { href: linkTo(place, { view: name }), "aria-current": name === view ? "page" : null }, label);
  const isSafe = place.mode === "safe";
  return [
    h(
      "div",
      { class: "head", "data-key": "head" },
      h(
        "div",
        { id: "heading" },
        h(
          "div",
          { class: "title" },
          h("h1", null, place.name),
          pill(statusOf(place)),
          isSafe && pill("safe mode", "warn"),
          place.paused_until && pill(`repairs paused until ${clock(place.paused_until, false)}`),
        ),
        h("p", { class: "muted" }, facts.filter(Boolean).map((fact, index) => [index > 0 && " · ", fact])),
      ),
      h(
        "div",
        { class: "buttons" },
        action("Check now", null, () => check(place)),
        action("Recover", null, () => recover(place), { title: "Apply the fixes that need no consent" }),
        action(`${isSafe ? "Leave" : "Enter"} safe mode`, null, () => switchSafeMode(place), {
          "data-key": "safe mode",
          title: isSafe ? "Put back what was set aside" : "Set aside whatever keeps an agent from starting",
        }),
      ),
    ),
    h("nav", { class: "tabs", "aria-label": `Views of ${place.name}` }, TABS.map(tab)),
  ];
}

export function banner() {
  const { outage, answeredAt, status } = state;
  const told = (title, ...lines) => h("div", { class: "banner" }, h("h2", null, title), lines.map((line) => paragraph(line)));
  const age = answeredAt && `What you see is from ${clock(answeredAt)}, and may be out of date.`;
  if (outage?.code === "unauthorized") return told("This page is not signed in.", "Run `healthd ui` for a new address.", age);
  if (outage?.code) return told("The daemon cannot say how things stand.", outage.message, age);
  if (outage) {
    const advice = "Start its service, or run `healthd run`. After a restart, `healthd ui` opens a new page.";
    return told("The daemon has stopped, or does not answer.", `Your files may be unguarded. ${age ?? ""}`, advice);
  }
  if (status && !places().length) return told("Nothing is under guard yet.", "Run `healthd setup` to find your agents and their projects.");
  return status?.settings_problems.length > 0 && told(`healthd's settings have ${counted(status.settings_problems.length, "problem")}.`, ...status.settings_problems);
}
