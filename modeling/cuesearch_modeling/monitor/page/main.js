// The connection to the service, and which of the two views is open.

import { place } from "./address.js";
import { showBoard } from "./board.js";
import { showOverview } from "./overview.js";
import { showFindings, showWho } from "./participant.js";
import { byId, colours } from "./parts.js";
import { closeReplay, followAddress, holdReplay, openReplay } from "./player.js";

const PATIENCE_MS = 5000; // the service speaks four times a second
const RETRY_MS = 1000;
const LOST = {
  replay: "The viewer has stopped. Run cuesearch replay again.",
  live: "The service is not answering, so this page is out of date. Booths keep recording. Trying again…",
};

let lab = null;
let source = null;
let timer = null;
let session = place().session;
let justLoaded = true;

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
  setLost(true);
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
    // The first message of a connection. All that the service knows follows it.
    colours.clear();
    for (const [label, colour] of news.colours) colours.set(label, colour);
    lab = { mode: news.mode, cards: new Map(), order: [], earlier: [], tallies: [], problems: [], notes: [] };
    return;
  }
  Object.assign(lab, news);
  for (const card of cards) lab.cards.set(card.id, card);
  // A session that is no longer listed has been withdrawn.
  const listed = new Set([...lab.order, ...lab.earlier]);
  for (const id of lab.cards.keys()) if (!listed.has(id)) lab.cards.delete(id);
  setLost(false);
  const isOnlyOne = justLoaded && lab.mode === "replay" && lab.order.length === 1 && !session;
  justLoaded = false;
  if (isOnlyOne) return location.replace(`#${lab.order[0]}`);
  const open = lab.mode === "blind" ? "" : session;
  const card = lab.cards.get(open);
  byId("overview").hidden = Boolean(open);
  byId("participant").hidden = !open;
  showOverview(lab);
  if (!card) return clearParticipant();
  showWho(card, lab.mode);
  if (lab.mode === "replay") openReplay(open, lose);
  if (board !== undefined) showBoard(board);
  if (findings) showFindings(findings);
}

function clearParticipant() {
  closeReplay();
  showWho(null);
  showBoard(null);
  showFindings({ result: null });
}

addEventListener("hashchange", () => {
  if (place().session === session) return followAddress();
  session = place().session;
  clearParticipant();
  byId("participant").hidden = true;
  connect();
});
document.addEventListener("visibilitychange", connect);
// The token is in a cookie by now, and need not stay on the screen.
history.replaceState(null, "", location.pathname + location.hash);
connect();
