// A card for each booth at work, and for the latest other sessions while there is room.

import { alerts, band, byId, byName, element, flags, kind, lasting, name, patch, percent, probability, progress,
  state, swatch, whereAndWhen } from "./parts.js";
import { holdsItemIn, withHeldItem } from "./pointer.js";
import { pay } from "./remarks.js";

const FILLED_UP_TO = { live: 8, blind: 8, replay: 32 };
// Up to so many cards, the layout of that name.
const LAYOUTS = [[2, "large"], [8, "roomy"], [20, "medium"], [Infinity, "dense"]];
const show = lasting(byId("cards"), "article", fill);

const isAtWork = (card) => card.state === "live" || card.state === "behind" || Boolean(card.alarms?.silent);

// `cards` are the newest first.
export function showCards(cards, mode) {
  const working = cards.filter(isAtWork);
  const room = Math.max(FILLED_UP_TO[mode] - working.length, 0);
  const others = cards.filter((card) => !isAtWork(card));
  // Some of a finished study's people would only be a puzzle beside the list of all.
  const shown = mode === "replay" && others.length > room
    ? []
    : [...working.sort(byName), ...others.slice(0, room).sort(byName)];
  if (!holdsItemIn(byId("cards"))) byId("cards").className = LAYOUTS.find(([most]) => shown.length <= most)[1];
  show(withHeldItem(byId("cards"), shown, cards), mode);
}

function fill(node, card, mode) {
  const doubts = Object.entries(card.flags ?? {}).filter(([flag]) => flag !== "switch");
  node.className = `card is-${card.state}${card.alarms ? " has-alarm" : ""}`;
  node.dataset.id = card.id;
  node.title = [card.participant, card.cell, card.strategy?.detail, ...now(card).map((line) => line.join(": ")),
    ...Object.values({ ...card.alerts, ...card.flags })]
    .filter(Boolean).join("\n");
  patch(node,
    element("div.line.wraps", {}, name(card, mode), kind(card), state(card)),
    element("div.where.quiet.cut", {}, whereAndWhen(card)),
    element(card.cell ? "div.line.quiet.wraps" : "div.line.quiet", {},
      element(card.cell ? "span.condition.whole" : "span.condition.cut", {}, card.cell ?? card.protocol),
      element("span.progress", {}, progress(card)),
      card.accuracy !== undefined && element("span.accuracy", {}, `${percent(card.accuracy)} right`)),
    band(card),
    card.strategy ? verdict(card.strategy) : element("div.quiet", {}, card.stage),
    element("div.answers", {}, ...[...now(card), ...Object.entries(card.answers ?? {})].flatMap(([question, words]) =>
      [element("span.quiet", {}, question), element("span.cut", {}, words)])),
    element("div.marks", {}, ...alerts(card), ...flags(card)),
    element("div.details.quiet", {}, doubts.map(([, words]) => words).join(" ")),
    card.state !== "silent" && pay(card));
}

const now = ({ now: latest }) => (latest ? [["now", `${latest.verdict}, ${probability(latest.probability)}`]] : []);

function verdict({ verdict: label, detail, probability: value }) {
  return element("div", {},
    element("div.line.verdict", {},
      swatch(label), element("span.label", {}, label), value && element("span.number", {}, probability(value))),
    element("div.detail.quiet", {}, detail));
}
