// The key to every colour in the overview: those of the tallies, the cards and the list of sessions.

import { byId, element, updateChildren } from "../common/dom.js";
import { labelColours, swatch } from "../common/widgets.js";

// Shows the colour of each label that is in any card's band or verdict.
export function showLegend(cards) {
  const usedLabels = new Set();
  const titles = new Map(); // of the labels that stand for several labels
  let hasThinRun = false;
  for (const card of cards) {
    if (card.strategy) usedLabels.add(card.strategy.verdict);
    if (card.strategy?.title !== card.strategy?.verdict) titles.set(card.strategy.verdict, card.strategy.title);
    for (const [label, title] of Object.entries(card.titles ?? {})) titles.set(label, title);
    for (const [label, isLikely] of card.band ?? []) {
      usedLabels.add(label);
      if (!isLikely) hasThinRun = true;
    }
  }
  const labels = [...labelColours.keys()].filter((label) => usedLabels.has(label));
  byId("legend").hidden = labels.length === 0;
  updateChildren(
    byId("legend"),
    ...labels.map((label) => element("span", {}, swatch(label), titles.get(label) ?? label)),
    hasThinRun && element("span.quiet", {}, "A band is thin where its strategy had a probability of 0.5 or less."),
  );
}
