// The key to every colour in the overview: those of the tallies, the cards and the list of sessions.

import { byId, colours, element, patch, swatch } from "./parts.js";

export function showLegend(cards) {
  const runs = cards.flatMap((card) => card.band ?? []);
  const used = new Set([...runs.map(([label]) => label), ...cards.map((card) => card.strategy?.verdict)]);
  const labels = [...colours.keys()].filter((label) => used.has(label));
  const hasThinRun = runs.some(([, likely]) => !likely);
  byId("legend").hidden = labels.length === 0;
  patch(byId("legend"),
    ...labels.map((label) => element("span", {}, swatch(label), label)),
    hasThinRun && element("span.quiet", {}, "A band is thin where its strategy had a probability of 0.5 or less."));
}
