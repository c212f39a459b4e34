// The grid of cards: one for each booth at work, and for the latest other sessions while there is room.

import { accountLine } from "../common/annotations.js";
import { KeyedList, byId, element, updateChildren } from "../common/dom.js";
import {
  compareParticipants,
  formatBoothAndTime,
  formatPercent,
  formatProbability,
  formatProgress,
} from "../common/format.js";
import {
  alertBadges,
  flagBadges,
  kindBadge,
  participantLink,
  progressBand,
  stateBadge,
  verdictDetail,
  verdictElements,
} from "../common/widgets.js";
import { holdsItemIn, withHeldItem } from "./pointer.js";

// By the page's mode: the number of cards up to which sessions that are not at work are added.
const CARD_COUNT_TO_FILL = { live: 8, blind: 8, replay: 32 };
// The grid has the first of these classes that is meant for so many cards.
const LAYOUTS = [
  { maxCards: 2, className: "large" },
  { maxCards: 8, className: "roomy" },
  { maxCards: 20, className: "medium" },
  { maxCards: Infinity, className: "dense" },
];

const grid = byId("cards");
const cardList = new KeyedList(grid, "article", fillCard);

// Shows those of the cards that belong in the grid. `cards` come newest first.
export function showCards(cards, mode) {
  const shownCards = selectCards(cards, mode);
  if (!holdsItemIn(grid)) {
    grid.className = LAYOUTS.find(({ maxCards }) => shownCards.length <= maxCards).className;
  }
  cardList.show(withHeldItem(grid, shownCards, cards), mode);
}

// Returns the cards of the booths at work, and then the newest others, each in the order of their participants.
function selectCards(cards, mode) {
  const working = cards.filter(isAtWork);
  const others = cards.filter((card) => !isAtWork(card));
  const room = Math.max(CARD_COUNT_TO_FILL[mode] - working.length, 0);
  // Cards for only some of a finished study's people would be puzzling beside the list of all.
  if (mode === "replay" && others.length > room) return [];
  return [...working.sort(compareParticipants), ...others.slice(0, room).sort(compareParticipants)];
}

// Returns whether a session is under way, or has fallen silent without anybody having seen that.
function isAtWork(card) {
  return card.state === "running" || card.state === "behind" || Boolean(card.alarms?.silent);
}

// Draws a card into its element. The grid's layout decides, in CSS, how much of it shows.
function fillCard(node, card, mode) {
  const { switch: _, ...doubts } = card.flags ?? {};
  node.className = `card is-${card.state}`;
  node.classList.toggle("has-alarm", Boolean(card.alarms));
  node.dataset.id = card.id;
  node.title = cardTooltip(card);
  updateChildren(
    node,
    element("div.line.wraps", {}, participantLink(card, mode), kindBadge(card), stateBadge(card)),
    element("div.where.quiet.cut", {}, formatBoothAndTime(card)),
    progressLine(card),
    progressBand(card),
    card.strategy ? verdictBlock(card.strategy) : element("div.quiet", {}, card.stage),
    answersGrid(card),
    element("div.marks", {}, ...alertBadges(card), ...flagBadges(card)),
    element("div.details.quiet", {}, Object.values(doubts).join(" ")),
    card.state !== "silent" && accountLine(card),
  );
}

// Returns the lines that show when the pointer rests on a card, with all that a small card may cut off.
function cardTooltip(card) {
  const lines = [card.participant, card.cell, card.strategy && verdictDetail(card.strategy)];
  if (card.now) lines.push(`now: ${describeLatestTrial(card)}`);
  lines.push(...Object.values({ ...card.alerts, ...card.flags }));
  return lines.filter(Boolean).join("\n");
}

// Returns the latest trial's most probable strategy, with its probability.
function describeLatestTrial({ now }) {
  return `${now.title}, ${formatProbability(now.probability)}`;
}

// Returns the line with the design cell, which wraps, or else the protocol, and with the progress and accuracy.
function progressLine(card) {
  const progress = element("span.progress", {}, formatProgress(card));
  const accuracy = card.accuracy !== undefined && element("span.accuracy", {}, `${formatPercent(card.accuracy)} right`);
  if (card.cell) {
    return element("div.line.quiet.wraps", {}, element("span.condition.whole", {}, card.cell), progress, accuracy);
  }
  return element("div.line.quiet", {}, element("span.condition.cut", {}, card.protocol), progress, accuracy);
}

// Returns the verdict on the strategy, with its detail below.
function verdictBlock(strategy) {
  return element(
    "div",
    {},
    element("div.line.verdict", {}, ...verdictElements(strategy)),
    element("div.detail.quiet", {}, verdictDetail(strategy)),
  );
}

// Returns two columns: the latest trial and the parts of the strategy, each beside its verdict.
function answersGrid(card) {
  const answers = card.now ? { now: describeLatestTrial(card), ...card.answers } : { ...card.answers };
  const entries = [];
  for (const [question, answer] of Object.entries(answers)) {
    entries.push(element("span.quiet", {}, question), element("span.cut", { title: answer }, answer));
  }
  return element("div.answers", {}, ...entries);
}
