// A scrolling box that holds only the stretches of text that are in view.

class Scroller {
  /** `draw(start, end)` gives a stretch's HTML, `guess(start, end)` its height until it is drawn. */
  constructor(element, { cuts, draw, guess, height, onDraw }) {
    Object.assign(this, { element, cuts, draw, height, onDraw, drawn: new Map() });
    this.heights = cuts.slice(1).map((end, number) => guess(cuts[number], end));
    element.style.maxHeight = `${height}px`;
    element.innerHTML = "<div></div>";
    this.content = element.firstChild;
  }

  topOf(stretch) {
    let top = 0;
    for (let number = 0; number < stretch; number++) top += this.heights[number];
    return top;
  }

  /** The stretch at the top of the box, and how far into it the box is scrolled. */
  position() {
    let [stretch, offset] = [0, this.element.scrollTop];
    while (stretch < this.heights.length - 1 && offset >= this.heights[stretch]) offset -= this.heights[stretch++];
    return [stretch, offset / (this.heights[stretch] || 1)];
  }

  /** Draw what is in view at a position, by default the present one. */
  update([first, share] = this.position()) {
    const { content, element, heights } = this;
    const wanted = new Map();
    const mustPlace = arguments.length > 0 || !this.drawn.has(first);
    let previous = null;
    for (let stretch = first, filled = 0; stretch < heights.length && filled < this.height + 40; stretch++) {
      let block = this.drawn.get(stretch);
      if (!block) {
        block = Object.assign(document.createElement("div"), { className: "stretch" });
        block.innerHTML = this.draw(this.cuts[stretch], this.cuts[stretch + 1]);
        const next = [...this.drawn].find(([number]) => number > stretch)?.[1];
        content.insertBefore(block, previous ? previous.nextSibling : (next ?? null));
        heights[stretch] = block.getBoundingClientRect().height || heights[stretch];
      }
      wanted.set(stretch, (previous = block));
      filled += heights[stretch] * (stretch === first ? 1 - share : 1);
    }
    const hasNew = [...wanted.keys()].some((stretch) => !this.drawn.has(stretch));
    for (const [stretch, block] of this.drawn) if (!wanted.has(stretch)) block.remove();
    this.drawn = wanted;
    const top = this.topOf(first);
    content.style.paddingTop = `${top}px`;
    content.style.paddingBottom = `${this.topOf(heights.length) - this.topOf(first + wanted.size)}px`;
    // A guessed height has become a measured one: keep the same place in view.
    if (mustPlace) element.scrollTop = top + share * (heights[first] ?? 0);
    this.settledAt = element.scrollTop;
    if (hasNew) this.onDraw();
  }

  /** Whether the last scroll event came from the user, and not from `update`. */
  get wasMoved() {
    return this.element.scrollTop !== this.settledAt;
  }

  reveal(byte, find) {
    const stretch = Math.max(0, firstWhere(this.heights.length, (number) => this.cuts[number] > byte) - 1);
    if (!this.drawn.has(stretch)) this.update([stretch, 0]);
    const target = find(this.element)?.getBoundingClientRect();
    const box = this.element.getBoundingClientRect();
    if (target && (target.top < box.top || target.bottom > box.bottom)) {
      this.element.scrollTop += target.top - box.top - box.height / 3;
      this.update();
    }
  }
}
