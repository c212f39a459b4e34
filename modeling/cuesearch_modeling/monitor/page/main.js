// The page's entry point. It keeps what the server has said, and shows one of two views: the overview of all
// sessions (in overview/), or one participant (in participant/). Both use the modules in common/.

import { listenForActions } from "./actions.js";
import { readAddress } from "./common/address.js";
import { byId } from "./common/dom.js";
import { labelColours } from "./common/widgets.js";
import { Connection } from "./connection.js";
import { showOverview } from "./overview/overview.js";
import { drawHoldingButton, onButtonRelease } from "./overview/pointer.js";
import { drawKeepingScroll, resetScroll } from "./overview/scrolling.js";
import { listenForSearchAndSort } from "./overview/sessions.js";
import { showBoard } from "./participant/board.js";
import { showFindings, showHeading, showLastKnown } from "./participant/participant.js";
import { closeReplay, goToAddressedStep, openReplay, setPlayerDisabled } from "./participant/player.js";

const VIEWER_LOST = "The viewer has stopped. Run cuesearch replay again.";
const SERVICE_LOST =
  "The service is not answering, so this page is out of date. Booths keep recording. Trying again…";

// All that the server has said about the overview, or null before its first news:
//   mode: "live", "blind" or "replay".
//   cards: a Map from each session's ID to its card (SessionCard, in cards.py).
//   order: the IDs, oldest session first.
//   counts, tallies, problems, notes, downloads: as live.py and viewer.py send them.
let lab = null;
let pendingGreeting = null; // a connection's first message, until the news that follows it
let sessionId = readAddress().sessionId; // of the participant who is shown, or "" for the overview

const connection = new Connection(handleMessage, handleLoss);

// Takes in one message from the server, which has only what has changed, and redraws the page.
function handleMessage(message) {
  if (message.mode) {
    // All that the server knows follows in the next message. Until then the page stays as it is.
    pendingGreeting = message;
    return;
  }
  const { cards = [], board, findings, ...overviewFields } = message;
  const isFirstNews = lab === null;
  if (pendingGreeting) {
    resetLab(pendingGreeting);
    pendingGreeting = null;
  }
  Object.assign(lab, overviewFields);
  updateCards(cards);

  // A replay of a single session opens that session at once.
  if (isFirstNews && lab.mode === "replay" && lab.order.length === 1 && !sessionId) {
    location.replace(`#${lab.order[0]}`);
    return;
  }
  drawUndisturbed(() => {
    showConnectionLost(false);
    showCurrentView();
  });
  if (!shownCard()) return;
  if (lab.mode === "replay") openReplay(sessionId, () => connection.fail());
  if (board !== undefined) showBoard(board);
  if (findings) showFindings(findings);
}

// Begins afresh for a new connection. The cards are kept, so that unchanged ones need not be drawn again.
function resetLab(greeting) {
  labelColours.clear();
  for (const [label, colour] of greeting.colours) labelColours.set(label, colour);
  const cards = lab?.cards ?? new Map();
  lab = { mode: greeting.mode, cards, counts: [], tallies: [], problems: [], notes: [], downloads: {} };
}

// Stores the cards that have changed, and drops those of sessions that are gone, as after a withdrawal.
function updateCards(cards) {
  for (const card of cards) {
    // The views redraw a card only if it is a new object.
    const hasChanged = JSON.stringify(card) !== JSON.stringify(lab.cards.get(card.id));
    if (hasChanged) lab.cards.set(card.id, card);
  }
  const listedIds = new Set(lab.order);
  for (const id of lab.cards.keys()) {
    if (!listedIds.has(id)) lab.cards.delete(id);
  }
}

function handleLoss() {
  if (lab) drawUndisturbed(() => showConnectionLost(true));
  else showConnectionLost(true);
}

// Calls `draw` for a change that the reader did not ask for. It must move neither what they are reading nor the
// button that they point at.
function drawUndisturbed(draw) {
  drawHoldingButton(() => drawKeepingScroll(draw));
}

// Shows or hides the warning that the server does not answer.
function showConnectionLost(isLost) {
  byId("lost").textContent = lab?.mode === "replay" ? VIEWER_LOST : SERVICE_LOST;
  byId("lost").hidden = !isLost;
  setPlayerDisabled(isLost);
  document.body.classList.toggle("lost", isLost);
  document.title = isLost ? "Service lost · cuesearch" : "cuesearch";
}

// Returns the card of the participant whom the address names, or null. A blinded page shows no participant.
function shownCard() {
  if (!lab || lab.mode === "blind") return null;
  return lab.cards.get(sessionId) ?? null;
}

// Draws the view that the address names from what is known, so that both views open without the server too.
function showCurrentView() {
  if (!lab) return;
  const showsParticipant = lab.mode !== "blind" && sessionId !== "";
  byId("overview").hidden = showsParticipant;
  byId("search").hidden = showsParticipant;
  byId("participant").hidden = !showsParticipant;
  showOverview(lab);
  showHeading(shownCard(), lab.mode);
  if (!shownCard()) resetParticipantView(null);
}

// Empties the participant's view, but for what `card` says. That may be null.
function resetParticipantView(card) {
  closeReplay();
  showBoard(null, card ? "Waiting for the service." : "");
  showLastKnown(card);
}

// Goes to the session, or the step of a replay, that the address now names.
function handleAddressChange() {
  const addressedId = readAddress().sessionId;
  if (addressedId === sessionId) {
    goToAddressedStep();
    return;
  }
  sessionId = addressedId;
  drawKeepingScroll(() => {
    resetParticipantView(shownCard());
    showCurrentView();
  });
  connection.subscribe(sessionId);
}

addEventListener("hashchange", handleAddressChange);
listenForSearchAndSort({
  onSearch() {
    showCurrentView();
    resetScroll();
  },
  onSort: showCurrentView,
});
onButtonRelease(() => drawKeepingScroll(showCurrentView));
listenForActions((id) => lab.cards.get(id));
byId("to-alarms").addEventListener("click", () => {
  resetScroll();
  location.hash = "";
});
// The token is in a cookie by now, and need not stay on the screen.
history.replaceState(null, "", location.pathname + location.hash);
connection.subscribe(sessionId);
