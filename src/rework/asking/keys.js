// Keeps a widget's keys from JupyterLab, where "x" cuts a cell and "r" makes it raw.
// A widget's module is one text, so this file is put in front of notebook.js.

// `root` is the widget's attached element, and `focus` gives it the keyboard.
// Returns the function that lets go again.
function holdKeys(root, focus) {
  const listening = new AbortController();
  const on = (type, listener) =>
    window.addEventListener(type, listener, { capture: true, signal: listening.signal });
  const isInNotebook = (node) => root.closest(".jp-Notebook")?.contains(node);
  const takesCommands = (node) => isInNotebook(node) && node.matches(".jp-Cell, .jp-Notebook");
  let isInUse = root.contains(document.activeElement);

  root.dataset.lmSuppressShortcuts = "true";
  on("pointerdown", ({ target }) => {
    if (isInNotebook(target)) isInUse = root.contains(target);
  });
  // Coming back from another tab or a dialog, JupyterLab gives the focus to a cell.
  on("focusin", ({ target }) => {
    if (isInUse && takesCommands(target)) focus();
    else if (isInNotebook(target)) isInUse = root.contains(target);
  });
  on("keydown", (event) => {
    if (root.contains(event.target)) isInUse = event.key !== "Tab";
    const isPlain = event.key?.length === 1 && !(event.ctrlKey || event.metaKey || event.altKey);
    // While the widget's own cell is selected, a letter only wakes the widget.
    if (isPlain && takesCommands(event.target) && root.closest(".jp-Cell.jp-mod-active")) {
      event.preventDefault();
      event.stopImmediatePropagation();
      focus();
    }
  });
  return () => listening.abort();
}

// How much of a widget shows: 1 if it is all in view, or fills the view.
function shareInView(root) {
  const box = root.getBoundingClientRect();
  const view = (root.closest(".jp-WindowedPanel-outer") ?? document.documentElement).getBoundingClientRect();
  const shown = Math.min(box.bottom, view.bottom, innerHeight) - Math.max(box.top, view.top, 0);
  return shown > 0 ? shown / Math.min(box.height, view.height, innerHeight) : 0;
}

// The focus stays behind when a notebook scrolls, and a key must not answer what nobody sees.
// It goes to the one dialogue that is in view instead. If that is not plain, this one comes into view.
function keepsKey(root, event) {
  const isSeen = (dialogue) => shareInView(dialogue) >= 0.5;
  if (isSeen(root)) return true;
  event.preventDefault();
  event.stopPropagation();
  const seen = [...document.querySelectorAll(".rw-dialogue")].filter(isSeen);
  if (seen.length === 1 && shareInView(root) < 0.25) {
    const sheet = seen[0].querySelector(".rw-page");
    sheet?.focus({ preventScroll: true });
    sheet?.dispatchEvent(new KeyboardEvent("keydown", event));
  } else root.scrollIntoView({ block: "nearest" });
  return false;
}
