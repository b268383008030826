// The st2 extension for pi and OMP. It reports the harness's events to the
// driver that launched it and hands over what the driver sends. Every decision
// is the driver's.
import { connect } from "node:net";
import { createInterface } from "node:readline";

const EVENTS = [
  "agent_start", "agent_end", "agent_settled", "message_end", "session_compact",
  "auto_retry_start", "auto_retry_end", "ui_prompt_start", "ui_prompt_end",
  "tool_approval_requested", "tool_approval_resolved",
];
const PATIENCE_MS = 20000;

export default function (pi) {
  const address = process.env.ST_DRIVER;
  if (!address) return;
  let socket, context, restored;

  const report = (fields) => socket?.write(JSON.stringify(fields) + "\n");

  function obey(order) {
    if (order.message) {
      // sendUserMessage would move the text into the person's draft on Esc.
      const options = context.isIdle() ? order.whenIdle : order.whenBusy;
      pi.sendMessage(order.message, options);
    }
    if (order.restored) restored?.();
  }

  function open() {
    const link = connect(address);
    const closed = () => {
      if (socket === link) socket = undefined;
      restored?.();
    };
    link.on("close", closed).unref();
    createInterface({ input: link }).on("error", closed).on("line", (line) => obey(JSON.parse(line)));
    link.write(JSON.stringify({ hook: "pi-channel", owner: process.pid }) + "\n");
    return link;
  }

  // The first prompt waits for this handler, so the saved context comes before it.
  function begin(_event, ctx) {
    if (!ctx.hasUI) return; // A subagent loads the extension again.
    context = ctx;
    socket ??= open();
    const held = ctx.sessionManager.getBranch().filter((entry) => entry.customType?.startsWith("st2-"));
    return new Promise((resolve) => {
      restored = resolve;
      setTimeout(resolve, PATIENCE_MS).unref();
      report({
        event: "session_start",
        session: ctx.sessionManager.getSessionId(),
        file: ctx.sessionManager.getSessionFile(),
        held: held.map((entry) => entry.details),
      });
    });
  }

  pi.on("session_start", begin);
  pi.on("session_switch", begin);
  pi.on("session_shutdown", () => {
    socket?.end();
    socket = undefined;
  });
  for (const name of EVENTS) {
    pi.on(name, (event, ctx) => {
      if (!ctx.hasUI) return;
      const message = event.message ?? {};
      report({
        event: name,
        role: message.role,
        details: message.customType?.startsWith("st2-") ? message.details : undefined,
        stopReason: message.stopReason,
        error: message.errorMessage ?? event.errorMessage,
        status: message.errorStatus,
        willContinue: event.willContinue,
      });
    });
  }
}
