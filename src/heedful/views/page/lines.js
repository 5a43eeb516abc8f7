// One head as lines from queries to keys.

const FAINTEST_LINE = 0.02;
const SIDE_NAMES = { source: "source", read: "target read", written: "target written" };

/** Draws the lines, and returns a function that stresses one row. */
function drawLines(view, { hover, pin }) {
  const row = rowHeight(Math.max(view.queries.labels.length, view.keys.labels.length));
  const buttons = view.queries.labels.map((text, index) => {
    const button = element("button", { type: "button", class: "label", title: text }, text);
    button.onpointerenter = () => hover(index);
    button.onclick = button.onfocus = () => pin(index);
    return button;
  });
  moveByArrows(buttons, () => 1);
  const queries = element("div", { class: "queries", role: "group", "aria-label": "Queries" }, ...buttons);
  queries.onpointerleave = () => hover(null);
  const keys = labelList("keys", view.keys.labels);
  const numbers = labelList("numbers", view.keys.labels.map(() => ""));
  const canvas = element("canvas", { "aria-hidden": "true" });
  const headings = [`query: ${SIDE_NAMES[view.queries.name]}`, "", `key: ${SIDE_NAMES[view.keys.name]}`, ""];
  byId("lines").style.setProperty("--row", `${row}px`);
  byId("lines").replaceChildren(
    ...headings.map((text) => element("div", { class: "axis" }, text)),
    ...[queries, element("div", {}, canvas), keys, numbers],
  );
  const paint = linePainter(canvas, view, row);

  return (active, pinned) => {
    markActive(queries, active);
    buttons.forEach((button, index) => {
      button.setAttribute("aria-pressed", index === pinned);
      button.tabIndex = index === pinned ? 0 : -1;
    });
    view.rows[active].forEach((weight, column) => {
      keys.children[column].style.setProperty("--weight", Math.sqrt(weight));
      keys.children[column].classList.toggle("masked", view.isMasked(active, column));
      numbers.children[column].textContent = weight >= 0.005 ? percent(weight) : "";
    });
    paint(active);
  };
}

function linePainter(canvas, view, row) {
  const height = row * Math.max(view.queries.labels.length, view.keys.labels.length);
  const context = canvas.getContext("2d");
  canvas.style.height = `${height}px`;

  function strokeRow(query, width, strength, thickness) {
    view.rows[query].forEach((weight, key) => {
      if (weight < FAINTEST_LINE) return;
      const [from, to] = [(query + 0.5) * row, (key + 0.5) * row];
      context.globalAlpha = strength(weight);
      context.lineWidth = 1 + thickness * weight;
      context.beginPath();
      context.moveTo(2, from);
      context.bezierCurveTo(0.4 * width, from, 0.6 * width, to, width - 2, to);
      context.stroke();
    });
  }

  return (active) => {
    const width = canvas.clientWidth;
    const density = Math.min(devicePixelRatio, 2);
    Object.assign(canvas, { width: width * density, height: height * density });
    context.scale(density, density);
    context.strokeStyle = `rgb(${colorOf("muted")})`;
    view.rows.forEach((_, query) => query === active || strokeRow(query, width, (weight) => 0.5 * weight, 1));
    context.strokeStyle = `rgb(${colorOf(view.kind)})`;
    strokeRow(active, width, Math.sqrt, 4);
  };
}
