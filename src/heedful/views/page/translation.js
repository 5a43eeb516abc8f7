// The translation, and what the user's changes have done to it.

const HEADS_NAMED = 4;

function drawTranslation(panel) {
  const { reading } = panel.result;
  const card = panel.find(".translation");
  card.hidden = !(panel.model?.translates ?? reading?.kinds.cross);
  const text = (LIVE ? panel.state.target : null) ?? reading?.target ?? "";
  showInField(card.querySelector(".field"), text);
  card.querySelector(".language").textContent = panel.model?.target ?? "Translation";
  const lines = [authorLine(panel), effectLine(panel.result), headsOffLine(panel)];
  panel.find(".effects").replaceChildren(...(card.hidden ? [] : lines.filter(Boolean)));
}

/** Assigning to a box moves its caret, so a box that already has the text is left alone. */
function showInField(field, text) {
  const box = field.querySelector("textarea");
  field.querySelector(".text").textContent = text;
  if (box.value !== text) box.value = text;
}

/** Whose translation this is. */
function authorLine(panel) {
  const { reading } = panel.result;
  if (LIVE && panel.state.target === null) {
    const hint = "The model’s own translation. Edit it to see how the model reads yours.";
    return reading && !panel.result.withEveryHead ? element("p", { class: "tool" }, hint) : null;
  }
  if (!LIVE && !reading.targetIsGiven) return null;
  const own = reading?.alternatives[0]?.text;
  const differs = own !== undefined && own !== reading.target;
  return element(
    "p",
    {},
    "The model is reading a given translation. ",
    ...(differs ? ["By itself it writes: ", marked(own, reading.target)] : []),
    button("link live tool", "own", () => panel.change({ target: null }), {}, "Use the model’s own"),
  );
}

function headsOffLine(panel) {
  const names = panel.headsOff;
  // This hint holds the line's place, so that the first switch does not move the heads under the pointer.
  const hint = "Every head is on. Switch some off below, and the translation follows.";
  if (!names.length) return LIVE ? element("p", { class: "tool all-on" }, hint) : null;
  const more = names.length > HEADS_NAMED ? ` and ${names.length - HEADS_NAMED} more` : "";
  return element(
    "p",
    {},
    element("b", {}, names.length === 1 ? "1 head is off: " : `${names.length} heads are off: `),
    `${names.slice(0, HEADS_NAMED).join(", ")}${more}.`,
    button("link live tool", "all-on", () => panel.change({ off: [] }), {}, "Switch all on"),
  );
}

/** Most single heads change no word, so the change in probability is shown too. */
function effectLine({ reading, withEveryHead }) {
  if (!withEveryHead) return null;
  if (withEveryHead.target !== reading.target) {
    return element("p", {}, "With every head on: ", marked(withEveryHead.target, reading.target));
  }
  if (reading.logProbability === null) return element("p", {}, "The words are the same as with every head on.");
  const before = chance(withEveryHead.logProbability);
  const after = chance(reading.logProbability);
  const change = before === after ? `is still ${after}` : `went from ${before} to ${after}`;
  const advice = LIVE && !reading.targetIsGiven ? " Try more heads, or a whole layer." : "";
  return element("p", {}, `The words are the same, and their probability ${change}.`, element("span", { class: "tool" }, advice));
}

/** `text`, with a mark on the words that `other` lacks. */
function marked(text, other) {
  const words = (sentence) => [...new Intl.Segmenter("und", { granularity: "word" }).segment(sentence)];
  const known = new Set(words(other).map(({ segment }) => segment));
  const parts = words(text).map(({ segment }) => (known.has(segment) || !segment.trim() ? segment : element("mark", {}, segment)));
  return element("q", { dir: "auto" }, ...parts);
}
