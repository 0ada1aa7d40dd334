// A text addressed by UTF-8 byte, and how each of its characters is drawn.

const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
const segmenter = new Intl.Segmenter(undefined, { granularity: "grapheme" });
const ENTITIES = { "&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;" };
const escaped = (text) => String(text).replace(/[&<>"]/g, (mark) => ENTITIES[mark]);
const hex = (number, digits = 2) => number.toString(16).padStart(digits, "0");
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const utf8Length = (point) => (point < 0x80 ? 1 : point < 0x800 ? 2 : point < 0x10000 ? 3 : 4);

const RIGHT_TO_LEFT = /^[^\p{L}]*[\p{sc=Arabic}\p{sc=Hebrew}\p{sc=Syriac}\p{sc=Thaana}\p{sc=Nko}]/u;
// Scripts whose letters take their shape or their place from their neighbours.
const SHAPED = /[\u0590-\u109f\u1780-\u18af\ufb1d-\ufdff\ufe70-\ufefc]/;
const UNSEEN = /[\p{White_Space}\p{Cc}\p{Default_Ignorable_Code_Point}]/gu;
const EMOJI = /\p{Extended_Pictographic}|\u20e3/u;
const BLANKS = { " ": "·", "\t": "→", "\n": "↵", "\u00a0": "°", "\u202f": "°" };
const LABELS = {
  "\r": "CR", "\u00ad": "SHY", "\u200b": "ZWSP", "\u200c": "ZWNJ", "\u200d": "ZWJ",
  "\u200e": "LRM", "\u200f": "RLM", "\u2060": "WJ", "\ufeff": "BOM", "\ufe0f": "VS16",
};

/** Escaped text with a mark for each character that draws nothing. */
function marked(text) {
  if (EMOJI.test(text) && [...segmenter.segment(text)].length === 1) return escaped(text);
  return escaped(text).replace(UNSEEN, (unseen) => {
    const blank = BLANKS[unseen] ?? (/\p{Zs}/u.test(unseen) && "␣");
    if (unseen === "\n") return `<i class="blank line-end">${blank}</i>\n`;
    if (blank) return `<i class="blank" data-mark="${blank}">${unseen}</i>`;
    // A joiner stays, to shape its neighbours. A bidi control must not reorder the view.
    const kept = /[\u200c\u200d]/.test(unseen) ? unseen : "";
    const label = LABELS[unseen] ?? hex(unseen.codePointAt(0)).toUpperCase();
    return `${kept}<i class="unseen" data-mark="${label}"></i>`;
  });
}

class Source {
  constructor(text) {
    this.text = text;
    this.bytes = new TextEncoder().encode(text);
    this.size = this.bytes.length;
    this.isRightToLeft = RIGHT_TO_LEFT.test(text.slice(0, 400));
  }

  isInsideCharacter(byte) {
    return (this.bytes[byte] & 0xc0) === 0x80;
  }

  /** The whole characters that the range touches. */
  widened(start, end) {
    while (this.isInsideCharacter(start)) start--;
    while (this.isInsideCharacter(end)) end++;
    return [start, end];
  }

  slice(start, end) {
    return decoder.decode(this.bytes.subarray(start, end));
  }

  charactersBefore(byte) {
    let count = 0;
    for (let at = 0; at < byte; at++) if (!this.isInsideCharacter(at)) count++;
    return count;
  }

  /** [start, end, text] of each grapheme in a range of whole characters. */
  graphemes(start, end) {
    const text = this.slice(start, end);
    const parts = text.length === end - start ? text : Array.from(segmenter.segment(text), (part) => part.segment);
    const found = [];
    for (const part of parts) {
      for (const own of part === "\r\n" ? part : [part]) {
        let length = 0;
        for (const character of own) length += utf8Length(character.codePointAt(0));
        found.push([start, (start += length), own]);
      }
    }
    return found;
  }

  /** Where to cut the text into stretches of `least` to `most` bytes: at a line end, else a space. */
  cuts(least, most) {
    const cuts = [0];
    for (let start = 0; start < this.size; cuts.push(start)) {
      const window = this.bytes.subarray(start + least, start + most);
      const [lineEnd, space] = [window.indexOf(10), window.lastIndexOf(32)];
      if (lineEnd >= 0) start += least + lineEnd + 1;
      else if (start + most >= this.size) start = this.size;
      else if (space >= 0) start += least + space;
      else start = this.graphemeStartNear(start, start + most);
    }
    return cuts;
  }

  graphemeStartNear(after, byte) {
    const [low, high] = this.widened(Math.max(after, byte - 48), byte + 1);
    const start = this.graphemes(low, high).at(-1)[0];
    return start > after ? start : high;
  }
}

/** The first position in [0, count) at which `isReached` holds, or `count`. */
function firstWhere(count, isReached) {
  let low = 0;
  while (low < count) {
    const middle = (low + count) >> 1;
    if (isReached(middle)) count = middle;
    else low = middle + 1;
  }
  return low;
}

/** Sorted byte ranges, stored flat: start, end, start, end… */
class Ranges {
  constructor(flat) {
    this.flat = flat;
    this.count = flat.length / 2;
  }

  at(number) {
    return [this.flat[2 * number], this.flat[2 * number + 1]];
  }

  firstEndingAfter(byte) {
    return firstWhere(this.count, (number) => this.flat[2 * number + 1] > byte);
  }

  /** The parts of the ranges that lie within another. */
  within(start, end) {
    const found = [];
    for (let number = this.firstEndingAfter(start); this.flat[2 * number] < end; number++) {
      const [low, high] = this.at(number);
      found.push([Math.max(low, start), Math.min(high, end)]);
    }
    return found;
  }
}
