// All that is shown of one model. The page has one panel, or two side by side.

const PINNED_QUERY = ".queries [aria-pressed=true]";
// A quick answer dims nothing, so the page does not flicker. A delay in CSS would repaint every head meanwhile.
const SLOW_MILLISECONDS = 500;

class Panel {
  result = {}; // A reading, or else an error or a hint.
  requested = null; // The text of the request that `result` answers.
  loading = null; // A promise, while the server is being asked.
  overviewShown = []; // All that the overview depended on when it was last drawn.
  playing = null;
  onScroll = null;

  constructor(index) {
    this.index = index;
    this.suffix = index ? "2" : "";
    this.root = byId("panel").content.firstElementChild.cloneNode(true);
    this.root.addEventListener("keydown", (event) => event.key === "Escape" && this.close());
    this.find(".back").onclick = () => this.close();
    if (LIVE) this.connect();
    else this.result = DATA.panels[index].result;
    const cover = new ResizeObserver(() => requestAnimationFrame(noteCover));
    for (const card of [".model", ".translation"]) cover.observe(this.find(card));
  }

  get state() {
    return state.panels[this.index];
  }

  /**
   * What the server said of the model whose answer is shown, which is not yet the one chosen while it is being asked.
   * A page that `heedful attention` wrote has no such thing.
   */
  get model() {
    return LIVE ? DATA.models.find(({ name }) => name === this.modelName) : DATA.panels[this.index].model;
  }

  get modelName() {
    return this.result.reading?.modelName ?? this.state.model;
  }

  get headsOff() {
    return LIVE ? this.state.off : this.result.reading.headsOff;
  }

  get openHead() {
    return this.result.reading ? headNamed(this.result.reading, this.state.head) : null;
  }

  find(selector) {
    return this.root.querySelector(selector);
  }

  connect() {
    const menu = this.find(".models");
    menu.append(...DATA.models.map(({ name }) => element("option", { value: name }, name)));
    menu.onchange = () => this.change({ model: menu.value, step: null, target: null, off: [] });
    const box = this.find(".translation textarea");
    connectBox(box, `target${this.suffix}`, (text) => (this.state.target = text));
    box.onblur = () => this.state?.target?.trim() === "" && this.change({ target: null });
    connectSnapshots(this);
  }

  change(changes, name = null) {
    Object.assign(this.state, changes);
    writeAddress(name);
    this.update();
  }

  /** On the word that shows its role, if it has one. */
  open(head, role = null) {
    const { reading } = this.result;
    const [usual, asked] = [rowOfRole(reading, head), rowOfRole(reading, head, role)];
    letGo();
    this.change(usual === null ? { head } : { head, piece: asked === usual ? null : asked });
    this.find(".head-view nav").scrollIntoView({ block: "nearest" });
    this.find(PINNED_QUERY).focus({ preventScroll: true });
    this.find(PINNED_QUERY).scrollIntoView({ block: "nearest" });
  }

  close() {
    if (!this.openHead) return;
    const name = headName(this.openHead);
    letGo();
    this.change({ head: null });
    this.find(`[data-key="${name}"]`).focus();
  }

  /** Draw at once what can be drawn, and again when the server has answered. */
  update() {
    if (LIVE && !this.loading && this.isOutOfDate()) this.loading = this.load();
    this.draw();
  }

  isOutOfDate() {
    return this.root.isConnected && JSON.stringify(requestOf(this.state)) !== this.requested;
  }

  /** One request at a time: what the user asks for meanwhile is skipped, but for the last. */
  async load() {
    const dimming = setTimeout(() => this.root.classList.add("is-slow"), SLOW_MILLISECONDS);
    do {
      const request = requestOf(this.state);
      this.result = await fetchResult(request);
      this.requested = JSON.stringify(request);
      if (!this.isOutOfDate()) this.loading = null;
      if (this.root.isConnected) this.draw();
      drawTitle();
    } while (this.loading);
    clearTimeout(dimming);
    this.root.classList.remove("is-slow");
  }

  draw() {
    keepingStill(() => keepingFocus(this.root, () => this.drawParts()));
  }

  drawParts() {
    const { reading } = this.result;
    const head = this.openHead;
    this.onScroll = null;
    this.root.setAttribute("aria-busy", Boolean(this.loading));
    this.drawModel();
    drawTranslation(this);
    this.drawMessages();
    drawSnapshots(this);
    drawPredictions(this);
    drawAlternatives(this);
    this.root.classList.toggle("has-side", Boolean(this.find(".side > :not([hidden])")));
    this.find(".heads").hidden = !reading;
    this.find(".overview").hidden = Boolean(head);
    this.find(".head-view").hidden = !head;
    noteCover();
    if (head) drawHead(this, head);
    else if (reading) drawOverview(this);
  }

  drawModel() {
    const { model, modelName } = this;
    const hasChoice = LIVE && (DATA.models.length > 1 || !model);
    this.find(".model").hidden = !hasChoice && !modelName;
    this.find(".model label").hidden = !hasChoice;
    this.find(".models").value = this.state.model;
    // The menu gives the name, unless it has already moved on to another model.
    this.find(".model-name").classList.toggle("pictured", hasChoice && modelName === this.state.model);
    this.find(".model-name").textContent = modelName;
    this.find(".about").textContent = model?.about ?? "";
  }

  drawMessages() {
    const { reading, error, hint } = this.result;
    const messages = (reading?.warnings ?? []).map((text) => element("p", { class: "warning" }, ...withCode(text)));
    if (hint) messages.push(element("p", {}, hint));
    if (error) messages.push(element("p", { class: "error" }, ...withCode(error)));
    // A model without a translation has no other place for this.
    if (this.find(".translation").hidden && this.headsOff.length) messages.push(headsOffLine(this));
    const place = this.find(".messages");
    // A screen reader would read the same alert again at every redraw.
    if (place.textContent !== messages.map((message) => message.textContent).join("")) place.replaceChildren(...messages);
  }
}
