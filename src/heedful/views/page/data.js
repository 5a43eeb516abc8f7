// The page's data, and the arithmetic on it. Nothing here touches the layout.

const DATA = JSON.parse(document.getElementById("data").textContent);
const unpacked = new Map();

function integersOf(packed) {
  if (!unpacked.has(packed)) {
    const text = atob(packed.base64);
    const bytes = new Uint8Array(text.length);
    for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
    unpacked.set(packed, new Int16Array(bytes.buffer));
  }
  return unpacked.get(packed);
}

/** One head's rows, out of a packed [layer, head, row, column] array. */
function matrixOf(packed, { layer, head }) {
  const [, heads, rows, columns] = packed.shape;
  const integers = integersOf(packed);
  return Array.from({ length: rows }, (_, row) => {
    const start = ((layer * heads + head) * rows + row) * columns;
    const values = new Float32Array(columns);
    for (let column = 0; column < columns; column++) values[column] = integers[start + column] * packed.unit;
    return values;
  });
}

/** The labels of an axis, and the pieces behind each. */
function axisOf(name, unit) {
  const side = DATA.sides[name];
  if (unit === "words") return { name, labels: side.words, members: side.members, side };
  return { name, labels: side.pieces, members: side.pieces.map((_, piece) => [piece]), side };
}

/** A head as it is shown. Words sum over a key's pieces and average over a query's, so rows still sum to 1. */
function viewOf({ kind, layer, head, unit, step }) {
  const { axes, weights } = DATA.kinds[kind];
  const queries = axisOf(kind === "cross" ? step : axes[0], unit);
  const keys = axisOf(axes[1], unit);
  const pieces = matrixOf(weights, { layer, head });
  const rows = queries.members.map((group) => {
    const row = new Float32Array(keys.members.length);
    keys.members.forEach((members, column) => {
      for (const query of group) for (const key of members) row[column] += pieces[query][key] / group.length;
    });
    return row;
  });
  const isMasked = (row, column) => kind === "decoder" && column > row;
  const rowOf = (piece) => queries.members.findIndex((group) => group.includes(piece));
  return { kind, layer, head, queries, keys, rows, pieces, isMasked, rowOf };
}

/** Equation 1 for one query piece, with everything on the way. Masked keys have no products or score. */
function stepsOf(view, piece) {
  const { vectors } = DATA.kinds[view.kind];
  const [queries, keys, values] = [vectors.query, vectors.key, vectors.value].map((packed) => matrixOf(packed, view));
  const query = queries[piece];
  const weights = view.pieces[piece];
  const products = keys.map((key, i) => (view.isMasked(piece, i) ? null : key.map((k, d) => k * query[d])));
  const scores = products.map((row) => row && sum(row) / Math.sqrt(query.length));
  const weighted = values.map((value, i) => (view.isMasked(piece, i) ? null : value.map((v) => v * weights[i])));
  const output = values[0].map((_, d) => sum(weighted.map((row) => (row ? row[d] : 0))));
  return { query, keys, products, scores, weights, values, weighted, output };
}

function sum(numbers) {
  return numbers.reduce((total, number) => total + number, 0);
}

function percent(weight) {
  return `${Math.round(100 * weight)}%`;
}
