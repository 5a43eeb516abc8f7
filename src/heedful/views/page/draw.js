// Small tools for elements, canvases and keys. Text only ever enters the page as text nodes.

function byId(id) {
  return document.getElementById(id);
}

function element(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

function labelList(className, texts) {
  const labels = texts.map((text) => element("span", { class: "label", title: text }, text));
  return element("div", { class: className }, ...labels);
}

function markActive(list, index) {
  [...list.children].forEach((child, i) => child.classList.toggle("active", i === index));
}

/** Radio buttons drawn as one control. `options` is a list of [value, text]. */
function switchOf(name, options, current, choose, caption = "") {
  const labels = options.map(([value, text]) => {
    const input = element("input", { type: "radio", name, value });
    input.checked = value === current;
    input.onchange = () => choose(value);
    return element("label", {}, input, text);
  });
  const group = element("div", { class: "options", role: "radiogroup", "aria-label": caption || name }, ...labels);
  return element("div", { class: "switch" }, ...(caption ? [element("span", { class: "note" }, caption)] : []), group);
}

/** Make a group one tab stop, inside which the arrow keys move. `stride()` is the length of a row. */
function moveByArrows(buttons, stride) {
  buttons.forEach((button, index) => {
    button.tabIndex = index ? -1 : 0;
    button.addEventListener("focus", () => buttons.forEach((other) => (other.tabIndex = other === button ? 0 : -1)));
    button.addEventListener("keydown", (event) => {
      const moves = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -stride(), ArrowDown: stride() };
      const target = { Home: 0, End: buttons.length - 1 }[event.key] ?? index + moves[event.key];
      if (Number.isNaN(target) || event.altKey || event.metaKey) return;
      event.preventDefault();
      buttons[target]?.focus();
    });
  });
}

/** A colour of the style sheet, written there as #rrggbb, as [red, green, blue]. */
function colorOf(name) {
  const hex = getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
  return [1, 3, 5].map((start) => parseInt(hex.slice(start, start + 2), 16));
}

/** A canvas with a pixel for each cell. `shade(row, column)` gives its colour and opacity. */
function pixels(rows, columns, shade) {
  const canvas = element("canvas", { width: columns, height: rows });
  const image = new ImageData(columns, rows);
  for (let row = 0, at = 0; row < rows; row++) {
    for (let column = 0; column < columns; column++) {
      const [color, opacity] = shade(row, column);
      for (let channel = 0; channel < 3; channel++) image.data[at++] = color[channel];
      image.data[at++] = 255 * opacity;
    }
  }
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

/** Shaded by the square root, so that a head which spreads its weight still shows on the scale that all share. */
function weightCanvas(view) {
  const [accent, masked] = [colorOf(view.kind), colorOf("masked")];
  return pixels(view.rows.length, view.rows[0].length, (row, column) =>
    view.isMasked(row, column) ? [masked, 1] : [accent, Math.sqrt(view.rows[row][column])],
  );
}

function rowHeight(count) {
  return count <= 16 ? 28 : count <= 22 ? 24 : count <= 32 ? 19 : 16;
}
