// Which sessions a search finds, and how well. It uses only what the cards hold, so a blinded page stays blind.

export const ACTIVITY_STATES = ["running", "behind", "silent", "stopped", "declined", "screened-out", "finished"];
export const STANDINGS = ["complete", "running", "dropped", "excluded"];

const SESSION_KINDS = ["real", "pilot", "simulated", "replay"];
// By an account's status, the words that find it.
const PAY_FILTERS = {
  "unpaid": ["unpaid"],
  "part paid": ["unpaid"],
  "paid": ["paid"],
  "overpaid": ["paid", "overpaid"],
};
// Each of these words finds the sessions in that state, and never text that happens to contain it.
const FILTER_WORDS = new Set([ACTIVITY_STATES, STANDINGS, SESSION_KINDS, ...Object.values(PAY_FILTERS)].flat());

// How well a session matches. Lower ranks are listed first.
const EXACT_ID = 0;
const SAME_NUMBER = 1; // as 7 is 007
const OTHER_MATCH = 2;

const searchIndexes = new WeakMap(); // by card, which is replaced whenever it changes

// Returns the words of a search, without case or accents.
export function searchWords(typed) {
  return normalize(typed).split(/\s+/).filter(Boolean);
}

// Returns how well a card matches all the words of a search, or null if it does not.
export function matchRank(card, words) {
  const { id, filters, text } = searchIndex(card);
  if (id === words.join(" ")) return EXACT_ID; // even an ID that is a filter word
  const filterWords = words.filter((word) => FILTER_WORDS.has(word));
  if (!filterWords.every((word) => filters.has(word))) return null;
  const textWords = words.filter((word) => !FILTER_WORDS.has(word));
  const phrase = textWords.join(" ");
  if (id === phrase) return EXACT_ID;
  if (withoutLeadingZeros(id) === withoutLeadingZeros(phrase)) return SAME_NUMBER;
  // Digits alone are looked for in IDs only, since booths, design cells and notes are full of them.
  const searchedText = isNumber(phrase) ? id : text;
  return textWords.every((word) => searchedText.includes(word)) ? OTHER_MATCH : null;
}

// Returns what can be searched in a card: its participant's `id`, the `filters` that it passes, and all its `text`.
function searchIndex(card) {
  if (!searchIndexes.has(card)) searchIndexes.set(card, buildSearchIndex(card));
  return searchIndexes.get(card);
}

function buildSearchIndex(card) {
  const badgeNames = Object.keys({ ...card.alerts, ...card.alarms, ...card.flags });
  const notes = (card.notes ?? []).map((note) => note.text);
  const names = [card.participant, card.booth, card.protocol, card.cell, card.strategy?.title];
  const texts = [...names, ...badgeNames, ...notes];
  const payFilters = PAY_FILTERS[card.account?.status] ?? [];
  return {
    id: normalize(card.participant).split(/\s+/).join(" "),
    filters: new Set([card.state, card.standing, card.kind, ...payFilters]),
    text: normalize(texts.filter(Boolean).join(" ")),
  };
}

// Returns a text in lower case and without accents.
function normalize(text) {
  return text.normalize("NFKD").replace(/\p{Mn}/gu, "").toLowerCase();
}

function isNumber(text) {
  return /^\d+$/.test(text);
}

// Returns a number without its leading zeros, and any other text as it is.
function withoutLeadingZeros(text) {
  return isNumber(text) ? text.replace(/^0+(?=\d)/, "") : text;
}
