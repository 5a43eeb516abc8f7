// Equation 1 worked through for one query, and how the weights of pieces add up to those of words.

/** The model computes on pieces, so a word of several pieces is followed one piece at a time. */
function drawWorking(place, view, piece, choice) {
  const row = view.rowOf(piece);
  const isMerged = [view.queries.members[row], ...view.keys.members].some((group) => group.length > 1);
  place.replaceChildren(...(isMerged ? wordSums(view, row, piece, choice) : []), ...equationSteps(view, piece));
}

/** A row for each piece of the query word. The last row is the one that the lines and the map show. */
function wordSums(view, row, piece, { group, choose }) {
  const word = view.queries.labels[row];
  const siblings = view.queries.members[row];
  const line = (heading, weights) =>
    element(
      "tr",
      {},
      element("th", { scope: "row" }, heading),
      ...weights.map((weight) => element("td", { style: shadeBy(weight) }, percent(weight))),
      element("td", {}, totalPercent(weights)),
    );
  const pieceLine = (index) => {
    const input = radio(group, index, index === piece, () => choose(index));
    return line(element("label", {}, input, element("bdi", {}, view.queries.side.pieces[index])), view.byKey[index]);
  };
  const hasPieces = siblings.length > 1;
  const headings = ["", ...view.keys.labels, "total"].map((text) => element("th", { scope: "col" }, element("bdi", {}, text)));
  const table = element(
    "table",
    {},
    element("thead", {}, element("tr", {}, ...headings)),
    element("tbody", {}, ...(hasPieces ? siblings.map(pieceLine) : [])),
    element("tfoot", {}, line(hasPieces ? "mean" : element("bdi", {}, word), view.rows[row])),
  );
  const best = view.rows[row].indexOf(Math.max(...view.rows[row]));
  const terms = siblings.map((index) => percent(view.byKey[index][best])).join(" + ");
  const mean = [
    quoted(word),
    ` is ${siblings.length} pieces, each with a query of its own, and the lines and the map show their mean. On `,
    quoted(view.keys.labels[best]),
    ` that is (${terms}) ÷ ${siblings.length} = `,
    element("b", {}, percent(view.rows[row][best])),
    ". Choose a piece to follow it through equation 1.",
  ];
  return [
    element("h3", {}, "From pieces to words"),
    note("The model works on pieces of words. The weight on a word is the sum over its pieces. ", ...(hasPieces ? mean : [])),
    element("div", { class: "scroller sums", tabindex: 0, "data-key": "sums" }, table),
  ];
}

function equationSteps(view, piece) {
  const name = view.queries.side.pieces[piece];
  const siblings = view.queries.members[view.rowOf(piece)];
  const which = siblings.length > 1 ? `, piece ${siblings.indexOf(piece) + 1} of ${siblings.length}` : "";
  const word = siblings.length > 1 ? [" in ", quoted(view.queries.labels[view.rowOf(piece)])] : [];
  const heading = element("h3", {}, "Equation 1, worked for ", quoted(name), which, ...word);
  if (!view.vectors) {
    const reason = note(
      "The steps are shown only for Heedful’s own models, and only if the weights follow from the queries and keys alone. ",
      "With relative positions or a window, they do not.",
    );
    return [heading, equation(), reason];
  }
  const steps = stepsOf(view, piece);
  const names = view.keys.side.pieces;
  const halves = element("div", { class: "halves" }, scoring(steps, names), mixing(steps, names));
  halves.style.setProperty("--row", `${Math.min(rowHeight(names.length) - 2, 20)}px`);
  return [heading, equation(), note(`Each strip is a vector of ${steps.query.length} numbers: red above zero, blue below.`), halves];
}

function equation() {
  const name = (letter) => element("i", {}, letter);
  const left = ["Attention(", name("Q"), ", ", name("K"), ", ", name("V"), ") ="];
  const scaled = [name("QK"), element("sup", {}, "T"), " / √", name("d"), element("sub", {}, name("k"))];
  const right = ["softmax(", ...scaled, ") ", name("V")];
  return element("p", { class: "equation" }, element("span", {}, ...left), " ", element("span", {}, ...right));
}

function scoring(steps, names) {
  const size = steps.query.length;
  const best = steps.weights.indexOf(Math.max(...steps.weights));
  const score = signed(steps.scores[best]);
  const explanation = note(
    "For ",
    quoted(names[best]),
    `, q × k adds up to ${signed(sum(steps.products[best]))}, and dividing by √${size} gives the score ${score}. Softmax divides e`,
    element("sup", {}, score),
    " by the sum of e",
    element("sup", {}, "score"),
    ` over all keys, which gives ${percent(steps.weights[best])}.`,
  );
  const table = element(
    "div",
    { class: "steps scoring" },
    element("span", { class: "label" }, "query q"),
    strips([steps.query]),
    element("div", { style: "grid-column: 3 / -1" }),
    ...columnHeadings(["piece", "key k", "q × k", "score", "weight"]),
    labelList("names", names),
    strips(steps.keys),
    strips(steps.products),
    labelList("numbers scores", steps.scores.map((each) => (each === null ? "−∞" : signed(each)))),
    shares(steps.weights),
    element("span", { class: "label", style: "grid-column: 1 / -2" }, "total"),
    element("span", { class: "label total" }, totalPercent(steps.weights)),
  );
  return element("div", {}, element("div", {}, element("h4", {}, "1. Compare the query with every key"), explanation), table);
}

function mixing(steps, names) {
  const outputRange = rangeOf([steps.output]);
  const explanation = note("Each value is multiplied by its weight. Their sum is all that this head passes on.");
  const table = element(
    "div",
    { class: "steps mixing" },
    ...columnHeadings(["piece", "weight", "value v", "weight × v"]),
    labelList("names", names),
    shares(steps.weights),
    strips(steps.values),
    strips(steps.weighted, outputRange),
    element("span", { class: "label", style: "grid-column: 1 / -2" }, "sum: the head’s output"),
    strips([steps.output], outputRange),
  );
  return element("div", {}, element("div", {}, element("h4", {}, "2. Add up the values by weight"), explanation), table);
}

function columnHeadings(texts) {
  const isFlushRight = (text) => ["piece", "score", "weight"].includes(text);
  return texts.map((text) => element("div", { class: isFlushRight(text) ? "axis number" : "axis" }, text));
}

function shares(weights) {
  const list = labelList("numbers shares", weights.map(percent));
  weights.forEach((weight, index) => (list.children[index].style = shadeBy(weight)));
  return list;
}

/** Vectors as rows of colour. A null row is masked. */
function strips(rows, range = rangeOf(rows)) {
  const [plus, minus, masked] = ["plus", "minus", "masked"].map(colorOf);
  const canvas = pixels(rows.length, rows[0].length, (row, column) => {
    if (!rows[row]) return [masked, 1];
    const value = rows[row][column];
    return [value > 0 ? plus : minus, Math.min(1, Math.abs(value) / range)];
  });
  canvas.classList.add("strips");
  canvas.style.setProperty("--rows", rows.length);
  return canvas;
}

/** Where colour is full: at three times the root mean square, so that one large number does not bleach the rest. */
function rangeOf(rows) {
  const squares = rows.filter(Boolean).map((row) => sum(row.map((value) => value * value)) / row.length);
  return 3 * Math.sqrt(sum(squares) / squares.length) || 1;
}
