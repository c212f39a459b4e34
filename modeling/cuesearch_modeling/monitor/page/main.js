// The connection to the service, and which of the two views is open.

import { takeActions } from "./actions.js";
import { place } from "./address.js";
import { showBoard } from "./board.js";
import { showOverview } from "./overview.js";
import { showFindings, showLastKnown, showWho } from "./participant.js";
import { byId, colours } from "./parts.js";
import { closeReplay, followAddress, holdReplay, openReplay } from "./player.js";
import { holdingButton, onRelease } from "./pointer.js";
import { forgetPlace, keepingPlace } from "./scrolling.js";
import { onSearchOrSort } from "./sessions.js";

const PATIENCE_MS = 5000; // the service speaks four times a second
const RETRY_MS = 1000;
const LOST = {
  replay: "The viewer has stopped. Run cuesearch replay again.",
  live: "The service is not answering, so this page is out of date. Booths keep recording. Trying again…",
};

let lab = null;
let greeting = null;
let source = null;
let timer = null;
let session = place().session;
let justLoaded = true;

// For changes that the reader did not ask for, which must move neither their place nor the button that they point at.
const redraw = (draw) => holdingButton(() => keepingPlace(draw));

function connect() {
  hangUp();
  // A browser allows six connections to a server, so a tab out of sight gives its own up.
  if (document.hidden) return;
  source = new EventSource(`events?session=${encodeURIComponent(session)}`);
  source.onerror = lose;
  source.onmessage = (event) => {
    clearTimeout(timer);
    timer = setTimeout(lose, PATIENCE_MS);
    const news = JSON.parse(event.data);
    if (news) take(news);
  };
  timer = setTimeout(lose, PATIENCE_MS);
}

function hangUp() {
  source?.close();
  clearTimeout(timer);
}

function lose() {
  hangUp();
  if (lab) redraw(() => setLost(true));
  else setLost(true);
  timer = setTimeout(connect, RETRY_MS);
}

function setLost(lost) {
  byId("lost").textContent = LOST[lab?.mode] ?? LOST.live;
  byId("lost").hidden = !lost;
  holdReplay(lost);
  document.body.classList.toggle("lost", lost);
  document.title = lost ? "Service lost · cuesearch" : "cuesearch";
}

function take({ cards = [], board, findings, ...news }) {
  if (news.mode) {
    // The first message of a connection. All that the service knows follows it, and until then the page stands.
    greeting = news;
    return;
  }
  const known = lab?.cards ?? new Map();
  if (greeting) {
    colours.clear();
    for (const [label, colour] of greeting.colours) colours.set(label, colour);
    lab = { mode: greeting.mode, cards: known, counts: [], tallies: [], problems: [], notes: [], downloads: {} };
    greeting = null;
  }
  Object.assign(lab, news);
  // A card that comes again as it was need not be drawn again.
  for (const card of cards) if (JSON.stringify(card) !== JSON.stringify(known.get(card.id))) known.set(card.id, card);
  // A session that is no longer listed has been withdrawn.
  const listed = new Set(lab.order);
  for (const id of known.keys()) if (!listed.has(id)) known.delete(id);
  const isOnlyOne = justLoaded && lab.mode === "replay" && lab.order.length === 1 && !session;
  justLoaded = false;
  if (isOnlyOne) return location.replace(`#${lab.order[0]}`);
  redraw(() => {
    setLost(false);
    show();
  });
  if (!openCard()) return;
  if (lab.mode === "replay") openReplay(session, lose);
  if (board !== undefined) showBoard(board);
  if (findings) showFindings(findings);
}

const openCard = () => lab.mode !== "blind" && lab.cards.get(session);

// From what is known, so that both views open with or without the service.
function show() {
  if (!lab) return;
  const isOpen = lab.mode !== "blind" && Boolean(session);
  byId("overview").hidden = byId("search").hidden = isOpen;
  byId("participant").hidden = !isOpen;
  showOverview(lab);
  showWho(openCard(), lab.mode);
  if (!openCard()) clearParticipant(null);
}

function clearParticipant(card) {
  closeReplay();
  showBoard(null, card ? "Waiting for the service." : "");
  showLastKnown(card);
}

addEventListener("hashchange", () => {
  if (place().session === session) return followAddress();
  session = place().session;
  keepingPlace(() => {
    clearParticipant(lab && openCard());
    show();
  });
  connect();
});
onSearchOrSort(() => {
  show();
  forgetPlace();
}, show);
onRelease(() => keepingPlace(show));
takeActions((id) => lab.cards.get(id));
byId("to-alarms").addEventListener("click", () => {
  forgetPlace();
  location.hash = "";
});
document.addEventListener("visibilitychange", connect);
// The token is in a cookie by now, and need not stay on the screen.
history.replaceState(null, "", location.pathname + location.hash);
connect();
