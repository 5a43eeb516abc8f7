// One open head. Its lines, map and worked steps all follow one query: the one pointed at, or else the pinned one.

const pointer = { x: null, y: null }; // Where it last was on the screen.

function drawHead(panel, head) {
  const { reading } = panel.result;
  const { title, roles } = reading.kinds[head.kind];
  const role = roles[head.layer][head.head];
  const isOff = panel.headsOff.includes(headName(head));
  const status = isOff ? "Off: it still looks, but its output is dropped." : LIVE ? "On" : "";
  panel.find(".head-view").dataset.kind = head.kind;
  panel.find(".head-title").replaceChildren(
    element("h2", {}, `${title}: layer ${head.layer}, head ${head.head}`),
    powerSwitch(panel, [head], "This head") ?? "",
    element("span", { class: "note" }, status),
  );
  const scope = element("span", { class: "note" }, reading.rolesNote);
  panel.find(".head-role").replaceChildren(...(role ? ["Its role: ", element("b", {}, role), ". ", scope] : []));
  drawChoosers(panel, head);
  drawLegend(panel.find(".legend"), head.kind);
  drawWeights(panel, viewOf(reading, head, state));
}

function drawChoosers(panel, head) {
  const { kinds } = panel.result.reading;
  const [layers, heads] = kinds[head.kind].weights.shape;
  const chooser = (part, title, options) =>
    switchOf(`${part}${panel.suffix}`, title, options, head[part], (value) => move({ ...head, [part]: value }), part !== "kind");
  const numbered = (count) => upTo(count).map((index) => [index, index]);
  const named = Object.keys(kinds).map((kind) => [kind, kind[0].toUpperCase() + kind.slice(1)]);
  const naming = switchOf(`rows${panel.suffix}`, "Name rows by", CHOICES.rows, state.rows, (rows) => change({ rows }), true);
  panel.find(".choosers").replaceChildren(
    chooser("kind", "Kind of attention", named),
    chooser("layer", "Layer", numbered(layers)),
    chooser("head", "Head", numbered(heads)),
    head.kind === "cross" ? naming : "",
  );

  /** Another kind may have fewer layers or heads. */
  function move({ kind, layer, head: index }) {
    const { shape } = kinds[kind].weights;
    panel.change({ head: headName({ kind, layer: Math.min(layer, shape[0] - 1), head: Math.min(index, shape[1] - 1) }) });
  }
}

function drawWeights(panel, view) {
  const pinnedPiece = () => Math.min(panel.state.piece, view.pieces.length - 1);
  const showLines = drawLines(panel.find(".lines"), view, { hover, pin });
  const showHeatMap = drawHeatMap(panel.find(".heat-map"), view, { hover, pin });
  let shown = {};
  let pointed = null;
  // Scrolling takes the word from under the pointer. The reader is on the way to its steps, so stay on it.
  panel.onScroll = () => pointed !== null && pin(pointed);
  show(null);

  function show(row, column = null) {
    const pinned = view.rowOf(pinnedPiece());
    const active = row ?? pinned;
    const piece = active === pinned ? pinnedPiece() : view.queries.members[active][0];
    showHeatMap(active, column);
    panel.find(".readout").replaceChildren(...readout(view, active, column));
    if (shown.piece === piece && shown.pinned === pinned) return;
    shown = { piece, pinned };
    showLines(active, pinned);
    drawWorking(panel.find(".working"), view, piece, { group: `piece${panel.suffix}`, choose: pinPiece });
  }

  /** A pointer that rests while the page scrolls under it has not pointed at anything new. */
  function hover(event, row, column = null) {
    const hasMoved = event.screenX !== pointer.x || event.screenY !== pointer.y;
    if (!hasMoved || event.pointerType === "touch") return;
    pointed = row;
    show(row, column);
  }

  function pin(row, column = null) {
    const isPinned = row === view.rowOf(pinnedPiece());
    pinPiece(isPinned ? pinnedPiece() : view.queries.members[row][0], column);
  }

  function pinPiece(piece, column = null) {
    const isNew = piece !== pinnedPiece();
    pointed = null;
    if (isNew) panel.state.piece = piece;
    keepingFocus(panel.root, () => show(null, column));
    if (isNew) amendAddress();
  }
}

addEventListener("pointermove", (event) => Object.assign(pointer, { x: event.screenX, y: event.screenY }));
