// Shows the HTML that the kernel sends, and sends back clicks and keys. It decides nothing.

const KEYS = { ArrowUp: "up", ArrowDown: "down", " ": "space" };
const MOVES = new Set(["up", "down", "j", "k"]);
const BOXES = { t: ".rw-note input", "/": ".rw-search input" };

function render({ model, el }) {
  let turn = null;
  let root = null;
  let release = null;
  let untyped = ""; // What the text box in use held before.
  const send = (message) => model.send({ turn, ...message });
  const focus = () => el.focus({ preventScroll: true });

  function draw(message) {
    const isFirst = turn === null;
    const isNew = message.turn !== turn;
    const hadFocus = el.contains(document.activeElement);
    const scrolled = el.querySelector(".rw-timeline")?.scrollTop ?? 0;
    const cursor = cursorState();
    turn = message.turn;
    el.innerHTML = message.html;
    if (isFirst) whenAttached(adopt);
    if (hadFocus) focus();
    if (isNew) return reveal(0.35);
    el.querySelector(".rw-timeline")?.scrollTo(0, scrolled);
    if (cursorState() !== cursor) reveal(0.1);
  }

  // Changes when the cursor moves, and when its row opens or closes.
  function cursorState() {
    const row = el.querySelector(".rw-cursor");
    return `${row?.dataset.line} ${row?.classList.contains("rw-open")}`;
  }

  // Scrolls the timeline, and not the notebook around it, until the cursor's row shows.
  function reveal(margin) {
    const timeline = el.querySelector(".rw-timeline");
    const row = el.querySelector(".rw-cursor");
    if (!row) return;
    const room = timeline.clientHeight * margin;
    const latest = row.offsetTop - room;
    const earliest = row.offsetTop + row.offsetHeight + room - timeline.clientHeight;
    timeline.scrollTop = Math.min(Math.max(timeline.scrollTop, earliest), latest);
  }

  function whenAttached(action, tries = 300) {
    root = el.isConnected ? el.closest(".rw-dialogue") : null;
    if (root) action();
    else if (tries) requestAnimationFrame(() => whenAttached(action, tries - 1));
  }

  function adopt() {
    release = holdKeys(root, focus);
    root.addEventListener("focusin", (event) => (untyped = event.target.value));
    root.addEventListener("keydown", onKey, { capture: true }); // Text boxes stop the bubbling.
    root.addEventListener("click", (event) => event.target.closest("input") || focus());
    reveal(0.35);
    root.scrollIntoView({ block: "nearest" });
    if (!document.activeElement.closest("input, textarea, [contenteditable]")) focus();
  }

  function onKey(event) {
    if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
    const key = KEYS[event.key] ?? event.key.toLowerCase();
    if (event.target.closest("input")) {
      if (key === "escape") {
        event.target.value = untyped; // Leaving a box saves whatever has changed in it.
        send({ action: "drop" });
      }
      if (key === "enter" || key === "escape") setTimeout(focus);
      return;
    }
    const isForButton = event.target.closest("button") && (key === "enter" || key === "space");
    if (key === "tab" || key === "shift" || /^f\d/.test(key)) return;
    if (!keepsKey(root, event) || isForButton) return;
    event.preventDefault();
    event.stopPropagation();
    if (key in BOXES) root.querySelector(BOXES[key])?.focus();
    else if (!event.repeat || MOVES.has(key)) send({ action: "key", key });
    if (key === "/") document.activeElement.select(); // A new search replaces the last.
  }

  el.tabIndex = 0;
  el.classList.add("rw-page");
  el.addEventListener("click", (event) => {
    const { action, key, line } = event.target.closest("[data-action]")?.dataset ?? {};
    const isSelectingText = action === "point" && !getSelection().isCollapsed;
    if (action && event.detail < 2 && !isSelectingText) send({ action, key, line: Number(line ?? 0) });
  });
  model.on("msg:custom", draw);
  send({ action: "show" });
  return () => {
    model.off("msg:custom", draw);
    release?.();
  };
}

export default { render };
