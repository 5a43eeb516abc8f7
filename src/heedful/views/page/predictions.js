// How likely each piece was, what else could have come there, and the translations that beam search found.

const WORDS_QUOTED = 3;
const MARKS_EXPLAINED = "A · joins a piece to the one before, and </s> ends the text.";

function drawPredictions(panel) {
  const predictions = panel.result.reading?.predictions ?? [];
  panel.find(".predictions").hidden = !predictions.length;
  if (!predictions.length) return;
  const { reading } = panel.result;
  // A language model's last step has written nothing yet. It has no probability, and is the one shown first.
  const logs = predictions.map(({ logProbability }) => logProbability ?? -Infinity);
  const asked = panel.state.next;
  const step = asked !== null && asked < logs.length ? asked : logs.indexOf(Math.min(...logs));

  const chips = logs.map((log, index) => {
    const attributes = { style: shareOf(log), "aria-pressed": index === step };
    const share = element("small", {}, log === -Infinity ? "next" : `${Math.round(100 * Math.exp(log))}%`);
    const piece = element("bdi", {}, predictions[index].piece);
    return button("chip", `chip-${index}`, () => chooseStep(panel, index), attributes, piece, share);
  });
  moveByArrows(chips, step);
  panel.find(".chips").replaceChildren(...chips);
  panel.find(".next").replaceChildren(...likeliestPieces(reading, step));
}

/** A step of the decoder is also a row of its heads, so an open head follows. */
function chooseStep(panel, step) {
  panel.state.next = step;
  if (panel.openHead && panel.openHead.kind !== "encoder") panel.state.piece = step;
  panel.draw();
  amendAddress();
}

function likeliestPieces(reading, step) {
  const pieces = reading.predictions.map(({ piece }) => piece);
  const { logProbability, likeliest } = reading.predictions[step];
  const isListed = logProbability === null || likeliest.some(({ taken }) => taken);
  const listed = isListed ? likeliest : [...likeliest, { piece: pieces[step], logProbability, taken: true }];
  const rows = listed.map((each) =>
    element(
      "div",
      { class: each.taken ? "choice taken" : "choice", style: shareOf(each.logProbability) },
      element("bdi", {}, each.piece),
      element("span", {}, chance(each.logProbability)),
    ),
  );
  const words = pieces.slice(0, step).join(" ").replaceAll(" ·", "").replace(/␣(?=\S)/g, "").split(" ");
  const recent = (words.length > WORDS_QUOTED ? "… " : "") + words.slice(-WORDS_QUOTED).join(" ");
  const place = step ? ["after ", quoted(recent)] : ["at the start"];
  return [
    note("The likeliest pieces ", ...place, ":"),
    ...rows,
    element("p", { class: "note whole" }, `All the pieces together: ${chance(reading.logProbability)}. `, MARKS_EXPLAINED),
  ];
}

function shareOf(logProbability) {
  return `--share: ${100 * Math.exp(logProbability)}%`;
}

function drawAlternatives(panel) {
  const alternatives = panel.result.reading?.alternatives ?? [];
  panel.find(".alternatives").hidden = alternatives.length < 2;
  const rows = alternatives.map(({ text, logProbability }, rank) => {
    const className = text === panel.result.reading.target ? "choice taken" : "choice";
    const parts = [marked(text, alternatives[0].text), element("span", {}, chance(logProbability))];
    if (!LIVE) return element("div", { class: className }, ...parts);
    const show = () => panel.change({ target: rank ? text : null });
    return button(className, `found-${rank}`, show, { title: "Show this translation’s attention" }, ...parts);
  });
  if (LIVE) moveByArrows(rows, 0);
  panel.find(".found").replaceChildren(...rows);
}
