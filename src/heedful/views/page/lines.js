// One head as lines from queries to keys.

const FAINTEST_LINE = 0.02;
const SIDE_NAMES = { source: "source", read: "target", written: "target" };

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
  // Two layers, so that moving to another word does not repaint every other word's lines.
  const [faint, stressed] = [element("canvas"), element("canvas")];
  const headings = [`query: ${SIDE_NAMES[view.queries.name]}`, "", `key: ${SIDE_NAMES[view.keys.name]}`, ""];
  byId("lines").style.setProperty("--row", `${row}px`);
  byId("lines").replaceChildren(
    ...headings.map((text) => element("div", { class: "axis" }, text)),
    ...[queries, element("div", { class: "layers", "aria-hidden": "true" }, faint, stressed), keys, numbers],
  );
  paintLines(faint, view, view.rows.keys(), { row, color: "muted", opacity: (weight) => 0.5 * weight, thickness: 1 });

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
    paintLines(stressed, view, [active], { row, color: view.kind, opacity: Math.sqrt, thickness: 4 });
  };
}

/** Lines from the given rows, on a canvas that already has its place in the layout. */
function paintLines(canvas, view, queries, { row, color, opacity, thickness }) {
  const [width, height, density] = [canvas.clientWidth, canvas.clientHeight, Math.min(devicePixelRatio, 2)];
  Object.assign(canvas, { width: width * density, height: height * density });
  const context = canvas.getContext("2d");
  context.scale(density, density);
  context.strokeStyle = `rgb(${colorOf(color)})`;
  for (const query of queries) {
    view.rows[query].forEach((weight, key) => {
      if (weight < FAINTEST_LINE) return;
      const [from, to] = [(query + 0.5) * row, (key + 0.5) * row];
      context.globalAlpha = opacity(weight);
      context.lineWidth = 1 + thickness * weight;
      context.beginPath();
      context.moveTo(2, from);
      context.bezierCurveTo(0.4 * width, from, 0.6 * width, to, width - 2, to);
      context.stroke();
    });
  }
}
