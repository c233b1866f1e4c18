// The token is kept for this tab and this port alone. A cookie would go to every server on localhost.

export class Refusal extends Error {
  constructor({ code, message }) {
    super(message);
    this.code = code;
  }
}

// Takes the secret out of the address, and returns the workspace that the address names.
export async function signIn() {
  const given = new URLSearchParams(location.hash.slice(1));
  if (!given.has("token") && !given.has("ticket")) return null;
  history.replaceState(null, "", "/");
  const token = given.get("token") ?? (await call("POST", "/ui/token", { ticket: given.get("ticket") })).token;
  sessionStorage.setItem("token", token);
  return given.get("workspace");
}

export async function call(method, route, given = {}) {
  const query = Object.entries(given).map(([name, value]) => `${name}=${encode(String(value))}`);
  const reply = await fetch(method === "GET" ? `${route}?${query.join("&")}` : route, {
    method,
    headers: { Authorization: `Bearer ${sessionStorage.getItem("token")}`, "Content-Type": "application/json" },
    body: method === "GET" ? undefined : JSON.stringify(given),
    signal: AbortSignal.timeout(method === "GET" && route !== "/diagnose" ? 20_000 : 600_000),
  });
  const answer = await reply.json();
  if (!reply.ok) throw new Refusal(answer.error);
  return answer;
}

// A byte of a path that is not UTF-8 arrives as a lone surrogate, and goes back as that byte.
function encode(text) {
  const one = (letter) =>
    /^[\udc80-\udcff]$/.test(letter) ? `%${(letter.charCodeAt(0) - 0xdc00).toString(16)}` : encodeURIComponent(letter);
  return [...text].map(one).join("");
}
