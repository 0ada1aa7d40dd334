// All that there is to say about the token or the bytes under the pointer.

const MOST_BYTES = 24;
const MOST_CHARACTERS = 8;

function drawDetails(model, focus, isPinned) {
  if (!focus) {
    return `<p class="hint">Point at a token to see its id and bytes. Click to select it, Shift-click to
      extend. Keys: arrows move, Enter pins, N and P go to the next and previous disagreement.</p>`;
  }
  const pane = model.panes[focus.pane];
  const source = pane?.source ?? model.source;
  const [start, end] = focus.span;
  const [low, high] = start < end ? source.widened(start, end) : focus.span;
  const fact = (name, html) => `<span class="fact" data-fact="${name}"><b>${name}</b> <span>${html}</span></span>`;
  const more = (isCut) => (isCut ? " …" : "");
  const line = (text) => `<bdi class="piece">${marked(text).replaceAll("\n", "")}</bdi>`;

  const facts = [];
  if (focus.token !== undefined) {
    facts.push(
      `<span class="whose" style="--colour:${pane.colour}">${escaped(pane.name)}</span>`,
      fact("piece", line(pane.piece(focus.token).slice(0, 80).toWellFormed())),
      fact("id", pane.id(focus.token) ?? "none yet"),
      fact("kind", pane.kind(focus.token)),
      pane.turns ? fact("loss", pane.loss.within(start, Math.max(end, start + 1)).length ? "yes" : "no") : "",
    );
  } else {
    const shown = source.widened(low, Math.min(high, low + 60));
    facts.push(fact(focus.label ?? "text", line(source.slice(...shown)) + more(shown[1] < high)));
  }
  const bytes = Array.from(source.bytes.subarray(start, Math.min(end, start + MOST_BYTES)), (byte) => hex(byte));
  facts.push(
    fact("bytes", `${start}–${end}`),
    fact("characters", `${source.charactersBefore(low)}–${source.charactersBefore(high)}`),
    fact("hex", (bytes.join(" ") || "none") + more(end - start > MOST_BYTES)),
    focus.token !== undefined && pane.lost.within(start, end).length ? '<span class="error">has lost text</span>' : "",
    isPinned ? '<span class="pin">selected</span>' : "",
  );
  const characters = [...source.slice(...source.widened(low, Math.min(high, low + 4 * MOST_CHARACTERS + 1)))];
  const points = characters.slice(0, MOST_CHARACTERS).map((character) =>
    `<span><code>U+${hex(character.codePointAt(0), 4).toUpperCase()}</code> ${escaped(model.names[character].toLowerCase())}</span>`);
  const notes = (model.notes ?? []).filter((note) => note.start < end && note.end > start)
    .map((note) => `<span class="note"><b>${escaped(note.author)}</b> ${escaped(note.text)}</span>`);
  return `<p>${facts.join("")}</p>
    <p class="points">${notes.join("")}${points.join("")}${more(characters.length > MOST_CHARACTERS)}</p>`;
}
