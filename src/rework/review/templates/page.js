// Shows the HTML that the server sends, and sends back clicks and keys. It decides nothing.

const byId = (id) => document.getElementById(id);
const serials = {}; // Of each part, since a reply and an update can overtake each other.
const undos = [];
let reading = Number(document.body.dataset.reading);
let settledAt = 0;
let isBusy = false;
let hasAnswered = false;
let isPointing = false;

async function send(kind, request) {
  try {
    const body = JSON.stringify({ reading, ...request });
    const response = await fetch(kind, { method: "POST", body });
    if (response.ok) return await response.json();
    if (response.status !== 403) return { message: `That failed: ${response.statusText}.`, is_error: true };
  } catch {}
  return { message: "That was not saved, since the review has ended.", is_error: true };
}

// One change at a time, so that a double click makes one.
async function act(kind, request) {
  if (isBusy) return;
  isBusy = true;
  document.body.classList.add("busy");
  const reply = await send(kind, request);
  isBusy = false;
  document.body.classList.remove("busy");
  take(reply);
  return reply;
}

function take(update) {
  const compared = comparedDay();
  if (update.parts) keepingPlace(() => show(update));
  if (comparedDay() !== compared) byId("comparison")?.scrollIntoView({ block: "nearest" });
  if (update.undo) undos.push(update.undo);
  if (update.message) toast(update.message, update.is_error, Boolean(update.undo));
}

const comparedDay = () => document.querySelector("[name=compare_at]")?.defaultValue ?? "";

function show({ parts, serial, reading: shown }) {
  for (const [name, html] of Object.entries(parts)) {
    if (serials[name] >= serial) continue;
    serials[name] = serial;
    const turn = byId("dialogue")?.dataset.turn;
    patch(byId(`part-${name}`), html);
    if (name === "questions") settle();
    if (byId("dialogue")?.dataset.turn !== turn) showReply();
    if (name === "bar") document.querySelector(".focus:not(:focus-within)")?.reset();
    byId(`part-${name}`).querySelectorAll("details[data-view][open]").forEach(load);
  }
  if (shown > reading) undos.length = 0;
  reading = Math.max(reading, shown);
}

// What the person is working on stays where it is, while the page above it grows or shrinks.
function keepingPlace(change) {
  const inUse = document.activeElement.closest("#asking, .card");
  const candidates = [inUse, byId("asking"), ...document.querySelectorAll("main section")];
  const anchors = candidates.filter((each) => each && shareInView(each) > 0.2 && !isPinned(each));
  const tops = anchors.map((each) => each.getBoundingClientRect().top);
  change();
  const at = anchors.findIndex((each) => each.isConnected);
  if (at >= 0 && (scrollY || anchors[at].id === "asking" && hasAnswered)) scrollBy(0, anchors[at].getBoundingClientRect().top - tops[at]);
}

const isPinned = (element) => getComputedStyle(element).position === "sticky";

function shareInView(element) {
  const box = element.getBoundingClientRect();
  return (Math.min(box.bottom, innerHeight) - Math.max(box.top, 0)) / Math.min(box.height, innerHeight);
}

// Elements are kept where they can be, and with them the focus, typed text and what is unfolded.
function patch(element, html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  morphChildren(element, template.content);
  sizeBars(element);
}

function sizeBars(root) {
  for (const bar of root.querySelectorAll("[data-style]")) bar.style.cssText = bar.dataset.style;
}

function identity(node) {
  const { operation, view, fields } = node.dataset ?? {};
  return [node.nodeName, node.id, operation, view, fields].join();
}

function morphChildren(parent, wanted) {
  const kept = new Map();
  for (const node of parent.childNodes) {
    if (!kept.has(identity(node))) kept.set(identity(node), []);
    kept.get(identity(node)).push(node);
  }
  const nodes = [...wanted.childNodes].map((node) => {
    const old = kept.get(identity(node))?.shift();
    return old ? morph(old, node) : node;
  });
  for (const node of [...kept.values()].flat()) node.remove();
  nodes.forEach((node, at) => {
    if (parent.childNodes[at] !== node) parent.insertBefore(node, parent.childNodes[at] ?? null);
  });
}

function morph(old, wanted) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.data !== wanted.data) old.data = wanted.data;
    return old;
  }
  for (const name of new Set([...old.getAttributeNames(), ...wanted.getAttributeNames()])) {
    const value = wanted.getAttribute(name);
    if (name === "open" || name === "style" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  if (!old.matches(".view")) morphChildren(old, wanted);
  return old;
}

async function load(details) {
  const { view, fields } = details.dataset;
  const reply = await send("view", { name: view, fields: JSON.parse(fields) });
  const place = details.querySelector(".view");
  if (reply.html !== undefined) patch(place, reply.html);
  else if (!place.children.length) place.textContent = reply.message;
}

function toast(message, isError, canUndo) {
  const box = byId("toast");
  box.firstElementChild.textContent = message.replaceAll("`", "");
  box.classList.toggle("error", Boolean(isError));
  byId("undo").hidden = !canUndo;
  box.hidden = false;
  clearTimeout(box.timer);
  if (!canUndo && !isError) box.timer = setTimeout(() => (box.hidden = true), 6000);
}

function undo() {
  if (undos.length && !isBusy) act("undo", { number: undos.pop() });
}

// A question that has only just appeared takes no answer, and its buttons say so.
function settle() {
  const wait = Number(byId("dialogue")?.dataset.settle ?? 0);
  const mark = () => {
    const isEarly = performance.now() < settledAt;
    for (const button of document.querySelectorAll("#dialogue :is(.answer, .rw-is-pick)")) button.ariaDisabled = isEarly;
    if (isEarly) setTimeout(mark, settledAt - performance.now());
  };
  settledAt = performance.now() + wait;
  mark();
}

// The question is about the reply, which must not lie below the sheet's edge.
function showReply() {
  const reply = [...document.querySelectorAll(".sheet .rw-is-reply")];
  if (!reply.length) return;
  const sheet = reply[0].closest(".sheet");
  const [first, last, outer] = [reply[0], reply.at(-1), sheet].map((each) => each.getBoundingClientRect());
  sheet.scrollTop += Math.max(0, Math.min(last.bottom - outer.bottom + 8, first.top - outer.top));
}

async function press(button) {
  if (button.ariaDisabled === "true" || press.isWaiting) return;
  press.isWaiting = hasAnswered = true;
  const reply = await send("press", { name: button.dataset.key, number: Number(byId("dialogue").dataset.turn) });
  press.isWaiting = false;
  take(reply);
}

// A key answers only a question that can be seen.
function pressIfSeen(button) {
  const sheet = byId("dialogue").querySelector(".sheet:has(.rw-passage)") ?? byId("dialogue");
  if (shareInView(sheet) >= 0.7) press(button);
  else byId("asking").scrollIntoView({ block: "nearest" });
}

async function refocus(form) {
  if (!form.checkValidity()) return; // A date is half typed.
  const reply = await send("operate", { name: "focus", fields: Object.fromEntries(new FormData(form)) });
  if (reply.is_error) form.reset();
  take(reply);
}

function operate({ operation, fields }, typed = {}) {
  act("operate", { name: operation, fields: { ...JSON.parse(fields), ...typed } });
}

document.addEventListener("click", async (event) => {
  const button = event.target.closest("button");
  if (!button) return;
  if (button.dataset.key && event.detail) {
    button.blur(); // Or a space, meant to scroll, would answer again.
    press(button);
  } else if (button.dataset.key) pressIfSeen(button);
  else if (button.dataset.operation && event.detail < 2) operate(button.dataset);
  else if (button.id === "undo") undo();
  else if (button.id === "dismiss") byId("toast").hidden = true;
  else if (button.dataset.copy) {
    await navigator.clipboard.writeText(button.dataset.copy);
    toast("Copied.");
  }
});

document.addEventListener("submit", (event) => {
  event.preventDefault();
  const form = event.target;
  if (form.dataset.operation) operate(form.dataset, Object.fromEntries(new FormData(form, event.submitter)));
});

document.addEventListener("pointerdown", () => (isPointing = true));
document.addEventListener("change", ({ target }) => {
  if (!target.form?.matches(".focus")) return;
  if (isPointing) target.blur(); // Or the next answer's key would choose from this list.
  refocus(target.form);
});
document.addEventListener("toggle", ({ target }) => target.open && target.dataset.view && load(target), true);

document.addEventListener("keydown", (event) => {
  isPointing = false;
  if (event.target.closest("input, textarea, select") || event.altKey || event.repeat) return;
  // On a keyboard of another script, a key stands for the Latin letter in its place.
  const key = (/^[ -~]+$/.test(event.key) ? event.key : event.code.replace(/^(Key|Digit)/, "")).toLowerCase();
  if (event.ctrlKey || event.metaKey) return key === "z" && !event.shiftKey && undo();
  if (key === "escape") byId("toast").hidden = true;
  const button = [...document.querySelectorAll("#dialogue [data-key]")].find((each) => each.dataset.key === key);
  if (!button) return;
  event.preventDefault();
  pressIfSeen(button);
});

function listen(triesLeft) {
  const socket = new WebSocket(new URL("updates", location).href.replace("http", "ws"));
  socket.onopen = () => (triesLeft = 2);
  socket.onmessage = ({ data }) => take(JSON.parse(data));
  socket.onclose = () => {
    if (triesLeft) return setTimeout(listen, 500, triesLeft - 1);
    byId("ended").hidden = Boolean(document.querySelector(".waiting[role=alert]"));
    document.body.classList.add("ended");
  };
}

sizeBars(document);
showReply();
listen(2);
