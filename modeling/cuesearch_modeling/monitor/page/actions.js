// The buttons that change something. The page shows a change only when the service reports it.

import { byId, element, when, whereAndWhen } from "./parts.js";

const PATIENCE_MS = 15000;
const NO_ANSWER = "The service is not answering. Try again when it is back.";
const BLINDED_AMOUNT = "A blinded monitor shows no amounts. The booth window does.";
const dialog = byId("note");
const box = dialog.querySelector("textarea");
const drafts = new Map(); // by session, so that a slip onto Escape loses nothing
let noting = null;

// Why it was refused, or null.
async function post(path, change) {
  try {
    const response = await fetch(path, {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify(change),
      referrerPolicy: "same-origin", // without which a browser may withhold the Origin
      signal: AbortSignal.timeout(PATIENCE_MS),
    });
    if (response.status === 413) return "That is too long.";
    return response.ok ? null : await response.text();
  } catch {
    return NO_ANSWER;
  }
}

function tell(refusal) {
  byId("refused").hidden = !refusal;
  byId("refused").firstChild.textContent = refusal && `That was not done. ${refusal}`;
}

const send = async (path, change = {}) => tell(await post(path, change));

// The page fetches it, because a browser's own downloader may not share its trust in the monitor's certificate.
async function save(download) {
  try {
    const response = await fetch(`downloads/${download}`);
    if (!response.ok) return tell(await response.text());
    const [, fileName] = response.headers.get("Content-Disposition").split('"');
    const href = URL.createObjectURL(await response.blob());
    element("a", { href, download: fileName }).click();
    setTimeout(() => URL.revokeObjectURL(href), PATIENCE_MS);
    tell(null);
  } catch {
    tell(NO_ANSWER);
  }
}

const about = (card, what) => `sessions/${encodeURIComponent(card.id)}/${what}`;
const isolated = (text) => `\u2068${text}\u2069`; // so that right-to-left text reorders nothing around it
const called = (card) => `${isolated(card.participant)} (${whereAndWhen(card)})`;

// Whether the user says yes. The question keeps its words, whatever news comes while it is open.
function isConfirmed(heading, paragraphs, yes) {
  const question = byId("question");
  question.querySelector("h2").textContent = heading;
  question.querySelector("div").replaceChildren(
    ...paragraphs.filter(Boolean).map((words) => element("p.whole", {}, words)));
  question.querySelector("[value=yes]").textContent = yes;
  question.returnValue = "";
  question.showModal();
  return new Promise((resolve) => {
    question.addEventListener("close", () => {
      if (!question.open) for (const words of question.querySelectorAll("h2, form > div:first-of-type")) words.replaceChildren();
      resolve(question.returnValue === "yes");
    }, { once: true });
  });
}

const paymentLine = ({ by, utc, amount }) => `${amount ?? "A payment"} was marked at ${isolated(by)}, ${when(utc)}.`;

async function markPayment(card) {
  const { earned, owed, payments = [], caution } = card.account;
  const paragraphs = [
    earned ? `Earned${caution ? " so far" : ""}: ${earned}.` : BLINDED_AMOUNT,
    ...payments.map(paymentLine),
    caution,
  ];
  const heading = `Have you handed ${owed ?? "what is owed"} to ${called(card)}?`;
  if (await isConfirmed(heading, paragraphs, owed ? `Yes, ${owed} is paid` : "Yes, it is paid")) {
    await send(about(card, "payment"), { amount: owed ?? "", seen_payment_ids: payments.map(({ id }) => id) });
  }
}

async function takeBack(card, record, heading, words) {
  if (await isConfirmed(heading, [words], "Take it back")) await send(about(card, "take-back"), { annotation_id: record });
}

function openNote(card) {
  noting = card;
  dialog.querySelector("h2").textContent = `Note on ${called(card)}`;
  dialog.querySelector("p").textContent = "";
  box.value = drafts.get(card.id) ?? "";
  dialog.showModal();
}

async function saveNote() {
  const card = noting;
  if (!box.value.trim()) return dialog.close();
  byId("save-note").disabled = true;
  const refusal = await post(about(card, "note"), { text: box.value });
  byId("save-note").disabled = false;
  if (!refusal) drafts.delete(card.id);
  if (card !== noting) return;
  dialog.querySelector("p").textContent = refusal && `Not saved. ${refusal}`;
  if (!refusal) dialog.close();
}

const actions = {
  note: openNote,
  pay: markPayment,
  takeBackPayment: (card, { record }) => takeBack(card, record, `Take back this payment to ${called(card)}?`,
    paymentLine(card.account.payments.find(({ id }) => id === record))),
  takeBackNote: (card, { record }) => takeBack(card, record, `Take back this note on ${called(card)}?`,
    card.notes.find(({ id }) => id === record).text),
  seen: (card, { alarm }) => send(about(card, "seen"), { alarm }),
  save: (_, { download }) => save(download),
  make: (_, { download }) => send(`downloads/${download}`),
};

export function takeActions(cardOf) {
  addEventListener("click", (event) => {
    const wanted = event.target.closest("[data-action]")?.dataset;
    // By the second click of two, another session's button may have moved under the pointer.
    if (wanted && event.detail <= 1) actions[wanted.action](cardOf(wanted.id), wanted);
  });
}

dialog.addEventListener("close", () => dialog.open || dialog.querySelector("h2").replaceChildren());
box.addEventListener("input", () => drafts.set(noting.id, box.value));
byId("save-note").addEventListener("click", saveNote);
byId("cancel-note").addEventListener("click", () => {
  drafts.delete(noting.id);
  dialog.close();
});
byId("refused").lastChild.addEventListener("click", () => { byId("refused").hidden = true; });
