// Equation 1 for one query: its product with each key, the softmax, and the weighted sum of the values.

/** The model computes on pieces, so a word of several pieces is followed one piece at a time. */
function drawSteps(view, piece, choosePiece) {
  const { side } = view.queries;
  const steps = stepsOf(view, piece);
  const size = steps.query.length;
  const siblings = side.members.find((group) => group.includes(piece)).map((index) => [index, side.pieces[index]]);
  const explanation =
    `The query of “${side.pieces[piece]}” is multiplied with every key. Each sum, divided by √${size}, is a score. ` +
    "Softmax turns the scores into weights, and the head’s output is the values added up by weight. " +
    `A strip is ${size} numbers: red above zero, blue below.`;
  byId("steps").replaceChildren(
    element("p", { class: "note" }, explanation),
    switchOf("piece", siblings, piece, choosePiece, "Piece"),
    stepsTable(steps, view.keys.side.pieces),
  );
}

function stepsTable(steps, names) {
  const headings = ["", "key k", "q × k", "score", "weight", "value v", "weight × v"];
  const scores = steps.scores.map((score) => (score === null ? "−∞" : score.toFixed(2).replace("-", "−")));
  const bars = labelList("numbers bars", [...steps.weights].map((weight) => weight.toFixed(3)));
  steps.weights.forEach((weight, index) => bars.children[index].style.setProperty("--weight", weight));
  const outputRange = rangeOf([steps.output]);
  return element(
    "div",
    { class: "steps", style: `--row: ${Math.min(rowHeight(names.length) - 2, 20)}px` },
    element("span", { class: "label" }, "query q"),
    strips([steps.query]),
    element("div", { style: "grid-column: 3 / -1" }),
    ...headings.map((text) => element("div", { class: "axis" }, text)),
    labelList("names", names),
    strips(steps.keys),
    strips(steps.products),
    labelList("numbers scores", scores),
    bars,
    strips(steps.values),
    strips(steps.weighted, outputRange),
    element("span", { class: "label", style: "grid-column: 1 / -2" }, "sum: the head’s output"),
    strips([steps.output], outputRange),
  );
}

/** Vectors as rows of colour. A null row is masked. */
function strips(rows, range = rangeOf(rows)) {
  const [plus, minus, masked] = ["plus", "minus", "masked"].map(colorOf);
  const canvas = pixels(rows.length, rows[0].length, (row, column) => {
    if (!rows[row]) return [masked, 1];
    const value = rows[row][column];
    return [value > 0 ? plus : minus, Math.min(1, Math.abs(value) / range)];
  });
  canvas.className = "strips";
  canvas.style.setProperty("--rows", rows.length);
  return canvas;
}

/** Where colour is full: at three times the root mean square, so that one large number does not bleach the rest. */
function rangeOf(rows) {
  const squares = rows.filter(Boolean).map((row) => sum(row.map((value) => value * value)) / row.length);
  return 3 * Math.sqrt(sum(squares) / squares.length) || 1;
}
