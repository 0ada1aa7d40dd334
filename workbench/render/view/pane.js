// The payload that payload.py packs, and one tokenizer's tokens in it.

function unpack(bytes) {
  const size = new DataView(bytes.buffer, bytes.byteOffset).getUint32(0, true);
  const header = JSON.parse(decoder.decode(bytes.subarray(4, 4 + size)));
  let cursor = bytes.byteOffset + 4 + size;
  const take = ([width, count]) => {
    const Numbers = { 1: Uint8Array, 2: Uint16Array, 4: Uint32Array }[width];
    return new Numbers(bytes.buffer.slice(cursor, (cursor += width * count)));
  };
  const source = new Source(header.text);
  const panes = header.panes.map((about) => new Pane(about, take, source, header));
  return { ...header, source, panes, disagreements: new Ranges(take(header.disagreements)) };
}

class Pane {
  constructor(about, take, shared, header) {
    Object.assign(this, about, { kindNames: header.kinds, count: 0 });
    this.source = about.text == null ? shared : new Source(about.text);
    if (about.error) return;
    for (const [name, shape] of Object.entries(about.arrays)) this[name] = take(shape);
    this.count = this.steps.length;
    this.starts = new Uint32Array(this.count);
    for (let token = 0, at = 0; token < this.count; token++) this.starts[token] = at += this.steps[token];
    this.lost = new Ranges(this.lost);
    this.loss = new Ranges(about.loss ?? []);
    this.notes = (header.notes ?? []).filter((note) => note.end > note.start);
  }

  end(token) {
    return this.starts[token] + this.lengths[token];
  }

  span(token) {
    return [this.starts[token], this.end(token)];
  }

  piece(token) {
    return this.pieces[this.pieceIndex[token]];
  }

  id(token) {
    return this.hasIds ? this.ids[this.pieceIndex[token]] : null;
  }

  kind(token) {
    return this.kindNames[this.kinds[this.pieceIndex[token]]];
  }

  /** The first token that ends after the byte, or has no width and stands at it. */
  firstAt(byte) {
    let token = firstWhere(this.count, (at) => this.starts[at] >= byte);
    while (token > 0 && (this.end(token - 1) > byte || this.starts[token - 1] === this.starts[token])) token--;
    while (token < this.count && this.lengths[token] && this.end(token) <= byte) token++;
    return token;
  }

  /** The tokens in a range, with those of no width at its start, or at the end of the text. */
  within(start, end) {
    const found = [];
    const last = end === this.source.size ? end : end - 1;
    for (let token = this.firstAt(start); this.starts[token] <= last; token++) found.push(token);
    return found;
  }

  notesOn(start, end) {
    return this.notes.filter((note) => note.start < end && note.end > start);
  }

  /** The attributes that make an element stand for a token. */
  attributes(token, more = "") {
    const [start, end] = this.span(token);
    const noted = this.notesOn(start, end).length ? " noted" : "";
    const learnt = this.loss.within(start, Math.max(end, start + 1)).length ? " learnt" : "";
    const shade = token % 2 ? "odd" : "even";
    return `class="token ${this.kind(token)} ${shade}${noted}${learnt} ${more}" data-token="${token}"`;
  }

  /** "lost", or the milder "dropped" for punctuation that an option drops. */
  lossOf(text) {
    return this.dropsPunctuation && /^\p{P}+$/u.test(text) ? "dropped" : "lost";
  }

  summary() {
    if (this.error) return "";
    const gone = { lost: 0, dropped: 0 };
    for (const [start, end] of this.lost.within(0, this.source.size)) {
      for (const character of this.source.slice(start, end)) gone[this.lossOf(character)]++;
    }
    const unknownKind = this.kindNames.indexOf("unknown");
    let unknown = 0;
    for (const piece of this.pieceIndex) if (this.kinds[piece] === unknownKind) unknown++;
    return [
      `<span>${counted(this.count, "token")}</span>`,
      gone.dropped && `<span>${counted(gone.dropped, "mark")} dropped</span>`,
      gone.lost && `<span class="alarm">${counted(gone.lost, "character")} lost</span>`,
      unknown && `<span class="alarm">${unknown.toLocaleString("en")} unknown</span>`,
    ].filter(Boolean).join("");
  }
}
