// In a text box, Ctrl-Enter presses the button that goes with it. Left to the notebook, it would
// run the cell again, and the dashboard would be replaced.
function onKey(event) {
  const form = event.target.closest?.(".evsim-dashboard .evsim-submits");
  if (!form || event.key !== "Enter" || !(event.ctrlKey || event.metaKey || event.shiftKey)) return;
  event.preventDefault();
  event.stopImmediatePropagation();
  form.querySelector(".evsim-primary").click();
}

function render({ model, el }) {
  const answer = () => model.send({});
  el.hidden = true;
  model.set("pixel_ratio", window.devicePixelRatio);
  model.save_changes();
  model.on("msg:custom", answer);
  const listener = (event) => onKey(event); // Each view removes only its own.
  window.addEventListener("keydown", listener, { capture: true });
  return () => {
    model.off("msg:custom", answer);
    window.removeEventListener("keydown", listener, { capture: true });
  };
}

export default { render };
