// The switch between the views, the way through the disagreements, and the legend.

// Each entry of the legend is also the switch for its marking.
const LEGEND = [
  ["whitespace", '<span class="token whitespace"><i class="blank" data-mark="·"> </i></span>'],
  ["punctuation", '<span class="token punctuation">,</span>'],
  ["bytes", '<span class="token bytes">f0</span>'],
  ["special", '<span class="token special">s</span>'],
  ["unknown", '<span class="token unknown">u</span>'],
  ["lost", '<s class="lost">x</s>'],
  ["loss", '<span class="token learnt">a</span>'],
  ["ids", '<sub class="id" data-id="42"></sub>'],
];

function drawToolbar() {
  const switches = LEGEND.map(([name, sample]) =>
    `<button data-switch="${name}" aria-pressed="${name !== "ids"}" title="Show or hide this marking"><span aria-hidden="true" class="sample">${sample}</span>${name}</button>`);
  return `
    <span class="modes" role="group" aria-label="View">
      <button data-mode="panes">Side by side</button><button data-mode="aligned">Aligned</button>
    </span>
    <span class="steps">
      <button data-step="-1" aria-label="Previous disagreement">‹</button>
      <span class="disagreement-count"></span>
      <button data-step="1" aria-label="Next disagreement">›</button>
    </span>
    <span class="legend" role="group" aria-label="Legend">${switches.join("")}</span>`;
}
