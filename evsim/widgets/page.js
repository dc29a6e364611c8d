// In a text box, Ctrl-Enter presses the button that goes with it. Left to the notebook, it would
// run the cell again, and the dashboard would be replaced.
function onKey(event) {
  const form = event.target.closest?.(".evsim-dashboard .evsim-submits");
  if (!form || event.key !== "Enter" || !(event.ctrlKey || event.metaKey || event.shiftKey)) return;
  event.preventDefault();
  event.stopImmediatePropagation();
  form.querySelector(".evsim-primary").click();
}

function render({ el }) {
  el.hidden = true;
  window.addEventListener("keydown", onKey, { capture: true });
  return () => window.removeEventListener("keydown", onKey, { capture: true });
}

export default { render };
