// Which sessions a search finds, and how well. It uses only what the cards hold, and so keeps a blind.

const plain = (text) => text.normalize("NFKD").replace(/\p{Mn}/gu, "").toLowerCase();
const isNumber = (word) => /^\d+$/.test(word);
const withoutLeadingZeros = (word) => (isNumber(word) ? word.replace(/^0+(?=\d)/, "") : word);

// These words are filters: each finds the sessions in that state, and never text that happens to contain it.
const STATES = new Set([
  "live", "behind", "silent", "stopped", "declined", "finished",
  "complete", "running", "dropped", "excluded",
  "real", "pilot", "simulated", "replay",
  "unpaid", "paid", "overpaid",
]);
const PAY_STATES = { "unpaid": ["unpaid"], "part paid": ["unpaid"], "paid": ["paid"], "overpaid": ["paid", "overpaid"] };

const indexes = new WeakMap(); // by card, which is replaced whenever it changes

function indexOf(card) {
  if (!indexes.has(card)) {
    const texts = [card.participant, card.booth, card.protocol, card.cell, card.strategy?.verdict,
      ...Object.keys({ ...card.alerts, ...card.alarms, ...card.flags }), ...(card.notes ?? []).map(({ text }) => text)];
    indexes.set(card, {
      id: plain(card.participant).split(/\s+/).join(" "),
      states: new Set([card.state, card.standing, card.kind, ...PAY_STATES[card.account?.status] ?? []]),
      text: plain(texts.filter(Boolean).join(" ")),
    });
  }
  return indexes.get(card);
}

export const searchWords = (typed) => plain(typed).split(/\s+/).filter(Boolean);

// 0 where the search is the session's very ID, 1 where it is that number, as 7 is 007, 2 for any other match,
// and null for none. Digits alone are looked for in IDs only, since booths, cells and notes are full of them.
export function rank(card, words) {
  const { id, states, text } = indexOf(card);
  if (id === words.join(" ")) return 0;
  const filters = words.filter((word) => STATES.has(word));
  const others = words.filter((word) => !STATES.has(word));
  if (!filters.every((word) => states.has(word))) return null;
  const wanted = others.join(" ");
  if (id === wanted) return 0;
  if (withoutLeadingZeros(id) === withoutLeadingZeros(wanted)) return 1;
  const searched = isNumber(wanted) ? id : text;
  return others.every((word) => searched.includes(word)) ? 2 : null;
}
