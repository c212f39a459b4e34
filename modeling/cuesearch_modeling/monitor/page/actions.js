// The buttons that change something. The page shows a change only when the service reports it.

import { byId, element, whereAndWhen } from "./parts.js";

const PATIENCE_MS = 15000;
const NO_ANSWER = "The service is not answering. Try again when it is back.";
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
const called = (card) => `${card.participant} (${whereAndWhen(card)})`;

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
  paid: (card) => send(about(card, "paid"), { paid: true }),
  unpaid: (card) => confirm(`Mark ${called(card)} as not paid?`) && send(about(card, "paid"), { paid: false }),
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
