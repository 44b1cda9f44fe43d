// Written by `thoughtgraph connect opencode`, and removed by `thoughtgraph disconnect opencode`.
// Tells thoughtgraph's hook of each prompt and tool call. It changes no call, and throws only to
// refuse one that `connect --enforce` forbids.
import { spawn } from "node:child_process"

const COMMAND = []
const ENFORCE = []

// Resolves to what the command printed.
const run = ([program, ...words], event) =>
  new Promise((resolve) => {
    let printed = ""
    const done = () => resolve(printed)
    const options = { stdio: ["pipe", "pipe", "ignore"], timeout: 5000 }
    const hook = spawn(program, words, options).on("error", done).on("close", done)
    hook.stdout.on("data", (chunk) => (printed += chunk))
    hook.stdin.on("error", done).end(JSON.stringify(event))
  })

export const Thoughtgraph = async ({ client, directory }) => {
  // A sub-agent is a session with a parent.
  const roots = new Map()
  const rootOf = async (id) => {
    if (!roots.has(id)) {
      const parent = (await client.session.get({ path: { id } })).data?.parentID
      roots.set(id, parent ? await rootOf(parent) : id)
    }
    return roots.get(id)
  }
  const send = async (name, id, fields, command = COMMAND) => {
    try {
      const root = await rootOf(id)
      if (root !== id && name === "UserPromptSubmit") return
      const agent = root === id ? undefined : id
      const event = { hook_event_name: name, session_id: root, agent_id: agent, cwd: directory, ...fields }
      return JSON.parse(await run(command, event)).refusal
    } catch {}
  }
  const call = ({ tool, callID }, input) => ({ tool_name: tool, tool_use_id: callID, tool_input: input })

  return {
    "chat.message": (input, { message, parts }) => {
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic)
      const prompt = typed.map((part) => part.text).join("\n")
      return send("UserPromptSubmit", input.sessionID, { prompt, prompt_id: message.id })
    },
    "tool.execute.before": async (input, output) => {
      const fields = call(input, output.args)
      await send("PreToolUse", input.sessionID, fields)
      const refusal = ENFORCE.length && (await send("PreToolUse", input.sessionID, fields, ENFORCE))
      if (refusal) throw new Error(refusal)
    },
    "tool.execute.after": (input, output) => {
      const response = { exit: output?.metadata?.exit, agentId: output?.metadata?.sessionId }
      return send("PostToolUse", input.sessionID, { ...call(input, input.args), tool_response: response })
    },
    event: async ({ event: { type, properties } }) => {
      const part = type === "message.part.updated" ? properties.part : undefined
      if (part?.state?.status === "error") await send("PostToolUseFailure", part.sessionID, call(part, part.state.input))
      if (type === "session.compacted") await send("PostCompact", properties.sessionID)
    },
  }
}
