// Small elements that several views show: buttons, colours, bars, and the badges of a session's card.

import { element, userText } from "./dom.js";
import { formatProbability } from "./format.js";

export const UNDECIDED = "undecided";

// The colour of each strategy's label, in the order of legends. The server sends them when the page connects.
export const labelColours = new Map();

// Returns a button whose press actions.js carries out. `data` becomes its data attributes.
export function actionButton(action, data, label, title = "") {
  const button = element("button", { title }, label);
  Object.assign(button.dataset, { action, ...data });
  return button;
}

// Returns a small square in a label's colour.
export function swatch(label) {
  const square = element("i.swatch");
  square.style.background = labelColours.get(label);
  return square;
}

// Returns the elements of a line with a Headline's verdict: its colour, its title and its probability.
// "undecided" has no probability. That of the most probable answer is in the `verdictDetail`.
export function verdictElements({ verdict, title, probability }) {
  const elements = [swatch(verdict), element("span.label", {}, title)];
  if (probability && verdict !== UNDECIDED) elements.push(element("span.number", {}, formatProbability(probability)));
  return elements;
}

// Returns the words that go below a Headline's verdict, such as "tallying? 0.62", or "" if there are none.
export function verdictDetail({ verdict, probability, detail }) {
  return verdict === UNDECIDED ? `${detail} ${formatProbability(probability)}` : detail;
}

// Returns a bar that is filled to a share between 0 and 1.
export function meter(share, colour = "") {
  const filled = element("i");
  filled.style.width = `${100 * share}%`;
  filled.style.background = colour;
  return element("span.meter", {}, filled);
}

// Returns a bar as long as the whole session, coloured by the labels of the trials so far if the card has them.
export function progressBand(card) {
  const runs = card.band ?? [];
  if (runs.length === 0) return meter(card.progress);
  const filled = element("span", {}, ...runs.map((run) => bandRun(run, card.titles)));
  filled.style.width = `${100 * card.progress}%`;
  return element("span.band", {}, filled);
}

// Returns the part of a band for consecutive trials with one label (LabelRun, in figures/bands.py).
function bandRun([label, isLikely, trialCount], titles = {}) {
  const run = element(isLikely ? "i" : "i.doubtful", { title: titles[label] ?? label });
  run.dataset.label = label;
  run.style.flexGrow = trialCount;
  run.style.background = labelColours.get(label);
  return run;
}

// Returns a badge for cards that are all in one state. Silence is highlighted only until someone has seen it.
export function sharedStateBadge(cards, text) {
  const badge = element(`span.state.${cards[0].state}`, {}, text);
  badge.classList.toggle("unseen", cards.some((card) => card.alarms?.silent));
  return badge;
}

export function stateBadge(card) {
  return sharedStateBadge([card], card.state);
}

// Returns a badge such as "pilot", or null for a real session.
export function kindBadge(card) {
  return card.kind === "real" ? null : element("span.kind", {}, card.kind);
}

// Returns a badge for each alarm, highlighted, and each other alert, with its explanation as the title.
// Silence has none, since the state's badge shows it.
export function alertBadges(card) {
  const { silent, ...explanations } = { ...card.alerts, ...card.alarms };
  return Object.entries(explanations).map(([name, title]) => {
    const isAlarm = Boolean(card.alarms?.[name]);
    return element(isAlarm ? "span.alert" : "span.alert.settled", { title }, name);
  });
}

// Returns a badge for each doubt about the data, and for a switch, with its explanation as the title.
export function flagBadges(card) {
  return Object.entries(card.flags ?? {}).map(([name, title]) => {
    const text = name === "switch" ? `switch near trial ${card.switch.trial}` : name;
    return element("span.flag", { title }, text);
  });
}

// Returns the participant's ID as a link to their view or, on a blinded page, which has none, as plain text.
export function participantLink(card, mode) {
  const id = userText(card.participant);
  if (mode === "blind") return element("b.who.whole", {}, id);
  return element("a.who.whole", { href: `#${card.id}` }, id);
}
