// Shows HTML in which Python has escaped all users' text, and reports the table row chosen.
function render({ model, el }) {
  const rows = () => [...el.querySelectorAll("tbody tr")];

  function draw() {
    el.innerHTML = model.get("value");
    el.classList.toggle("evsim-empty", !model.get("value"));
    if (!model.get("choosable")) return;
    rows().forEach((row, index) => {
      row.tabIndex = 0;
      row.className = index === model.get("chosen") ? "evsim-choice evsim-chosen" : "evsim-choice";
    });
  }

  // On pressing, since play may redraw the row before the button is released.
  function choose(event) {
    const row = rows().indexOf(event.target.closest("tr.evsim-choice"));
    if (row >= 0) model.send({ row });
  }

  el.classList.add("evsim-markup");
  el.addEventListener("mousedown", choose);
  el.addEventListener("keydown", (event) => event.key === "Enter" && choose(event));
  model.on("change:value", draw);
  model.on("change:chosen", draw);
  draw();
}

export default { render };
