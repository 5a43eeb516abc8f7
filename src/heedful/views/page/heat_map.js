// One head as a heat map. Rows are queries.

const LABEL_ROOM = 112;

/** Draws the map, and returns a function that stresses one row and, if one is pointed at, a cell. */
function drawHeatMap(view, { hover, pin }) {
  const [height, width] = [view.queries.labels.length, view.keys.labels.length];
  const room = byId("heat-map").clientWidth - LABEL_ROOM;
  const cell = Math.max(12, Math.min(Math.floor(room / width), height <= 20 ? 26 : 20));
  const canvas = weightCanvas(view);
  canvas.setAttribute("role", "img");
  canvas.setAttribute("aria-label", "Heat map of the weights");
  Object.assign(canvas.style, { width: `${width * cell}px`, height: `${height * cell}px` });
  const band = element("div", { class: "band" });
  const rows = labelList("rows", view.queries.labels);
  const columns = labelList("columns", view.keys.labels);
  const corner = element("div", { class: "axis" }, "key →", element("br"), "query ↓");
  const cells = element("div", { class: "cells" }, canvas, band);
  const map = element("div", { class: "map", style: `--row: ${cell}px` }, corner, columns, rows, cells);
  byId("heat-map").replaceChildren(map);
  drawLegend(view.kind);

  const indexAt = (offset, count) => Math.max(0, Math.min(Math.floor(offset / cell), count - 1));
  canvas.onpointermove = (event) => hover(indexAt(event.offsetY, height), indexAt(event.offsetX, width));
  canvas.onclick = (event) => pin(indexAt(event.offsetY, height));
  [...rows.children].forEach((label, index) => {
    label.onpointerenter = () => hover(index);
    label.onclick = () => pin(index);
  });
  rows.onpointerleave = canvas.onpointerleave = () => hover(null);

  return (row, column) => {
    band.style.top = `${row * cell}px`;
    markActive(rows, row);
    markActive(columns, column);
    byId("readout").replaceChildren(...readout(view, row, column));
  };
}

/** A sentence, as a list of texts and elements. */
function readout(view, row, column) {
  const weights = view.rows[row];
  const [query, key] = [quoted(view.queries.labels[row]), (index) => quoted(view.keys.labels[index])];
  if (column !== null && view.isMasked(row, column)) return [query, " cannot see ", key(column), ": it comes later."];
  if (column !== null) return [query, " gives ", key(column), ` a weight of ${weights[column].toFixed(3)}.`];
  const ranked = [...weights.keys()].sort((a, b) => weights[b] - weights[a]);
  const strongest = ranked.slice(0, 3).filter((index, rank) => rank === 0 || weights[index] >= 0.05);
  const listed = strongest.flatMap((index, rank) => [rank ? ", " : "", key(index), ` (${percent(weights[index])})`]);
  return [query, " looks at ", ...listed, "."];
}

/** Isolated, so that a right-to-left word cannot reorder the sentence around it. */
function quoted(word) {
  return element("span", {}, "“", element("bdi", {}, word), "”");
}

function drawLegend(kind) {
  const accent = colorOf(kind);
  const ramp = pixels(1, 160, (_, column) => [accent, column / 159]);
  const tick = (weight) => element("span", { style: `left: ${100 * Math.sqrt(weight)}%` }, weight);
  byId("legend").replaceChildren("weight", element("div", {}, ramp, ...[0, 0.1, 0.5, 1].map(tick)));
}
