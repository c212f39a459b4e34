// Carries out the buttons that change something: notes, payments, seen alarms and downloads.
// The page shows a change only when the service reports it. changes.py and downloads.py answer these requests.

import { byId, element } from "./common/dom.js";
import { formatBoothAndTime, formatTime } from "./common/format.js";

const TIMEOUT_MS = 15000;
const NO_ANSWER = "The service is not answering. Try again when it is back.";
const BLINDED_AMOUNT = "A blinded monitor shows no amounts. The booth window does.";

const noteDialog = byId("note");
const noteBox = noteDialog.querySelector("textarea");
const noteDrafts = new Map(); // by card ID, so that a slip onto Escape loses nothing
let noteCard = null; // the card for which the note dialog was opened last

// What each button does, by its data-action. Each is given the button's card and all its data attributes.
const ACTIONS = {
  note: openNoteDialog,
  pay: markPayment,
  takeBackPayment,
  takeBackNote,
  seen: (card, { alarm }) => sendChange(sessionPath(card, "seen"), { alarm }),
  make: (_, { download }) => sendChange(`downloads/${download}`, {}),
  save: (_, { download }) => saveDownload(download),
};

// Makes every button with a data-action work. `findCard` returns the card with a given ID.
export function listenForActions(findCard) {
  addEventListener("click", (event) => {
    const button = event.target.closest("[data-action]");
    // By the second click of a double click, another session's button may have moved under the pointer.
    if (!button || event.detail > 1) return;
    ACTIONS[button.dataset.action](findCard(button.dataset.id), button.dataset);
  });
}

// Posts `body` as JSON. Returns the reason that it was refused, or null if it was not.
async function post(path, body) {
  try {
    const response = await fetch(path, {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify(body),
      referrerPolicy: "same-origin", // without which a browser may withhold the Origin
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    if (response.status === 413) return "That is too long.";
    return response.ok ? null : await response.text();
  } catch {
    return NO_ANSWER;
  }
}

// Posts a change, and shows the reason if it is refused.
async function sendChange(path, change) {
  showRefusal(await post(path, change));
}

// Shows why something was not done in the bar at the foot of the page or, given null, hides that bar.
function showRefusal(reason) {
  byId("refused").hidden = !reason;
  byId("refused").firstChild.textContent = reason ? `That was not done. ${reason}` : "";
}

// Saves the report or the export to the user's disk.
// The page fetches it, because a browser's own downloader may not share its trust in the monitor's certificate.
async function saveDownload(name) {
  try {
    const response = await fetch(`downloads/${name}`);
    if (!response.ok) {
      showRefusal(await response.text());
      return;
    }
    const fileName = response.headers.get("Content-Disposition").split('"')[1];
    const href = URL.createObjectURL(await response.blob());
    element("a", { href, download: fileName }).click();
    setTimeout(() => URL.revokeObjectURL(href), TIMEOUT_MS);
    showRefusal(null);
  } catch {
    showRefusal(NO_ANSWER);
  }
}

// Returns the path to which a change of this kind to a card's session is posted.
function sessionPath(card, kind) {
  return `sessions/${encodeURIComponent(card.id)}/${kind}`;
}

// Returns a user's text so that, if it runs from right to left, it reorders nothing around it.
function isolateText(text) {
  return `\u2068${text}\u2069`;
}

// Returns the participant's ID with the booth and the time, which tell two sessions with one ID apart.
function describeSession(card) {
  return `${isolateText(card.participant)} (${formatBoothAndTime(card)})`;
}

// Returns a sentence that says how much was paid, where and when. A blinded page has no amount.
function describePayment({ by, utc, amount }) {
  return `${amount ?? "A payment"} was marked at ${isolateText(by)}, ${formatTime(utc)}.`;
}

// Asks a question in a dialog, and resolves to whether the user says yes. Empty paragraphs are left out.
// The question keeps its words, whatever news comes while it is open.
function askToConfirm(question, paragraphs, yesLabel) {
  const dialog = byId("question");
  const heading = dialog.querySelector("h2");
  const body = dialog.querySelector("div");
  heading.textContent = question;
  body.replaceChildren(...paragraphs.filter(Boolean).map((text) => element("p.whole", {}, text)));
  dialog.querySelector("[value=yes]").textContent = yesLabel;
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    function finish() {
      // A closed dialog keeps no participant's name. The event comes late, when the next may already be open.
      if (!dialog.open) {
        heading.replaceChildren();
        body.replaceChildren();
      }
      resolve(dialog.returnValue === "yes");
    }
    dialog.addEventListener("close", finish, { once: true });
  });
}

// Asks whether what is owed has been handed over and, if so, marks it as paid.
async function markPayment(card) {
  const { earned, owed, payments = [], caution } = card.account;
  const earnedLabel = caution ? "Earned so far" : "Earned";
  const earnings = earned ? `${earnedLabel}: ${earned}.` : BLINDED_AMOUNT;
  const isConfirmed = await askToConfirm(
    `Have you handed ${owed ?? "what is owed"} to ${describeSession(card)}?`,
    [earnings, ...payments.map(describePayment), caution],
    owed ? `Yes, ${owed} is paid` : "Yes, it is paid",
  );
  if (!isConfirmed) return;
  const payment = { amount: owed ?? "", seen_payment_ids: payments.map(({ id }) => id) };
  await sendChange(sessionPath(card, "payment"), payment);
}

function takeBackPayment(card, { annotation }) {
  const payment = card.account.payments.find(({ id }) => id === annotation);
  return takeBack(card, annotation, `Take back this payment to ${describeSession(card)}?`, describePayment(payment));
}

function takeBackNote(card, { annotation }) {
  const note = card.notes.find(({ id }) => id === annotation);
  return takeBack(card, annotation, `Take back this note on ${describeSession(card)}?`, note.text);
}

// Asks the question, with the `description` of a note or payment below it, and at a yes takes that back.
async function takeBack(card, annotationId, question, description) {
  const isConfirmed = await askToConfirm(question, [description], "Take it back");
  if (isConfirmed) await sendChange(sessionPath(card, "take-back"), { annotation_id: annotationId });
}

// Opens the dialog for a note on a session, with any draft that was left in it.
function openNoteDialog(card) {
  noteCard = card;
  noteDialog.querySelector("h2").textContent = `Note on ${describeSession(card)}`;
  noteDialog.querySelector("p").textContent = "";
  noteBox.value = noteDrafts.get(card.id) ?? "";
  noteDialog.showModal();
}

// Posts the note and closes its dialog. If it is refused, the dialog stays open with the text and the reason.
async function saveNote() {
  const card = noteCard;
  if (!noteBox.value.trim()) {
    noteDialog.close();
    return;
  }
  byId("save-note").disabled = true;
  const refusal = await post(sessionPath(card, "note"), { text: noteBox.value });
  byId("save-note").disabled = false;
  if (!refusal) noteDrafts.delete(card.id);
  if (card !== noteCard) return; // the dialog was opened for another card meanwhile
  noteDialog.querySelector("p").textContent = refusal ? `Not saved. ${refusal}` : "";
  if (!refusal) noteDialog.close();
}

noteDialog.addEventListener("close", () => {
  if (!noteDialog.open) noteDialog.querySelector("h2").replaceChildren(); // as in askToConfirm
});
noteBox.addEventListener("input", () => noteDrafts.set(noteCard.id, noteBox.value));
byId("save-note").addEventListener("click", saveNote);
byId("cancel-note").addEventListener("click", () => {
  noteDrafts.delete(noteCard.id);
  noteDialog.close();
});
byId("refused").lastChild.addEventListener("click", () => {
  byId("refused").hidden = true;
});
