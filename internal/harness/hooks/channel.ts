// The st2 extension for pi and OMP. It reports the harness's events to the
// driver that launched it and hands over what the driver sends. Every decision
// is the driver's.
import { connect } from "node:net";
import { createInterface } from "node:readline";

const EVENTS = [
  "agent_start", "agent_end", "agent_settled", "message_end", "auto_retry_start", "session_compact",
  "ui_prompt_start", "ui_prompt_end", "tool_approval_requested", "tool_approval_resolved",
  "plan_review_requested", "plan_review_resolved", "tool_execution_start", "tool_execution_end",
];
const PATIENCE_MS = 20000;
// A subagent has a copy of this extension, with no link of its own.
const REPORT = Symbol.for("st2.report");

export default function (pi) {
  const address = process.env.ST_DRIVER;
  if (!address) return;
  let socket, context, restored;
  // switching is set while the conversation is being changed, and waiting is the order held back meanwhile.
  let switching, waiting;
  // opening is what a cleared conversation lacks, and openingOf tells that conversation from the next.
  let opening = [], openingOf;
  // inputs holds the arguments of each running tool. An older OMP leaves them out of an approval.
  const inputs = new Map();
  // counted holds the requests outside a turn that are reported, or are an earlier start's.
  let counted;

  const report = (fields) => socket?.write(JSON.stringify(fields) + "\n");

  // OMP raises no event for such a request, as for its guess at the next prompt, but records it.
  const asides = (ctx) => ctx.sessionManager.getEntries().filter((entry) => entry.type === "model_usage");

  function countAsides(_event, ctx) {
    if (!ctx.hasUI || !socket) return;
    for (const { id, usage, model } of asides(ctx)) {
      if (!counted.has(id)) report({ event: "usage", usage, model });
      counted.add(id);
    }
  }

  // ask resolves once the driver has restored the context, or cannot.
  const ask = (fields) => new Promise((resolve) => {
    restored = resolve;
    setTimeout(resolve, PATIENCE_MS).unref();
    report(fields);
  });

  function call({ serial, method, args }) {
    try {
      report({ event: "called", outcome: { serial, refused: context[method](...args) === false } });
    } catch (error) {
      report({ event: "called", outcome: { serial, thrown: String(error) } });
    }
  }

  const dialogOf = (name, event, ctx) => ({
    id: event.approvalId ?? event.reviewId ?? event.toolCallId,
    tool: event.toolName,
    input: event.input ?? inputs.get(event.toolCallId),
    plan: event.planContent,
    answerable: name === "plan_review_requested" ? !!ctx.resolvePlanReview : !!ctx.resolveToolApproval && event.answerable,
  });

  function obey(order) {
    if (order.call) call(order.call);
    if (order.opening) opening = order.opening;
    if (switching && order.whenIdle.triggerTurn) {
      waiting = order;
    } else if (order.message) {
      try {
        // sendUserMessage would move the text into the person's draft on Esc.
        pi.sendMessage(order.message, context.isIdle() ? order.whenIdle : order.whenBusy);
      } catch {
        // A throw would end the harness. Without its receipt, a notice is sent again.
      }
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
        // The driver died in the middle of a line.
      }
    });
    link.write(JSON.stringify({ hook: "pi-channel", owner: process.pid }) + "\n");
    return link;
  }

  // The first prompt waits for this handler, so the saved context comes before it.
  async function begin(_event, ctx) {
    if (!ctx.hasUI) return; // A subagent loads the extension again.
    context = ctx;
    counted = new Set(asides(ctx).map((entry) => entry.id));
    socket ??= open();
    globalThis[REPORT] = report;
    const notices = ctx.sessionManager.getEntries().filter((entry) => entry.customType === "st2-notice");
    await ask({
      event: "session_start",
      file: ctx.sessionManager.getSessionFile(),
      notices: notices.map((entry) => entry.details?.name),
    });
    endSwitch();
  }

  function endSwitch() {
    const order = waiting;
    clearTimeout(switching);
    switching = waiting = undefined;
    if (order) obey(order);
  }

  // OMP's /clear raises no event: it shows only in what the model is about to be sent.
  async function openingFor(messages) {
    if (!socket || messages.some((m) => m.customType === "st2-ritual" || m.role === "compactionSummary")) return [];
    const timestamp = messages[0]?.timestamp;
    if (openingOf !== timestamp) {
      [opening, openingOf] = [[], timestamp];
      await ask({ event: "session_cleared" });
    }
    return opening.map((message) => ({ ...message, role: "custom", timestamp }));
  }

  for (const name of ["agent_start", "agent_end", "session_before_switch", "session_shutdown"]) pi.on(name, countAsides);
  pi.on("session_start", begin);
  pi.on("session_switch", begin);
  // A turn that began now would run without the saved context. A cancelled switch raises no event.
  pi.on("session_before_switch", (_event, ctx) => {
    if (ctx.hasUI) switching ??= setTimeout(endSwitch, PATIENCE_MS).unref();
  });
  pi.on("session_shutdown", () => {
    waiting = undefined; // The driver sends it again.
    socket?.end();
    socket = undefined;
  });
  // A resumed conversation holds the context of each earlier start too.
  pi.on("context", async ({ messages }, ctx) => {
    const missing = ctx.hasUI ? await openingFor(messages) : [];
    const outdated = messages.filter((message) => message.customType === "st2-context").slice(0, -1);
    if (missing.length || outdated.length) {
      return { messages: [...missing, ...messages.filter((message) => !outdated.includes(message))] };
    }
  });
  for (const name of EVENTS) {
    pi.on(name, (event, ctx) => {
      if (name === "tool_execution_start") inputs.set(event.toolCallId, event.args);
      if (name === "tool_execution_end") inputs.delete(event.toolCallId);
      const usage = name === "message_end" && event.message?.role === "assistant" ? event.message.usage : event.compactionEntry?.usage;
      if (usage) globalThis[REPORT]?.({ event: "usage", usage, model: event.message?.model ?? ctx.model?.id });
      if (!ctx.hasUI || (name.startsWith("tool_execution") && event.toolName !== "ask")) return;
      const message = event.message ?? {};
      report({
        event: name,
        role: message.role,
        idle: ctx.isIdle(),
        file: ctx.sessionManager.getSessionFile(),
        notice: message.customType === "st2-notice" ? message.details?.name : undefined,
        phases: message.toolName === "todo" ? message.details?.phases : undefined,
        dialog: dialogOf(name, event, ctx),
        stopReason: message.stopReason,
        error: message.errorMessage ?? event.errorMessage,
        status: message.errorStatus,
        willContinue: event.willContinue,
        delayMs: event.delayMs,
        tokens: message.usage?.totalTokens,
        window: ctx.model?.contextWindow,
      });
    });
  }
}
