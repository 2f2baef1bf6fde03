// Written by `memloop init`. Delete this line to keep your own changes to this file.
//
// Passes OpenClaw's events to `memloop hook`. When memloop is missing, slow or broken, nothing happens.
import { execFile } from "node:child_process";
import { join } from "node:path";

const TIMEOUT_MS = 5000;
const STOPPABLE = ["exec", "edit", "write", "apply_patch"];
// By agent. Only a prompt tells the workspace, and OpenClaw registers a plugin several times.
const workspaces = new Map();

function runHook(name, payload) {
  return new Promise((resolve) => {
    const options = { timeout: TIMEOUT_MS, windowsHide: true };
    const hook = execFile(
      "memloop",
      ["hook", "openclaw", name],
      options,
      (_, reply) => resolve(reply),
    );
    hook.stdin.on("error", () => {});
    hook.stdin.end(JSON.stringify(payload));
  });
}

export default {
  id: "memloop",
  register(api) {
    // The folder that holds .openclaw/extensions/memloop.
    const project = api.rootDir && join(api.rootDir, "../../..");

    async function ask(name, event, ctx) {
      try {
        if (ctx.workspaceDir) workspaces.set(ctx.agentId, ctx.workspaceDir);
        const cwd = event.cwd ?? workspaces.get(ctx.agentId);
        const session = ctx.sessionId ?? ctx.sessionKey;
        return (
          JSON.parse(
            await runHook(name, {
              ...event,
              session_id: session,
              cwd,
              project,
            }),
          ) ?? {}
        );
      } catch {
        return {};
      }
    }

    api.on("before_prompt_build", async (event, ctx) => {
      const prompt = event.currentUserMessage ?? event.prompt;
      const { context } = await ask("before_prompt_build", { prompt }, ctx);
      if (context) return { prependContext: context };
    });

    api.on("before_tool_call", async (event, ctx) => {
      if (!STOPPABLE.includes(event.toolName)) return;
      const { deny } = await ask(
        "before_tool_call",
        { tool_name: event.toolName, tool_input: event.params },
        ctx,
      );
      if (deny) return { block: true, blockReason: deny };
    });

    api.registerAgentToolResultMiddleware(
      async ({ toolName, args, cwd, isError, result }, ctx) => {
        const parts = Array.isArray(result?.content) ? result.content : [];
        const output = parts.map((part) => part?.text ?? "").join("\n");
        const { status, exitCode } = result?.details ?? {};
        const response = { output, isError, status, exitCode };
        const event = {
          tool_name: toolName,
          tool_input: args,
          tool_response: response,
          cwd,
        };
        const { context } = await ask("tool_result", event, ctx);
        if (context)
          return {
            result: {
              ...result,
              content: [...parts, { type: "text", text: context }],
            },
          };
      },
      { runtimes: ["openclaw"] },
    );
  },
};
