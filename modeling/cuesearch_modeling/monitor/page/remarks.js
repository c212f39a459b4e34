// A session's pay and notes, wherever they are shown.

import { action, element, when } from "./parts.js";

export function pay(card) {
  const { id, pay: due, paid, payable } = card;
  if (!due && !paid && !payable) return null;
  const differs = paid?.amount && due && paid.amount !== due.words;
  return element("span.pay.line.wraps", {},
    due && element(due.final ? "b.amount" : "span.amount", {}, due.final ? due.words : `${due.words} so far`),
    paid
      ? action("unpaid", { id }, "✓ paid", `Marked ${when(paid.utc)}. Press to take the mark back.`)
      : payable && action("paid", { id }, "Mark as paid"),
    differs && element("span.flag", {}, `was paid ${paid.amount}`));
}

export const notes = (card) => (card.notes ?? []).map(({ text, utc }) =>
  element("p.note", {}, element("span.quiet", {}, `${when(utc)} `), element("bdi", {}, text)));

export const addNote = (card, mode) =>
  mode !== "replay" && card.kind !== "replay" && action("note", { id: card.id }, "Add a note");
