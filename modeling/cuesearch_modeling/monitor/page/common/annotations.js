// A session's account and notes, with their buttons, wherever they are shown.

import { element, userText } from "./dom.js";
import { formatTime } from "./format.js";
import { actionButton } from "./widgets.js";

// Returns a line with the earnings, the payments and what is still owed, or null if the card has no account.
export function accountLine(card) {
  const { account } = card;
  if (!account) return null;
  const { status, owed, overpaid, payments = [] } = account;
  return element(
    "span.pay.line.wraps",
    {},
    earnedAmount(account),
    ...payments.map((payment) => paymentButton(card, payment)),
    status === "part paid" && element("span.flag", {}, `${owed ?? "more"} owed`),
    status === "overpaid" && element("span.flag", {}, overpaid ? `overpaid by ${overpaid}` : "overpaid"),
    card.state === "silent" && element("span.flag", { title: account.caution }, "the booth may hold more"),
    account.can_be_marked && actionButton("pay", { id: card.id }, "Mark as paid"),
  );
}

// Returns the earnings, in bold once they are final, or null on a blinded page.
function earnedAmount({ earned, caution }) {
  if (!earned) return null;
  if (caution) return element("span.amount", { title: caution }, `${earned} so far`);
  return element("b.amount", { title: "" }, earned);
}

// Returns the button that shows a payment, and takes it back. It does not repeat an amount that is the earnings.
function paymentButton(card, payment) {
  const isPaidAtOnce = card.account.status === "paid" && card.account.payments.length === 1;
  const label = payment.amount && !isPaidAtOnce ? `✓ ${payment.amount} paid` : "✓ paid";
  const title = `Marked at ${payment.by}, ${formatTime(payment.utc)}. Press to take it back.`;
  return actionButton("takeBackPayment", { id: card.id, annotation: payment.id }, label, title);
}

// Returns a paragraph for each of a session's notes, which can be taken back unless this is a replay.
export function noteParagraphs(card, mode) {
  return (card.notes ?? []).map((note) => {
    const time = element("span.quiet", {}, `${formatTime(note.utc)} `);
    const takeBack = actionButton("takeBackNote", { id: card.id, annotation: note.id }, "×", "Take this note back");
    return element("p.note", {}, time, userText(note.text), " ", mode !== "replay" && takeBack);
  });
}

// Returns the button that adds a note, or null for a replay, which stores none.
export function addNoteButton(card, mode) {
  if (mode === "replay" || card.kind === "replay") return null;
  return actionButton("note", { id: card.id }, "Add a note");
}
