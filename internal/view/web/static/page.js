// Keeps a page that the server has rendered live, and submits its forms.
"use strict";

const root = document.documentElement;
const $ = (selector) => document.querySelector(selector);

// The server speaks at least every 20 seconds.
const SILENT_AFTER = 50_000;
const LATE_AFTER = 3_000;
const LONGEST_RETRY = 5_000;
// A button that has just moved under a finger was not meant.
const SETTLE_FOR = 700;

if (localStorage.theme) root.dataset.theme = localStorage.theme;

// Times and colours

function ago(time) {
  const minutes = Math.floor((Date.now() - time) / 60_000);
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${minutes}m ago`;
  return minutes < 48 * 60 ? `${Math.floor(minutes / 60)}h ago` : `${Math.floor(minutes / 1440)}d ago`;
}

const formats = {
  ago,
  clock: (time) => time.toLocaleTimeString([], { hour: "2-digit", minute: "2-digit", hourCycle: "h23" }),
  day: (time) => time.toLocaleDateString([], { weekday: "short" }),
};

function finish(tree) {
  for (const el of tree.querySelectorAll("[data-as][datetime]")) {
    const time = new Date(el.getAttribute("datetime"));
    el.textContent = formats[el.dataset.as](time);
    el.setAttribute("title", time.toLocaleString());
  }
  for (const el of tree.querySelectorAll("[data-fg]")) {
    el.style.color = el.dataset.fg;
    el.style.backgroundColor = el.dataset.bg;
  }
  for (const el of tree.querySelectorAll("[data-columns]")) el.style.setProperty("--columns", el.dataset.columns);
  const wanted = $("#filter")?.value.toLowerCase() ?? "";
  for (const row of tree.querySelectorAll(".row")) row.hidden = wanted !== "" && !row.textContent.toLowerCase().includes(wanted);
}

function restoreDrafts() {
  for (const box of document.querySelectorAll("textarea")) box.value ||= sessionStorage.getItem(box.id) ?? "";
}

// Updating in place, which keeps the focus, the scroll and what is half typed

function morph(have, want) {
  if (have.isEqualNode(want)) return;
  if (have.nodeType !== Node.ELEMENT_NODE) {
    have.nodeValue = want.nodeValue;
    return;
  }
  for (const name of have.getAttributeNames()) {
    if (!want.hasAttribute(name) && name !== "open") have.removeAttribute(name);
  }
  for (const { name, value } of want.attributes) {
    if (name === "style") have.style.cssText = want.style.cssText;
    else if (name !== "open" && have.getAttribute(name) !== value) have.setAttribute(name, value);
  }
  morphChildren(have, want);
}

function morphChildren(have, want) {
  const idOf = (node) => node.getAttribute?.("id");
  const wanted = new Set([...want.children].map(idOf));
  const kept = new Map();
  for (const child of [...have.children].filter(idOf)) {
    if (wanted.has(idOf(child))) kept.set(idOf(child), child);
    else child.remove();
  }
  let at = have.firstChild;
  const drop = () => {
    const next = at.nextSibling;
    at.remove();
    at = next;
  };
  for (const child of [...want.childNodes]) {
    const match = idOf(child) ? kept.get(idOf(child)) : at && !idOf(at) && at.nodeName === child.nodeName && at;
    if (!match) {
      have.insertBefore(child, at);
      continue;
    }
    // Moving an element would take the focus from it, so what stands before it goes instead.
    kept.delete(idOf(child));
    while (at && at !== match && !idOf(at)) drop();
    if (at === match) at = at.nextSibling;
    else have.insertBefore(match, at);
    morph(match, child);
  }
  while (at) drop();
}

const movedAt = new WeakMap();
const buttons = () => [...document.querySelectorAll("#inbox button, #controls button")];

// A page that has just loaded, or a dialog that has just closed, also puts buttons under a finger.
function uncovered() {
  for (const button of buttons()) movedAt.set(button, performance.now());
}

// placeOf tells where a button is, and what it would act on.
function placeOf(button) {
  const { left, top } = button.getBoundingClientRect();
  return [left, top, ...[...button.form.querySelectorAll("[type=hidden]")].map((input) => input.value)].join();
}

function show(html) {
  const next = document.createElement("template");
  next.innerHTML = html;
  finish(next.content);
  const places = new Map(buttons().map((button) => [button, placeOf(button)]));
  morphChildren($("#app"), next.content);
  restoreDrafts();
  for (const button of buttons()) {
    if (places.get(button) !== placeOf(button)) movedAt.set(button, performance.now());
  }
  document.title = $("#bar").dataset.title;
}

// The stream

let source, timer, retry = 0;

function disconnect() {
  source?.close();
  clearTimeout(timer);
}

function heard() {
  document.body.dataset.live = "live";
  $("#stale time").setAttribute("datetime", new Date().toISOString());
  retry = 0;
  clearTimeout(timer);
  timer = setTimeout(lost, SILENT_AFTER);
}

function stale() {
  document.body.dataset.live = "stale";
  finish(document);
}

function lost() {
  disconnect();
  stale();
  retry = Math.min(2 * retry + 250, LONGEST_RETRY);
  timer = setTimeout(connect, retry);
}

function connect() {
  disconnect();
  const address = "/live" + location.pathname + location.search;
  let lines = [];
  timer = setTimeout(() => {
    stale();
    timer = setTimeout(lost, SILENT_AFTER);
  }, LATE_AFTER);
  source = new EventSource(address);
  source.addEventListener("update", (event) => {
    const { version, pieces } = JSON.parse(event.data);
    if (version !== root.dataset.version) return location.reload();
    lines = pieces.flatMap(({ from = 0, count, line = "" }) => (count ? lines.slice(from, from + count) : line));
    show(lines.join("\n"));
    heard();
  });
  source.addEventListener("alive", () => {
    heard();
    finish(document);
  });
  source.addEventListener("logout", () => {
    disconnect();
    location.reload();
  });
  source.addEventListener("error", async () => {
    const refused = source.readyState === EventSource.CLOSED;
    lost();
    const answer = refused && (await fetch(address, { method: "HEAD" }).catch(() => null));
    if (answer?.status === 401) location.reload();
  });
}

// Actions

let toastTimer;

function toast(text, failed) {
  const el = $("#toast");
  el.textContent = text;
  el.className = failed ? "failed" : "done";
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (el.className = ""), failed ? 12_000 : 4_000);
}

function confirmed(button) {
  const dialog = $("#confirm");
  $("#question").textContent = button.dataset.ask;
  $("#confirm p").textContent = button.dataset.why;
  $("#confirm .danger").textContent = button.textContent;
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "yes")));
}

const busy = new WeakSet();

async function submit(form, button) {
  if (busy.has(form)) return;
  if (performance.now() - movedAt.get(button) < SETTLE_FOR) {
    return toast("The page has just changed. Look again, then press once more.", true);
  }
  // Both are read before the question, so that the answer is about what was shown.
  const address = button.formAction, body = new URLSearchParams(new FormData(form, button));
  busy.add(form);
  try {
    if (button.dataset.ask && !(await confirmed(button))) return;
    document.body.classList.add("acting");
    const answer = await fetch(address, { method: "POST", body, headers: { "X-St2-Token": localStorage.token ?? "" } });
    const box = form.querySelector("textarea");
    if (answer.ok && box?.value === body.get("text")) {
      box.value = "";
      sessionStorage.removeItem(box.id);
    }
    toast(await answer.text(), !answer.ok);
  } catch {
    toast("No answer came, so this may or may not have been done.", true);
  } finally {
    busy.delete(form);
    document.body.classList.remove("acting");
  }
}

// Start

function listen() {
  addEventListener("submit", (event) => {
    event.preventDefault();
    submit(event.target, event.submitter);
  });
  addEventListener("input", ({ target }) => {
    if (target.id === "filter") finish($("#app"));
    else sessionStorage.setItem(target.id, target.value);
  });
  addEventListener("click", ({ target }) => {
    if (target.matches("#confirm button")) {
      $("#confirm").close(target.value);
      uncovered();
    }
    if (target.closest("#theme")) {
      const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
      localStorage.theme = root.dataset.theme = dark ? "light" : "dark";
    }
  });
  addEventListener("keydown", (event) => {
    const typing = event.target.matches("input, textarea");
    if (typing && event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
      event.target.form?.querySelector("[data-sends]")?.click();
    } else if (!typing && event.key === "/" && $("#filter")) {
      event.preventDefault();
      $("#filter").focus();
    }
  });
  // A browser has six connections for a site, and a hidden page needs none.
  document.addEventListener("visibilitychange", () => {
    document.body.dataset.live = "connecting";
    if (document.hidden) disconnect();
    else connect();
  });
}

addEventListener("DOMContentLoaded", () => {
  const { token, live } = document.body.dataset;
  if (token !== undefined) {
    localStorage.token = token;
    location.replace("/");
  } else if (live) {
    $("#stale time").setAttribute("datetime", new Date().toISOString());
    finish(document);
    restoreDrafts();
    uncovered();
    listen();
    if (!document.hidden) connect();
  }
});
