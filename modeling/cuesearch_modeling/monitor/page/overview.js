// A card for each booth, and the people by strategy.

import { alerts, band, byId, colours, element, kind, percent, probability, state, swatch } from "./parts.js";

const STATES = ["live", "behind", "silent", "stopped", "finished"];
// Up to so many cards, the layout of that name.
const LAYOUTS = [[2, "large"], [8, "roomy"], [20, "medium"], [Infinity, "dense"]];
// A card's element lasts, because one that is replaced between press and release loses the click.
const drawn = new Map();

export function showOverview(lab) {
  const cards = lab.order.map((id) => lab.cards.get(id));
  const earlier = lab.earlier.map((id) => lab.cards.get(id));
  for (const id of drawn.keys()) if (!lab.cards.has(id)) drawn.delete(id);
  showHeader(lab, cards);
  byId("empty").hidden = cards.length > 0 || lab.mode === "replay";
  byId("cards").className = LAYOUTS.find(([most]) => cards.length <= most)[1];
  place(byId("cards"), cards, lab.mode);
  byId("earlier").hidden = earlier.length === 0;
  byId("earlier").firstChild.textContent = `${earlier.length} earlier sessions`;
  byId("earlier").lastChild.className = "dense";
  place(byId("earlier").lastChild, earlier, lab.mode);
  showTallies(lab.tallies, cards);
  byId("problems").replaceChildren(...lab.problems.map((problem) => element("li", {}, problem)));
  byId("study-notes").replaceChildren(...lab.notes.map((note) => element("li", {}, note)));
}

function showHeader(lab, cards) {
  byId("mode").textContent = { live: "monitor", blind: "blinded monitor", replay: "replay" }[lab.mode];
  const count = (name) => cards.filter((card) => card.state === name).length;
  byId("summary").replaceChildren(
    ...STATES.filter(count).map((name) => element(`span.state.${name}`, {}, `${count(name)} ${name}`)),
  );
  const troubles = [...lab.order, ...lab.earlier].flatMap((id) => Object.keys(lab.cards.get(id).alerts ?? {}));
  byId("trouble").replaceChildren(...[...new Set(troubles)].map((name) =>
    element("span.alert", {}, `${name}: ${troubles.filter((other) => other === name).length}`)));
}

function place(parent, cards, mode) {
  const elements = cards.map((card) => {
    const known = drawn.get(card.id) ?? { node: element("a") };
    if (known.card !== card) fill(known.node, card, mode);
    drawn.set(card.id, { node: known.node, card });
    return known.node;
  });
  const same = elements.length === parent.children.length && elements.every((e, at) => e === parent.children[at]);
  if (!same) parent.replaceChildren(...elements);
}

function fill(node, card, mode) {
  const flags = Object.entries(card.flags ?? {});
  node.className = `card is-${card.state}`;
  node.title = [card.participant, card.condition, card.strategy?.detail, ...now(card).map((line) => line.join(": ")),
    ...Object.values({ ...card.alerts, ...card.flags })]
    .filter(Boolean).join("\n");
  if (mode === "blind") node.removeAttribute("href");
  else node.href = `#${card.id}`;
  node.replaceChildren(...[
    element("div.line.wraps", {}, element("b.who.whole", {}, card.participant), kind(card), state(card)),
    element(card.condition ? "div.line.quiet.wraps" : "div.line.quiet", {},
      element(card.condition ? "span.condition.whole" : "span.condition.cut", {}, card.condition ?? card.protocol),
      element("span.progress", {}, card.trials ?? `${percent(card.progress)} done`),
      card.accuracy !== undefined && element("span.accuracy", {}, `${percent(card.accuracy)} right`)),
    band(card),
    card.strategy ? verdict(card.strategy) : element("div.quiet", {}, card.stage),
    element("div.answers", {}, ...[...now(card), ...Object.entries(card.answers ?? {})].flatMap(([question, words]) =>
      [element("span.quiet", {}, question), element("span.cut", {}, words)])),
    element("div.marks", {}, ...alerts(card), ...flags.map(([name]) => element("span.flag", {},
      name === "switch" ? `switch at trial ${card.switch.trial}` : name))),
    element("div.details.quiet", {}, flags.filter(([name]) => name !== "switch").map(([, words]) => words).join(" ")),
  ].filter(Boolean));
}

const now = ({ now: latest }) => (latest ? [["now", `${latest.verdict}, ${probability(latest.probability)}`]] : []);

function verdict({ verdict: label, detail, probability: value }) {
  return element("div", {},
    element("div.line.verdict", {},
      swatch(label), element("span.label", {}, label), value && element("span.number", {}, probability(value))),
    element("div.detail.quiet", {}, detail));
}

function showTallies(tallies, cards) {
  byId("people").hidden = tallies.length === 0;
  const inBands = new Set(cards.flatMap(({ band: runs = [] }) => runs.map(([label]) => label)));
  const labels = [...colours.keys()]
    .filter((label) => inBands.has(label) || tallies.some(({ counts }) => Object.hasOwn(counts, label)));
  byId("legend").replaceChildren(...labels.map((label) => element("span", {}, swatch(label), label)));
  byId("tallies").replaceChildren(...tallies.map(({ group, counts }) => {
    const people = Object.values(counts).reduce((sum, count) => sum + count);
    const parts = labels.filter((label) => Object.hasOwn(counts, label)).map((label) => {
      const count = counts[label];
      const title = `${label}: ${count} of ${people} (${percent(count / people)})`;
      const part = element("span", { title }, element("b", {}, percent(count / people)));
      Object.assign(part.style, { flexGrow: count, background: colours.get(label) });
      return part;
    });
    return element("div.tally", {},
      element("span.whole", {}, group), element("span.quiet", {}, `n = ${people}`),
      element("div", {}, ...parts));
  }));
}
