// Passes OpenCode's events to `healthd hook`, and its answers to the model. No failure here reaches OpenCode.
import { execFile } from "node:child_process"

const HOOK = "$hook"
const CONSENT = ["*--yes*", "* -y*", "*trust*", "*accept*", "*restore *", "*end-orphans*", "*keep-sessions*"]
const STOPPED_BY_THE_USER = /rejected permission|dismissed|aborted/i

const failingOpen = (work) => async (...given) => {
  try {
    await work(...given)
  } catch {}
}

function askBeforeConsent(config) {
  const table = (rules) => (typeof rules === "string" ? { "*": rules } : { ...rules })
  const permission = table(config.permission)
  const bash = table(permission.bash)
  // The last rule that matches wins, so these would turn a denial into a question.
  const rules = [...Object.entries(table(permission["*"])), ...Object.entries(bash)]
  if (rules.some(([pattern, action]) => action === "deny" && /^\*$|healthd/.test(pattern))) return
  for (const words of CONSENT) bash[`*healthd ${words}`] = "ask"
  config.permission = { ...permission, bash }
}

export const Healthd = async ({ directory }) => {
  const briefings = new Map()
  const untold = new Map()

  const ask = (name, session, fields) =>
    new Promise((resolve) => {
      const child = execFile("/bin/sh", ["-c", HOOK], { timeout: 10_000 }, (_, reply) => {
        try {
          resolve(JSON.parse(reply).hookSpecificOutput.additionalContext)
        } catch {
          resolve("")
        }
      })
      child.stdin.on("error", () => {})
      child.stdin.end(JSON.stringify({ hook_event_name: name, session_id: session, cwd: directory, ...fields }))
    }).catch(() => "")
  const call = (tool, given) => ({ tool_name: tool, tool_input: { ...given, ...(given?.filePath && { path: given.filePath }) } })
  const tellLater = (session, text) => untold.set(session, [...(untold.get(session) ?? []), text])

  return {
    config: failingOpen(askBeforeConsent),

    "experimental.chat.system.transform": failingOpen(async ({ sessionID }, { system }) => {
      if (!sessionID) return
      if (!briefings.has(sessionID)) briefings.set(sessionID, ask("SessionStart", sessionID))
      const texts = [briefings.get(sessionID), ...(untold.get(sessionID) ?? [])]
      untold.delete(sessionID)
      // Some models take only one system message.
      for (const text of await Promise.all(texts)) if (text) system.push([system.pop() ?? "", text].join("\n\n"))
    }),

    "tool.execute.after": failingOpen(async ({ tool, sessionID, args }, result) => {
      const response = { output: result.output ?? result.content, exit_code: result.metadata?.exit }
      const text = await ask("PostToolUse", sessionID, { ...call(tool, args), tool_response: response })
      if (typeof result.output !== "string") tellLater(sessionID, text)
      else if (text) result.output += `\n\n${text}`
    }),

    // A tool that fails calls no hook.
    event: failingOpen(async ({ event }) => {
      const { type, tool, state, sessionID } = event.properties?.part ?? {}
      if (type !== "tool" || state.status !== "error" || STOPPED_BY_THE_USER.test(state.error)) return
      tellLater(sessionID, ask("PostToolUseFailure", sessionID, { ...call(tool, state.input), error: state.error }))
    }),
  }
}
