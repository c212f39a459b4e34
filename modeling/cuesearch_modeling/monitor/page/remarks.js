// A session's account and notes, wherever they are shown.

import { action, element, when } from "./parts.js";

export function pay({ id, account, state }) {
  if (!account) return null;
  const { status, earned, owed, overpaid, payments = [], caution } = account;
  const isPaidAtOnce = status === "paid" && payments.length === 1;
  return element("span.pay.line.wraps", {},
    earned && element(caution ? "span.amount" : "b.amount", { title: caution ?? "" }, caution ? `${earned} so far` : earned),
    ...payments.map(({ id: record, by, utc, amount }) =>
      action("takeBackPayment", { id, record }, amount && !isPaidAtOnce ? `✓ ${amount} paid` : "✓ paid",
        `Marked at ${by}, ${when(utc)}. Press to take it back.`)),
    status === "part paid" && element("span.flag", {}, `${owed ?? "more"} owed`),
    status === "overpaid" && element("span.flag", {}, overpaid ? `overpaid by ${overpaid}` : "overpaid"),
    state === "silent" && element("span.flag", { title: caution }, "the booth may hold more"),
    account.can_be_marked && action("pay", { id }, "Mark as paid"));
}

export const notes = (card, mode) => (card.notes ?? []).map(({ id: record, text, utc }) =>
  element("p.note", {}, element("span.quiet", {}, `${when(utc)} `), element("bdi", {}, text), " ",
    mode !== "replay" && action("takeBackNote", { id: card.id, record }, "×", "Take this note back")));

export const addNote = (card, mode) =>
  mode !== "replay" && card.kind !== "replay" && action("note", { id: card.id }, "Add a note");
