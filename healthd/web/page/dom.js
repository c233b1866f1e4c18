// Users' text only ever becomes text nodes: no markup is built from a string.

const SVG = "http://www.w3.org/2000/svg";
const drawn = new Map();

export const byId = (id) => document.getElementById(id);
export const h = (tag, traits, ...children) => fill(document.createElement(tag), traits, children);
export const svg = (tag, traits, ...children) => fill(document.createElementNS(SVG, tag), traits, children);

function fill(element, traits, children) {
  for (const [name, value] of Object.entries(traits ?? {})) {
    if (name === "onclick") element.addEventListener("click", value);
    else if (value != null) element.setAttribute(name, value);
  }
  element.append(...children.flat(Infinity).filter(Boolean));
  return element;
}

// Redraws only when `facts` have changed, and keeps the keyboard's place.
export function draw(id, facts, view) {
  const text = JSON.stringify(facts);
  if (drawn.get(id) === text) return;
  drawn.set(id, text);
  const place = byId(id);
  const focused = place.contains(document.activeElement) ? document.activeElement : null;
  const keyed = () => [...place.querySelectorAll("[data-key]")];
  const scrolled = new Map(keyed().map((one) => [one.dataset.key, one.scrollTop]));
  place.replaceChildren(...[view()].flat(Infinity).filter(Boolean));
  for (const one of keyed()) if (scrolled.get(one.dataset.key)) one.scrollTop = scrolled.get(one.dataset.key);
  if (focused) {
    place.tabIndex = -1;
    (keyed().find((one) => one.dataset.key === focused.dataset.key) ?? place).focus({ preventScroll: true });
  }
}

// Resolves to whether the person agreed.
export function ask(title, body, yes) {
  const dialog = byId("question");
  byId("question-title").textContent = title;
  byId("question-body").replaceChildren(...body.flat().filter(Boolean));
  byId("question-yes").textContent = yes;
  byId("question-yes").onclick = () => dialog.close("yes");
  byId("question-no").onclick = () => dialog.close();
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "yes")));
}
