// The aligned view: a row for each tokenizer over one byte ruler. All rows wrap together.

const BYTE_WIDTH = 10;
const NAME_WIDTH = 132;
const ROW_HEIGHT = 26;

function drawAlignedLine(model, start, end) {
  const { source, panes } = model;
  const place = (low, high) =>
    `style="inset-inline-start:${(low - start) * BYTE_WIDTH}px;width:${(high - low) * BYTE_WIDTH}px"`;
  const ticks = [];
  for (let byte = Math.ceil(start / 10) * 10; byte < end; byte += 10) {
    ticks.push(`<span class="tick" ${place(byte, byte)}>${byte}</span>`);
  }
  const shades = model.disagreements.within(start, end).map((range) => `<span class="disputed" ${place(...range)}></span>`);
  const rows = panes.map((pane, number) => {
    const boxes = pane.error ? [`<span class="error">${escaped(pane.error)}</span>`] : [];
    for (const [low, high] of pane.error ? [] : pane.lost.within(start, end)) {
      const loss = pane.lossOf(source.slice(low, high));
      boxes.push(`<s class="${loss}" data-span="${low},${high}" ${place(low, high)}>${ruled(source, low, high)}</s>`);
    }
    for (const group of pane.error ? [] : sharingBytes(pane, pane.within(start, end))) {
      const [low, high] = [Math.max(start, pane.starts[group[0]]), Math.min(end, pane.end(group[0]))];
      const each = (high - low) / group.length;
      boxes.unshift(...group.map((token, at) => {
        const label = group.length > 1 ? `<span>${marked(pane.piece(token))}</span>` : ruled(source, low, high);
        return `<span ${pane.attributes(token, each ? "" : "empty")} ${place(low + at * each, low + (at + 1) * each)}>${each ? label : ""}</span>`;
      }));
    }
    return `<div class="row" data-pane="${number}" style="--colour:${pane.colour}">
      <span class="name" title="${escaped(pane.name)}">${escaped(shortName(pane.name))}</span><div class="staff">${boxes.join("")}</div></div>`;
  });
  return `<div class="aligned-line" dir="${source.isRightToLeft ? "rtl" : "ltr"}">
    <div class="shades">${shades.join("")}</div>
    <div class="row ruler"><span class="name"></span><div class="staff">${ticks.join("")}</div></div>
    <div class="row"><span class="name">text</span><div class="staff"><span ${place(start, end)}>${ruled(source, start, end)}</span></div></div>
    ${rows.join("")}</div>`;
}

const shortName = (name) => (name.length > 16 ? name.split("/").at(-1) : name);

/** Tokens grouped where normalization made several from the same bytes. */
function sharingBytes(pane, tokens) {
  const groups = [];
  for (const token of tokens) {
    const last = groups.at(-1)?.[0];
    if (last !== undefined && String(pane.span(last)) === String(pane.span(token))) groups.at(-1).push(token);
    else groups.push([token]);
  }
  return groups;
}

/** A range drawn with each character over its own bytes, and part of a character as hex. */
function ruled(source, start, end) {
  let [low, high] = [start, end];
  while (low < end && source.isInsideCharacter(low)) low++;
  while (high > low && source.isInsideCharacter(high)) high--;
  const cell = (bytes, style, html) => `<span class="${style}" style="width:${bytes * BYTE_WIDTH}px">${html}</span>`;
  const partial = (from, to) => Array.from(source.bytes.subarray(from, to), (byte) => cell(1, "hex", hex(byte))).join("");
  const runs = [];
  for (const [from, to, grapheme] of source.graphemes(low, high)) {
    const style = /^[!-~]$/.test(grapheme) ? "ascii" : SHAPED.test(grapheme) ? "shaped" : "single";
    const last = runs.at(-1);
    if (last?.style === style && style !== "single") (last.bytes += to - from), (last.text += grapheme);
    else runs.push({ style, bytes: to - from, text: grapheme });
  }
  const whole = runs.map((run) => cell(run.bytes, run.style, marked(run.text).replace("\n", "")));
  return partial(start, low) + whole.join("") + partial(high, end);
}
