// Small tools for elements, canvases and keys. Text only ever enters the page as text nodes.

const knownColors = new Map(); // Asking for a colour makes the browser work out the styles of all that has changed.

function byId(id) {
  return document.getElementById(id);
}

/** An attribute named `onclick` or the like is a listener. A null attribute or child is left out. */
function element(tag, attributes = {}, ...children) {
  const isDrawing = ["svg", "polyline", "circle", "line", "text"].includes(tag);
  const node = isDrawing ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node[name] = value;
    else if (value !== null) node.setAttribute(name, value);
  }
  node.append(...children.filter((child) => child !== null));
  return node;
}

/** `key` names the button across redraws, so that its successor can take over the focus. */
function button(className, key, onclick, attributes, ...children) {
  return element("button", { type: "button", class: className, "data-key": key, onclick, ...attributes }, ...children);
}

function note(...children) {
  return element("p", { class: "note" }, ...children);
}

/** Isolated, so that a right-to-left word cannot reorder the sentence around it. */
function quoted(word) {
  return element("span", {}, "“", element("bdi", {}, word), "”");
}

/** A message, with what stands between backticks set as code. */
function withCode(message) {
  return message.split(/`([^`]+)`/).map((part, index) => (index % 2 ? element("code", {}, part) : part));
}

function labelList(className, texts) {
  const labels = texts.map((text) => element("span", { class: "label", title: text }, text));
  return element("div", { class: className }, ...labels);
}

function markActive(list, index) {
  [...list.children].forEach((child, i) => child.classList.toggle("active", i === index));
}

/** A radio button. Its group is the same in both panels but for `name`. */
function radio(name, value, checked, onchange) {
  const key = `${name}=${value}`;
  return element("input", { type: "radio", name, value, "data-key": key, checked: checked ? "" : null, onchange });
}

/** Radio buttons drawn as one control. `options` is a list of [value, text]. */
function switchOf(name, title, options, current, choose, showsTitle = false) {
  const labels = options.map(([value, text]) =>
    element("label", {}, radio(name, value, value === current, () => choose(value)), text),
  );
  const group = element("div", { class: "options", role: "radiogroup", "aria-label": title }, ...labels);
  return element("div", { class: "switch" }, showsTitle ? element("span", { class: "note" }, title) : null, group);
}

/** Redrawing replaces controls, so hand the focus to the successor of the one that had it. */
function keepingFocus(root, redraw) {
  const focused = root.contains(document.activeElement) ? document.activeElement : null;
  redraw();
  if (!focused || focused.isConnected) return;
  const successor = root.querySelector(`[data-key="${CSS.escape(focused.dataset.key)}"]`);
  (successor ?? root.querySelector("textarea"))?.focus({ preventScroll: true });
}

/**
 * Let Tab stop at one cell of a group, and the arrow keys move between cells. A cell is a button, or holds some.
 * `stride()` is the number of cells in a row.
 */
function moveByArrows(cells, current, stride = () => 1) {
  const buttonsOf = (cell) => (cell.matches("button") ? [cell] : [...cell.querySelectorAll("button")]);
  const stopAt = (stop) =>
    cells.forEach((cell, index) => buttonsOf(cell).forEach((each) => (each.tabIndex = index === stop ? 0 : -1)));
  stopAt(current);
  cells.forEach((cell, index) => {
    cell.addEventListener("focusin", () => stopAt(index));
    cell.addEventListener("keydown", (event) => {
      const moves = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -stride(), ArrowDown: stride() };
      const target = { Home: 0, End: cells.length - 1 }[event.key] ?? index + moves[event.key];
      if (Number.isNaN(target) || event.altKey || event.metaKey) return;
      event.preventDefault();
      if (cells[target]) buttonsOf(cells[target])[buttonsOf(cell).indexOf(event.target)].focus();
    });
  });
}

/** A colour of the style sheet, written there as #rrggbb, as [red, green, blue]. */
function colorOf(name) {
  const key = `${document.documentElement.dataset.theme} ${name}`;
  if (!knownColors.has(key)) {
    const hex = getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
    knownColors.set(key, [1, 3, 5].map((start) => parseInt(hex.slice(start, start + 2), 16)));
  }
  return knownColors.get(key);
}

/** A canvas with a pixel for each cell. `shade(row, column)` gives its colour and opacity. */
function pixels(rows, columns, shade) {
  const canvas = element("canvas", { class: "bitmap", width: columns, height: rows });
  const image = new ImageData(columns, rows);
  let at = 0;
  for (let row = 0; row < rows; row++) {
    for (let column = 0; column < columns; column++) {
      const [color, opacity] = shade(row, column);
      for (const channel of color) image.data[at++] = channel;
      image.data[at++] = 255 * opacity;
    }
  }
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

/** Shaded by the square root, so that a head which spreads its weight still shows on the scale that all share. */
function weightCanvas(view) {
  const accent = colorOf(view.kind);
  const masked = colorOf("masked");
  return pixels(view.rows.length, view.rows[0].length, (row, column) =>
    view.isMasked(row, column) ? [masked, 1] : [accent, Math.sqrt(view.rows[row][column])],
  );
}

function shadeBy(weight) {
  return `--weight: ${Math.sqrt(weight)}`;
}

function rowHeight(count) {
  if (count <= 12) return 28;
  if (count <= 22) return 24;
  return count <= 32 ? 19 : 16;
}
