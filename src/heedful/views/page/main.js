// The state of the page, and what is redrawn when it changes.

const PINNED_QUERY = ".queries [aria-pressed=true]";
const prefersDark = matchMedia("(prefers-color-scheme: dark)");
const state = {
  kind: null, // null shows the overview.
  layer: 0,
  head: 0,
  unit: "words",
  step: "written", // Whether a row of cross-attention is named by the token that it writes or the one it reads.
  piece: 1, // The pinned query is a piece, so that it outlives the switch between words and pieces.
  theme: "auto",
};

function update(changes = {}) {
  Object.assign(state, changes);
  document.documentElement.dataset.theme = state.theme === "auto" ? surroundingTheme() : state.theme;
  byId("overview").hidden = state.kind !== null;
  byId("head").hidden = state.kind === null;
  keepingFocus(() => (state.kind === null ? drawOverview(state, openHead) : drawHead()));
}

/** JupyterLab says whether its theme is light. Elsewhere the system decides. */
function surroundingTheme() {
  const light = window.frameElement?.ownerDocument.body.dataset.jpThemeLight ?? String(!prefersDark.matches);
  return light === "true" ? "light" : "dark";
}

/** Redrawing replaces the controls, so hand the focus to the successor of the one that had it. */
function keepingFocus(redraw) {
  const focused = document.activeElement;
  const wasQuery = focused?.matches(".queries *");
  redraw();
  if (!focused || focused.isConnected) return;
  const successor = wasQuery ? PINNED_QUERY : focused.id ? `#${focused.id}` : `[name=${focused.name}]:checked`;
  document.querySelector(successor)?.focus({ preventScroll: true });
}

function openHead(head) {
  update(head);
  byId("head").querySelector("nav").scrollIntoView({ block: "nearest" });
  document.querySelector(PINNED_QUERY).focus({ preventScroll: true });
}

function closeHead() {
  const id = tileId(state);
  update({ kind: null });
  byId(id).focus();
}

function drawHead() {
  const { title, roles, weights } = DATA.kinds[state.kind];
  const [layers, heads, pieces] = weights.shape;
  state.layer = Math.min(state.layer, layers - 1);
  state.head = Math.min(state.head, heads - 1);
  state.piece = Math.min(state.piece, pieces - 1);
  byId("head").dataset.kind = state.kind;
  byId("head-name").textContent = `${title}: layer ${state.layer}, head ${state.head}`;
  byId("head-role").textContent = roles[state.layer][state.head];
  drawChoosers(layers, heads);
  drawViews(viewOf(state));
}

function drawChoosers(layers, heads) {
  const upTo = (count) => Array.from({ length: count }, (_, index) => [index, index]);
  const kinds = Object.keys(DATA.kinds).map((kind) => [kind, kind[0].toUpperCase() + kind.slice(1)]);
  const steps = [["written", "Word written"], ["read", "Word read"]];
  byId("choosers").replaceChildren(
    setting("kind", kinds),
    setting("layer", upTo(layers), "Layer"),
    setting("head", upTo(heads), "Head"),
    ...(state.kind === "cross" ? [setting("step", steps, "Name rows by")] : []),
  );
}

/** The three views of a head all follow one query: the one pointed at, or else the pinned one. */
function drawViews(view) {
  const hasVectors = Boolean(DATA.kinds[view.kind].vectors);
  byId("steps-card").hidden = !hasVectors;
  const showLines = drawLines(view, { hover, pin });
  const showHeatMap = drawHeatMap(view, { hover, pin });
  let shown = null;
  hover(null);

  function hover(row, column = null) {
    const pinned = view.rowOf(state.piece);
    const active = row ?? pinned;
    const piece = active === pinned ? state.piece : view.queries.members[active][0];
    showHeatMap(active, column);
    if (shown?.piece === piece && shown.pinned === pinned) return;
    shown = { piece, pinned };
    showLines(active, pinned);
    if (hasVectors) drawSteps(view, piece, pinPiece);
  }

  function pin(row) {
    if (row !== view.rowOf(state.piece)) state.piece = view.queries.members[row][0];
    hover(null);
  }

  function pinPiece(piece) {
    state.piece = piece;
    keepingFocus(() => hover(null));
  }
}

function setting(name, options, caption) {
  return switchOf(name, options, state[name], (value) => update({ [name]: value }), caption);
}

function followSize() {
  let width = innerWidth;
  addEventListener("resize", () => {
    if (innerWidth !== width && state.kind !== null) update();
    width = innerWidth;
  });
  // In a notebook, grow the frame instead of scrolling inside it.
  const frame = window.frameElement;
  if (!frame) return;
  const fit = () => (frame.style.height = `${Math.ceil(document.body.getBoundingClientRect().height)}px`);
  new ResizeObserver(() => requestAnimationFrame(fit)).observe(document.body);
}

byId("settings").append(
  setting("unit", [["words", "Words"], ["pieces", "Pieces"]]),
  setting("theme", [["auto", "Auto"], ["light", "Light"], ["dark", "Dark"]]),
);
byId("back").onclick = closeHead;
addEventListener("keydown", (event) => event.key === "Escape" && state.kind !== null && closeHead());
prefersDark.addEventListener("change", () => update());
followSize();
update();
