// The token is kept for this port alone, where every tab finds it. A cookie would go to every server on localhost.

import { address, asQuery } from "./address.js";

const STATUS_MS = 8000;
const WORK_MS = 600_000;
const RENEW_KEY_MS = 300_000;

// It is never stored or sent. healthd/web/tokens.py says why.
let key;
let keyAt = 0;

export class Refusal extends Error {
  constructor({ code, message }) {
    super(message);
    this.code = code;
  }
}

export async function call(method, route, given = {}, patience = WORK_MS) {
  const reply = await fetch(method === "GET" ? `${route}?${asQuery(given)}` : route, {
    method,
    headers: { Authorization: `Bearer ${localStorage.getItem("token")}`, "Content-Type": "application/json" },
    body: method === "GET" ? undefined : JSON.stringify(given),
    signal: AbortSignal.timeout(patience),
  });
  const answer = await reply.json();
  if (!reply.ok) throw new Refusal(answer.error);
  return answer;
}

// Takes the secret out of the address.
export async function signIn() {
  const { token, ticket, ...rest } = address();
  if (!token && !ticket) return;
  history.replaceState(null, "", `/#${asQuery(rest)}`);
  localStorage.setItem("token", token ?? (await call("POST", "/ui/token", { ticket })).token);
  keyAt = 0;
}

// The daemon's status. If it is a new daemon, this signs in to it first.
export async function readStatus() {
  const read = () => call("GET", "/status", {}, STATUS_MS);
  const status = await read().catch(async (error) => {
    if (error.code !== "unauthorized" || !key) throw error;
    localStorage.setItem("token", await tokenFor((await call("GET", "/ui/token", {}, STATUS_MS)).salt));
    keyAt = 0;
    return read();
  });
  if (Date.now() - keyAt > RENEW_KEY_MS) {
    keyAt = Date.now();
    key = await call("POST", "/ui/key", {}, STATUS_MS).then((answer) => answer.key, () => key);
  }
  return status;
}

async function tokenFor(salt) {
  const bytes = (text) => new TextEncoder().encode(text);
  const secret = await crypto.subtle.importKey("raw", bytes(key), { name: "HMAC", hash: "SHA-256" }, false, ["sign"]);
  const signed = new Uint8Array(await crypto.subtle.sign("HMAC", secret, bytes(salt)));
  return Array.from(signed, (byte) => byte.toString(16).padStart(2, "0")).join("");
}
