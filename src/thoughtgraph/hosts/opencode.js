// Written by `thoughtgraph connect opencode`, and removed by `thoughtgraph disconnect opencode`.
// Tells thoughtgraph's hook of each prompt and tool call. It changes no call and never throws.
import { spawn } from "node:child_process"

const COMMAND = []

const run = (event) =>
  new Promise((done) => {
    const options = { stdio: ["pipe", "ignore", "ignore"], timeout: 5000 }
    const hook = spawn(COMMAND[0], COMMAND.slice(1), options).on("error", done).on("close", done)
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
  const send = async (name, id, fields) => {
    try {
      const root = await rootOf(id)
      if (root !== id && name === "UserPromptSubmit") return
      const agent = root === id ? undefined : id
      await run({ hook_event_name: name, session_id: root, agent_id: agent, cwd: directory, ...fields })
    } catch {}
  }
  const call = ({ tool, callID }, input) => ({ tool_name: tool, tool_use_id: callID, tool_input: input })

  return {
    "chat.message": (input, { message, parts }) => {
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic)
      const prompt = typed.map((part) => part.text).join("\n")
      return send("UserPromptSubmit", input.sessionID, { prompt, prompt_id: message.id })
    },
    "tool.execute.before": (input, output) => send("PreToolUse", input.sessionID, call(input, output.args)),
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
