import { h, svg } from "./dom.js";
import { clock, span } from "./words.js";

const [WIDTH, HEIGHT, TOP, FOOT] = [302, 100, 18, 18];

// `samples` are [Unix time, value], oldest first. The axis starts at zero, so that noise does not look like a trend.
export function plot(samples, { show, steps = false }) {
  const [[from, first], [to, last]] = [samples[0], samples.at(-1)];
  const most = Math.max(1, ...samples.map(([, value]) => value));
  const floor = HEIGHT - FOOT;
  const x = (at) => (to > from ? ((at - from) / (to - from)) * WIDTH : WIDTH).toFixed(1);
  const y = (value) => (floor - (value / most) * (floor - TOP)).toFixed(1);
  const line = `M0,${y(first)}` + samples.map(([at, value]) => `${steps ? "H" : "L"}${x(at)}${steps ? "V" : ","}${y(value)}`).join("");
  const change = last === first ? "steady" : `${last > first ? "up" : "down"} ${show(Math.abs(last - first))}`;
  const trend = to > from ? `${change} over ${span(to - from)}` : "";
  const when = (at) => clock(at * 1000, false);
  return [
    h("p", { class: "figure" }, show(last), h("small", null, trend)),
    svg(
      "svg",
      { class: "plot", viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": `Now ${show(last)}. ${trend}` },
      svg("path", { class: "grid", d: `M0,${TOP}H${WIDTH}M0,${floor}H${WIDTH}` }),
      svg("path", { class: "area", d: `${line}V${floor}H0Z` }),
      svg("path", { class: "line", d: line }),
      svg("circle", { cx: WIDTH, cy: y(last), r: 3 }),
      svg("text", { x: 0, y: TOP - 6 }, show(most)),
      to > from && svg("text", { x: 0, y: HEIGHT - 2 }, when(from)),
      svg("text", { x: WIDTH, y: HEIGHT - 2, "text-anchor": "end" }, when(to)),
    ),
  ];
}
