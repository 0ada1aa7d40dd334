// A pane: the text as it reads, with each token shaded. Tokens are inline, so letters still join.

function drawFlow(pane, start, end) {
  const tokens = pane.within(start, end);
  const html = [];
  let [next, open] = [0, null];
  const close = () => {
    if (open !== null) html.push(`</span>${idLabel(pane, open)}`);
    open = null;
  };
  const addEmptyTokens = (byte) => {
    for (; next < tokens.length && pane.end(tokens[next]) <= byte; next++) {
      const token = tokens[next];
      if (pane.lengths[token]) continue;
      close();
      html.push(`<span ${pane.attributes(token, "empty")}>${marked(pane.piece(token))}</span>${idLabel(pane, token)}`);
    }
  };

  for (const [low, high, grapheme] of pane.source.graphemes(start, end)) {
    addEmptyTokens(low);
    const role = pane.turns?.find((turn) => turn.start === low)?.role;
    if (role) close(), html.push(`<span class="role">${escaped(role)}</span>`);
    const own = [];
    for (let at = next; at < tokens.length && pane.starts[tokens[at]] < high; at++) own.push(tokens[at]);
    const lost = pane.lost.within(low, high);
    const isLost = lost.length === 1 && lost[0][0] === low && lost[0][1] === high;
    const shown = isLost ? `<s class="${pane.lossOf(grapheme)}" data-span="${low},${high}">${marked(grapheme)}</s>` : marked(grapheme);
    const isWhole = own.length === 1 && pane.starts[own[0]] <= low && pane.end(own[0]) >= high;
    if (isWhole && (isLost || !lost.length)) {
      if (open !== own[0]) close(), html.push(`<span ${pane.attributes((open = own[0]))}>`);
      html.push(shown);
    } else if (!own.length) {
      close();
      html.push(`<span class="gap">${shown}</span>`);
    } else {
      const startsEarlier = open === own[0];
      if (startsEarlier) html.push("</span>"), (open = null);
      close();
      html.push(drawSplit(pane, own, lost, low, high, grapheme));
      next += own.filter((token) => pane.end(token) <= high).length;
    }
  }
  addEmptyTokens(end);
  close();
  return html.join("");
}

/** A character that is in several tokens: drawn once, over a bar with a part for each. */
function drawSplit(pane, tokens, lost, low, high, grapheme) {
  const bytesOf = (start, end) => Array.from(pane.source.bytes.subarray(start, end), (byte) => hex(byte)).join("");
  const parts = [
    ...tokens.map((token) => {
      const [start, end] = [Math.max(low, pane.starts[token]), Math.min(high, pane.end(token))];
      return { start, end, attributes: pane.attributes(token) };
    }),
    ...lost.map(([start, end]) => ({ start, end, attributes: `class="lost" data-span="${start},${end}"` })),
  ].sort((one, other) => one.start - other.start);
  const bar = parts.map(({ start, end, attributes }) =>
    `<span ${attributes} style="flex-grow:${end - start || 1}" data-hex="${bytesOf(start, end)}"></span>`);
  // Hex under every letter would break up the words.
  const style = /^[\p{L}\p{M}]/u.test(grapheme) ? "letter" : "sign";
  const ids = tokens.filter((token) => pane.end(token) <= high).map((token) => idLabel(pane, token));
  return `<span class="split ${style}"><span>${marked(grapheme)}</span><span class="bar">${bar.join("")}</span></span>${ids.join("")}`;
}

function idLabel(pane, token) {
  return pane.hasIds ? `<sub class="id" data-id="${pane.id(token)}"></sub>` : "";
}
