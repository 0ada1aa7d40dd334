// The token view: its layout, and what the pointer and the keys do.
// A focus is {span, pane?, token?}: some bytes, and the token that they came from, if any.

const NARROWEST_PANE = 330;

class View {
  /** `report(name, value)` hears of what belongs in the page's address: the mode and the pin. */
  constructor(parent, report = () => {}) {
    Object.assign(this, { report, mode: "panes", scrollers: [], hovered: null, pinned: null });
    this.root = Object.assign(document.createElement("div"), { className: "view hide-ids" });
    this.root.innerHTML = `<div class="toolbar">${drawToolbar()}</div>
      <div class="details" aria-live="polite"></div><div class="body"></div>`;
    parent.append(this.root);
    [this.toolbar, this.details, this.body] = this.root.children;
    this.toolbar.onclick = (event) => this.press(event.target.closest("button"));
    // Not on pointerover: a view that opens under a resting pointer must go on showing its pin.
    this.body.onpointermove = (event) => event.target !== this.under && this.hover(this.focusAt((this.under = event.target)));
    this.body.onpointerleave = () => this.hover((this.under = null));
    this.body.onmousedown = (event) => event.shiftKey && event.preventDefault();
    this.body.onclick = (event) => this.pin(this.focusAt(event.target), event.shiftKey);
    this.body.onkeydown = (event) => this.key(event);
    this.body.addEventListener("focusin", (event) => event.target.matches(":focus-visible") && this.move(event.target, 0, 0));
    this.body.addEventListener("scroll", (event) => this.scrolled(event.target), true);
    new ResizeObserver(() => this.model && this.body.clientWidth !== this.width && this.layOut(true)).observe(this.body);
  }

  show(bytes) {
    const [before, model] = [this.model, unpack(bytes)];
    const isSameRecord = before?.record === model.record && before?.text !== undefined;
    const isLed = model.start && model.start.turn !== before?.start?.turn;
    [this.model, this.hovered] = [model, null];
    this.pinned = before?.text === model.text && this.pinned ? this.focusOn(this.pinned.span) : null;
    if (isLed) [this.mode, this.pinned] = [model.start.mode ?? this.mode, model.start.pin && this.focusOn(model.start.pin)];
    this.layOut(isSameRecord && !isLed);
    if (isLed && this.pinned) this.reveal(this.pinned);
  }

  /** The focus for some bytes: a token, where one has just those. */
  focusOn([start, end]) {
    const { panes, source } = this.model;
    if (!(start >= 0 && start <= end && end <= source.size)) return null;
    const tokens = panes.map((pane) => (pane.error || pane.source !== source ? undefined : pane.within(start, Math.min(end, start + 1))
      .find((token) => pane.starts[token] === start && pane.end(token) === end)));
    const pane = tokens.findIndex((token) => token !== undefined);
    return pane < 0 ? { span: [start, end] } : { span: [start, end], pane, token: tokens[pane] };
  }

  layOut(keepPlace) {
    const { model, toolbar } = this;
    const top = this.scrollers[0];
    const [stretch, share] = keepPlace && top ? top.position() : [0, 0];
    const byte = top && keepPlace ? top.cuts[stretch] : 0;
    const sharesText = model.panes.every((pane) => pane.source === model.source);
    const isAligned = this.mode === "aligned" && sharesText;
    this.width = this.body.clientWidth;
    this.scrollers = isAligned ? this.layOutAligned() : this.layOutPanes();
    for (const scroller of this.scrollers) {
      scroller.update([Math.max(0, firstWhere(scroller.heights.length, (at) => scroller.cuts[at] > byte) - 1), share]);
    }
    for (const button of toolbar.querySelectorAll("[data-mode]")) button.ariaPressed = button.dataset.mode === this.mode;
    toolbar.querySelector('[data-switch="loss"]').hidden = !model.panes.some((pane) => pane.turns);
    toolbar.querySelector(".modes").hidden = !sharesText;
    toolbar.querySelector(".steps").hidden = !sharesText || model.panes.length < 2;
    toolbar.querySelector(".disagreement-count").textContent = counted(model.disagreements.count, "disagreement");
    this.light();
  }

  /** How much of the window's height the rest of the page takes. */
  get roomForOthers() {
    return this.model.isShort ? 470 : 345;
  }

  layOutPanes() {
    const { panes } = this.model;
    const rows = Math.ceil(panes.length / Math.max(1, Math.floor(this.width / NARROWEST_PANE)));
    this.body.style.gridTemplateColumns = `repeat(${Math.ceil(panes.length / rows) || 1}, minmax(0, 1fr))`;
    this.body.innerHTML = panes.map((pane, number) => `
      <section class="pane" data-pane="${number}" style="--colour:${pane.colour}">
        <header><span class="whose" title="${escaped(pane.name)}">${escaped(pane.name)}</span>${pane.summary()}</header>
        ${pane.error ? `<p class="error" role="alert">${escaped(pane.error)}</p>`
          : `<div class="flow" tabindex="0" role="group" aria-label="Tokens of ${escaped(pane.name)}"></div>`}
        ${pane.notices.map((notice) => `<footer>${escaped(notice)}</footer>`).join("")}
      </section>`).join("");
    const height = this.model.isPrinted ? 4000 : Math.max(110, (innerHeight - this.roomForOthers) / rows - 40);
    return [...this.body.querySelectorAll(".flow")].map((element) => {
      const pane = panes[element.parentElement.dataset.pane];
      const lineBytes = Math.max(10, element.clientWidth / 9);
      pane.source.flowCuts ??= pane.source.cuts(240, 1200);
      return Object.assign(new Scroller(element, {
        cuts: pane.source.flowCuts,
        draw: (start, end) => drawFlow(pane, start, end),
        guess: (start, end) => 27 * Math.ceil((end - start) / lineBytes),
        height,
        onDraw: () => this.light(),
      }), { pane });
    });
  }

  layOutAligned() {
    const { model } = this;
    this.body.style.gridTemplateColumns = "minmax(0, 1fr)";
    this.body.innerHTML = '<div class="aligned-view" tabindex="0" role="group" aria-label="Aligned tokens"></div>';
    const bytesALine = Math.max(16, Math.floor((this.width - NAME_WIDTH - 40) / BYTE_WIDTH));
    return [new Scroller(this.body.firstChild, {
      cuts: model.source.cuts(Math.ceil(bytesALine * 0.6), bytesALine),
      draw: (start, end) => drawAlignedLine(model, start, end),
      guess: () => ROW_HEIGHT * (model.panes.length + 2) + 6,
      height: model.isPrinted ? 4000 : Math.max(300, innerHeight - this.roomForOthers),
      onDraw: () => this.light(),
    })];
  }

  scrolled(element) {
    const leader = this.scrollers.find((scroller) => scroller.element === element);
    if (!leader?.wasMoved) return;
    leader.update();
    for (const other of this.scrollers) {
      if (other !== leader && other.cuts === leader.cuts) other.update(leader.position());
    }
  }

  focusAt(element) {
    const found = element.closest("[data-span], [data-token]") ?? element.closest(".split")?.querySelector("[data-token]");
    if (!found) return null;
    const pane = Number(found.closest("[data-pane]").dataset.pane);
    if (found.dataset.span) return { pane, span: found.dataset.span.split(",").map(Number), label: found.className };
    return this.tokenFocus(pane, Number(found.dataset.token));
  }

  tokenFocus(pane, token) {
    return { pane, token, span: this.model.panes[pane].span(token) };
  }

  hover(focus) {
    this.hovered = focus;
    this.light();
  }

  pin(focus, extend = false) {
    if (focus && extend && this.pinned) {
      const ends = [...focus.span, ...this.pinned.span];
      focus = { pane: focus.pane, span: [Math.min(...ends), Math.max(...ends)] };
    }
    const isAgain = focus && this.pinned && String([focus.span, focus.pane]) === String([this.pinned.span, this.pinned.pane]);
    if (!focus && !this.pinned) return;
    this.pinned = isAgain ? null : focus;
    this.light();
    const leading = this.model.panes.find((pane) => pane.source === this.model.source);
    this.report("pin", (leading && this.spanIn(leading, this.pinned)) ?? null);
  }

  /** The bytes in a pane that a focus stands for. Where texts differ, turns link them. */
  spanIn(pane, focus) {
    const origin = this.model.panes[focus?.pane];
    if (!focus || (origin?.source ?? this.model.source) === pane.source) return focus?.span;
    const [start, end] = focus.span;
    const turns = (origin ?? this.model.panes.find((other) => other.source === this.model.source))?.turns ?? [];
    // A template's token goes with the message nearest to it.
    const distance = (turn) => Math.max(turn.start - end, start - turn.end);
    const from = turns.reduce((best, turn) => (distance(turn) < distance(best) ? turn : best), turns[0]);
    const to = pane.turns?.find((turn) => turn.message === from?.message);
    if (!to || distance(from) >= 0) return to && [to.start, to.end];
    return [start, end].map((byte) => Math.min(to.end, Math.max(0, byte - from.start) + to.start));
  }

  light() {
    const { model, hovered, pinned } = this;
    for (const holder of this.body.querySelectorAll("[data-pane]")) {
      const number = Number(holder.dataset.pane);
      const pane = model.panes[number];
      const spans = { lit: this.spanIn(pane, hovered), held: this.spanIn(pane, pinned) };
      for (const element of holder.querySelectorAll("[data-token], [data-span]")) {
        const token = Number(element.dataset.token);
        const [low, high] = element.dataset.span?.split(",").map(Number) ?? pane.span(token);
        for (const [style, focus] of [["lit", hovered], ["held", pinned]]) {
          const span = spans[style];
          const isIt = focus?.pane === number && focus.token === token;
          element.classList.toggle(style, Boolean(isIt || (span && low < span[1] && high > span[0])));
        }
      }
    }
    const shown = hovered ?? pinned;
    this.details.innerHTML = drawDetails(model, shown, Boolean(pinned) && String(shown.span) === String(pinned.span));
  }

  reveal(focus) {
    for (const scroller of this.scrollers) {
      const span = scroller.pane ? this.spanIn(scroller.pane, focus) : focus.span;
      if (span) scroller.reveal(span[0], (box) => box.querySelector(focus === this.pinned ? ".held" : ".lit"));
    }
  }

  press(button) {
    const { mode, step, switch: marking } = button?.dataset ?? {};
    if (step) this.step(Number(step));
    if (marking) {
      button.ariaPressed = !this.root.classList.toggle(`hide-${marking}`);
      this.layOut(true);
    }
    if (mode) {
      this.mode = mode;
      this.layOut(true);
      if (this.pinned) this.reveal(this.pinned);
      this.report("mode", mode);
    }
  }

  step(direction) {
    const { disagreements } = this.model;
    const { count } = disagreements;
    if (!count) return;
    const here = this.pinned?.span[0] ?? -1;
    const following = firstWhere(count, (number) => disagreements.at(number)[0] > here - (direction < 0));
    const number = (following - (direction < 0) + count) % count;
    [this.hovered, this.pinned] = [null, null];
    this.pin({ span: disagreements.at(number), label: "disagreement" });
    this.reveal(this.pinned);
    this.toolbar.querySelector(".disagreement-count").textContent = `${number + 1} of ${counted(count, "disagreement")}`;
  }

  key(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const forward = this.model.source.isRightToLeft ? -1 : 1;
    const action = {
      ArrowRight: () => this.move(event.target, forward, 0),
      ArrowLeft: () => this.move(event.target, -forward, 0),
      ArrowDown: () => this.move(event.target, 0, 1),
      ArrowUp: () => this.move(event.target, 0, -1),
      Enter: () => this.pin(this.hovered, event.shiftKey),
      Escape: () => this.pin(null),
      n: () => this.step(1),
      p: () => this.step(-1),
    }[event.key.length === 1 ? event.key.toLowerCase() : event.key];
    if (!action) return;
    event.preventDefault();
    event.stopPropagation();
    action();
  }

  /** Go along a tokenizer's tokens, or across to the same bytes in another. */
  move(box, along, across) {
    const { panes } = this.model;
    const from = this.hovered ?? this.pinned;
    const usable = [...panes.keys()].filter((number) => panes[number].count);
    const here = Number(box.closest("[data-pane]")?.dataset.pane ?? from?.pane ?? usable[0]);
    const number = usable.at((Math.max(0, usable.indexOf(here)) + across) % usable.length);
    if (number === undefined) return;
    const pane = panes[number];
    const isOwn = from?.pane === number && from.token !== undefined;
    const token = isOwn ? from.token + along : pane.firstAt(this.spanIn(pane, from)?.[0] ?? 0);
    this.hover(this.tokenFocus(number, Math.max(0, Math.min(pane.count - 1, token))));
    this.reveal(this.hovered);
    if (across) this.body.querySelector(`[data-pane="${number}"] .flow`)?.focus({ preventScroll: true });
  }
}

/** Outside the app: a shadow root takes the place of the host's plain fallback. */
function mountAlone(host, stylesheet) {
  const root = host.attachShadow({ mode: "open" });
  root.append(Object.assign(document.createElement("style"), { textContent: stylesheet }));
  new View(root).show(Uint8Array.from(atob(host.dataset.tokens), (byte) => byte.charCodeAt(0)));
}
