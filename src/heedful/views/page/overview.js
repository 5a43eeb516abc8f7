// Every head at a glance.

const EXPLANATIONS = {
  encoder: "Each source word looks at the whole source.",
  decoder: "Each target word looks back, never ahead.",
  cross: "Each step of the decoder looks at the source.",
};

function drawOverview(state, open) {
  byId("kinds").replaceChildren(...Object.keys(DATA.kinds).map((kind) => kindCard({ ...state, kind }, open)));
}

function kindCard(state, open) {
  const { title, roles } = DATA.kinds[state.kind];
  const buttons = roles.flatMap((row, layer) => row.map((role, head) => tile({ ...state, layer, head }, role, open)));
  const grid = element("div", { class: "tiles", role: "group", "aria-label": title }, ...buttons);
  moveByArrows(buttons, () => getComputedStyle(grid).gridTemplateColumns.split(" ").length);
  return element(
    "section",
    { class: "card", "data-kind": state.kind, style: `--heads: ${roles[0].length}` },
    element("h2", {}, title),
    element("p", { class: "note" }, EXPLANATIONS[state.kind]),
    grid,
  );
}

function tile(state, role, open) {
  const { kind, layer, head } = state;
  const button = element(
    "button",
    { type: "button", class: "tile", id: tileId(state), "aria-label": `Layer ${layer}, head ${head}. ${role}` },
    weightCanvas(viewOf(state)),
    element("b", {}, `L${layer} · H${head}`),
    element("span", {}, role),
  );
  button.onclick = () => open({ kind, layer, head });
  return button;
}

function tileId({ kind, layer, head }) {
  return `${kind}-${layer}-${head}`;
}
