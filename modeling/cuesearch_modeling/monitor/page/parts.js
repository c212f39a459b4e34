// Small pieces of the page. Strings only ever become text nodes, so users' text is never markup.

import { withPhrasesIsolated } from "./direction.js";

export const byId = (id) => document.getElementById(id);
export const colours = new Map(); // by label, in the order of legends

export function element(tagAndClasses, properties, ...children) {
  const [tag, ...classes] = tagAndClasses.split(".");
  const made = Object.assign(document.createElement(tag), properties);
  made.classList.add(...classes);
  made.append(...nodesFor(made, children));
  return made;
}

// One whole text of a user's, such as an ID, a label or a note. It runs in its own direction.
export const userText = (text) => element("bdi", {}, text);

// Outside a <bdi>, a string is the page's own sentence, which may quote several of a user's names.
function nodesFor(parent, children) {
  const textNode = (text) => new Text(parent.localName === "bdi" ? text : withPhrasesIsolated(text));
  return children.filter(Boolean).map((child) => (child instanceof Node ? child : textNode(String(child))));
}

// Gives `node` these children, and keeps every element that need not change. One that is replaced loses the
// focus, a selection, and a click between press and release.
export function patch(node, ...children) {
  const wanted = nodesFor(node, children);
  const present = [...node.childNodes];
  for (const [at, fresh] of wanted.entries()) {
    const old = present[at];
    if (!old) node.append(fresh);
    else if (old.isEqualNode(fresh)) continue;
    else if (haveSameTag(old, fresh)) patch(old, ...fresh.childNodes);
    else old.replaceWith(fresh);
  }
  for (const old of present.slice(wanted.length)) old.remove();
}

const haveSameTag = (old, fresh) =>
  old instanceof Element && old.tagName === fresh.tagName && old.attributes.length === fresh.attributes.length
  && [...fresh.attributes].every(({ name, value }) => old.getAttribute(name) === value);

// A function that shows cards in `parent`. Each keeps its element, which `fill` is given when the card changes.
export function lasting(parent, tag, fill) {
  let drawn = new Map();
  return (cards, ...context) => {
    const earlier = drawn;
    drawn = new Map();
    for (const card of cards) {
      const { node = element(tag), shown } = earlier.get(card.id) ?? {};
      const showing = [card, ...context];
      if (!shown?.every((part, at) => part === showing[at])) fill(node, ...showing);
      drawn.set(card.id, { node, shown: showing });
    }
    for (const [id, { node }] of earlier) if (!drawn.has(id)) node.remove();
    let next = parent.firstChild;
    for (const { node } of drawn.values()) {
      if (node === next) next = next.nextSibling;
      else parent.insertBefore(node, next);
    }
  };
}

// A button whose press actions.js carries out.
export function action(name, about, words, title = "") {
  const made = element("button", { title }, words);
  Object.assign(made.dataset, { action: name, ...about });
  return made;
}

const TIME = new Intl.DateTimeFormat(undefined, { day: "numeric", month: "short", hour: "2-digit", minute: "2-digit" });

// In the reader's own time zone.
export function when(utc) {
  const moment = new Date(utc);
  return Number.isNaN(moment.getTime()) ? "" : TIME.format(moment);
}

export const whereAndWhen = (card) => [card.booth, when(card.started_utc)].filter(Boolean).join(" · ");

export const collator = new Intl.Collator(undefined, { numeric: true });
export const byName = (one, other) => collator.compare(one.participant, other.participant);

export const percent = (share) => `${Math.round(100 * share)}%`;

// No posterior probability is really 0 or 1.
export function probability(value, decimals = 2) {
  const least = 10 ** -decimals;
  if (value > 1 - least) return `>${(1 - least).toFixed(decimals)}`;
  return value < least ? `<${least.toFixed(decimals)}` : value.toFixed(decimals);
}

export function swatch(label) {
  const made = element("i.swatch");
  made.style.background = colours.get(label);
  return made;
}

export function meter(share, colour = "") {
  const filled = element("i");
  Object.assign(filled.style, { width: `${100 * share}%`, background: colour });
  return element("span.meter", {}, filled);
}

// The labels of the trials so far, in a track as long as the whole session.
export function band({ band: runs = [], progress }) {
  if (runs.length === 0) return meter(progress);
  const filled = element("span", {}, ...runs.map(([label, likely, trials]) => {
    const run = element(likely ? "i" : "i.doubtful", { title: label });
    run.dataset.label = label;
    Object.assign(run.style, { flexGrow: trials, background: colours.get(label) });
    return run;
  }));
  filled.style.width = `${100 * progress}%`;
  return element("span.band", {}, filled);
}

// A silence is loud only until someone has seen it.
export const stateOf = (cards, words) =>
  element(`span.state.${cards[0].state}${cards.some((card) => card.alarms?.silent) ? ".unseen" : ""}`, {}, words);
export const state = (card) => stateOf([card], card.state);
export const kind = (card) => card.kind !== "real" && element("span.kind", {}, card.kind);

// Those that need a person now are loud, and the others quiet. The state says that a booth is silent.
export const alerts = (card) => Object.entries({ ...card.alerts, ...card.alarms }).filter(([alert]) => alert !== "silent")
  .map(([alert, title]) => element(card.alarms?.[alert] ? "span.alert" : "span.alert.settled", { title }, alert));

export const flags = (card) => Object.entries(card.flags ?? {}).map(([name, title]) =>
  element("span.flag", { title }, name === "switch" ? `switch at trial ${card.switch.trial}` : name));

export const progress = (card) => card.trials ?? `${percent(card.progress)} done`;

export const name = (card, mode) =>
  (mode === "blind" ? element("b.who.whole", {}, userText(card.participant))
    : element("a.who.whole", { href: `#${card.id}` }, userText(card.participant)));
