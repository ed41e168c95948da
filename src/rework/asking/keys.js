// Keeps a widget's keys from JupyterLab, where "x" cuts a cell and "r" makes it raw.
// A widget's module is one text, so this file is put in front of each that needs it.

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
