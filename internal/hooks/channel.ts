// The st2 extension for pi and OMP. It reports the harness's events to the
// driver that launched it and hands over what the driver sends. Every decision
// is the driver's.
import { connect } from "node:net";
import { createInterface } from "node:readline";

const EVENTS = [
  "agent_start", "agent_end", "agent_settled", "message_end", "auto_retry_start",
  "ui_prompt_start", "ui_prompt_end", "tool_approval_requested", "tool_approval_resolved",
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
    link.on("close", closed).on("error", closed).unref();
    createInterface({ input: link }).on("error", closed).on("line", (line) => {
      try {
        if (socket === link) obey(JSON.parse(line));
      } catch {
        // A throw would end the harness. Without its receipt, a notice is sent again.
      }
    });
    link.write(JSON.stringify({ hook: "pi-channel", owner: process.pid }) + "\n");
    return link;
  }

  // The first prompt waits for this handler, so the saved context comes before it.
  function begin(_event, ctx) {
    if (!ctx.hasUI) return; // A subagent loads the extension again.
    context = ctx;
    socket ??= open();
    const notices = ctx.sessionManager.getEntries().filter((entry) => entry.customType === "st2-notice");
    return new Promise((resolve) => {
      restored = resolve;
      setTimeout(resolve, PATIENCE_MS).unref();
      report({
        event: "session_start",
        file: ctx.sessionManager.getSessionFile(),
        notices: notices.map((entry) => entry.details?.name),
      });
    });
  }

  pi.on("session_start", begin);
  pi.on("session_switch", begin);
  pi.on("session_shutdown", () => {
    socket?.end();
    socket = undefined;
  });
  // A resumed conversation holds the context of each earlier start too.
  pi.on("context", ({ messages }) => {
    const outdated = messages.filter((message) => message.customType === "st2-context").slice(0, -1);
    if (outdated.length) return { messages: messages.filter((message) => !outdated.includes(message)) };
  });
  for (const name of EVENTS) {
    pi.on(name, (event, ctx) => {
      if (!ctx.hasUI) return;
      const message = event.message ?? {};
      report({
        event: name,
        role: message.role,
        idle: ctx.isIdle(),
        file: ctx.sessionManager.getSessionFile(),
        notice: message.customType === "st2-notice" ? message.details?.name : undefined,
        phases: message.toolName === "todo" ? message.details?.phases : undefined,
        stopReason: message.stopReason,
        error: message.errorMessage ?? event.errorMessage,
        status: message.errorStatus,
        willContinue: event.willContinue,
        delayMs: event.delayMs,
      });
    });
  }
}
