// The token is kept for this port alone, where every tab finds it. A cookie would go to every server on localhost.

import { address, asQuery } from "./address.js";

const STATUS_MS = 8000;
const WORK_MS = 600_000;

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
}

export const readStatus = () => call("GET", "/status", {}, STATUS_MS);
