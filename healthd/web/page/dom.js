// Users' text only ever becomes text nodes: no markup is built from a string.

const SVG = "http://www.w3.org/2000/svg";
const HANDLERS = ["onclick", "oninput", "onchange", "onkeydown"];

// The element that last had the focus, and then where the focus goes if that is gone.
let refuges = [];

export const byId = (id) => document.getElementById(id);
export const h = (tag, traits, ...children) => fill(document.createElement(tag), traits, children);
export const svg = (tag, traits, ...children) => fill(document.createElementNS(SVG, tag), traits, children);

// These reorder the text around them, so that a name or a diff would read as something that it is not.
const asText = (value) => new Text(String(value).replace(/[\u202a-\u202e\u2066-\u2069]/g, (one) => `\\u${one.charCodeAt(0).toString(16)}`));
const nodesOf = (children) =>
  [children].flat(Infinity).filter(Boolean).map((child) => (child instanceof Node ? child : asText(child)));
const keyOf = (node) => `${node.nodeName} ${node.dataset?.key ?? node.id ?? ""}`;

function fill(element, traits, children) {
  for (const [name, value] of Object.entries(traits ?? {})) {
    if (HANDLERS.includes(name)) element[name] = value;
    else if (value != null) element.setAttribute(name, value);
  }
  for (const child of nodesOf(children)) element.append(child);
  return element;
}

// Changes only what differs, so that focus, selection, scrolling and typing are left as they are.
// Among its siblings, an element is known by its `data-key` or `id`, and else by its turn.
export function draw(parent, children) {
  const old = Map.groupBy(parent.childNodes, keyOf);
  const nodes = nodesOf(children).map((node) => update(old.get(keyOf(node))?.shift(), node));
  for (const left of [...old.values()].flat()) left.remove();
  let next = parent.firstChild;
  for (const node of nodes) {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
}

function update(node, model) {
  if (!node) return model;
  if (node instanceof Text) {
    if (node.data !== model.data) node.data = model.data;
    return node;
  }
  for (const name of node.getAttributeNames()) if (!model.hasAttribute(name) && name !== "tabindex") node.removeAttribute(name);
  for (const { name, value } of model.attributes) if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  for (const name of HANDLERS) node[name] = model[name];
  const { value, checked } = model;
  draw(node, [...model.childNodes]);
  if (node.type === "checkbox") node.checked = checked;
  else if (node.matches("input, select") && node !== document.activeElement) node.value = value;
  return node;
}

// Never to another button, which the next key would press.
export function keepFocus() {
  const isThere = (element) => element.checkVisibility();
  const active = document.activeElement;
  if (byId("question").open || (active !== document.body && isThere(active))) return;
  const refuge = refuges.find(isThere);
  if (!refuge) return;
  if (refuge.tabIndex < 0) refuge.tabIndex = -1;
  refuge.focus({ preventScroll: true });
}

document.addEventListener("focusin", ({ target }) => {
  if (target.closest("dialog")) return;
  refuges = [];
  for (let one = target; one && one !== document.body; one = one.parentElement) {
    refuges.push(one, ...(one.matches("li") ? [one.nextElementSibling, one.previousElementSibling].filter(Boolean) : []));
  }
});
// A click on plain text gives the focus up on purpose.
document.addEventListener("pointerdown", ({ target }) => target.closest("dialog") || (refuges = []));

// Resolves to whether the person agreed. `yes` may be a function of the dialog's checkboxes, and "" where none is ticked.
export function ask(title, body, yes) {
  const [dialog, agree] = [byId("question"), byId("question-yes")];
  byId("question-title").replaceChildren(asText(title));
  byId("question-body").replaceChildren(h("div", null, body));
  dialog.onchange = () => {
    const label = yes instanceof Function ? yes() : yes;
    agree.disabled = !label;
    agree.textContent = label || "Nothing is selected";
  };
  dialog.onchange();
  agree.onclick = () => dialog.close("yes");
  byId("question-no").onclick = () => dialog.close();
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "yes")));
}
