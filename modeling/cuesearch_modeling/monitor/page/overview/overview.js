// The overview of all sessions as a whole, with the page's header and the buttons for the report and the export.

import { byId, element, updateChildren } from "../common/dom.js";
import { formatTime } from "../common/format.js";
import { actionButton, sharedStateBadge } from "../common/widgets.js";
import { showAlarms } from "./alarms.js";
import { showCards } from "./cards.js";
import { showLegend } from "./legend.js";
import { ACTIVITY_STATES } from "./search.js";
import { isSearching, showSessions } from "./sessions.js";
import { showCounts, showTallies } from "./study.js";

const MODE_TITLES = { live: "monitor", blind: "blinded monitor", replay: "replay" };

// Draws the whole overview from `lab`, which main.js describes.
export function showOverview(lab) {
  const cards = lab.order.map((id) => lab.cards.get(id)).reverse(); // the newest first
  showHeader(cards, lab.mode);
  showList(byId("problems"), lab.problems);
  byId("empty").hidden = cards.length > 0 || lab.mode === "replay";
  const showsOnlyList = cards.length === 0 || isSearching();
  byId("study").hidden = showsOnlyList;
  byId("cards").hidden = showsOnlyList;
  showCards(cards, lab.mode);
  showCounts(lab.counts, lab.mode === "blind");
  showTallies(lab.tallies);
  showLegend(cards);
  showSessions(cards, lab.mode);
  const downloads = Object.entries(lab.downloads).map(([name, status]) => downloadControls(name, status));
  updateChildren(byId("downloads"), ...downloads);
  showList(byId("study-notes"), lab.notes);
  showAlarms(cards, lab.mode);
}

// Shows what kind of page this is, and how many sessions are in each state.
function showHeader(cards, mode) {
  updateChildren(byId("mode"), MODE_TITLES[mode]);
  const badges = [];
  for (const state of ACTIVITY_STATES) {
    const cardsInState = cards.filter((card) => card.state === state);
    if (cardsInState.length > 0) badges.push(sharedStateBadge(cardsInState, `${cardsInState.length} ${state}`));
  }
  updateChildren(byId("summary"), ...badges);
}

function showList(list, texts) {
  updateChildren(list, ...texts.map((text) => element("li", {}, text)));
}

// Returns the buttons that make and save the report or the export, given its DownloadStatus (in downloads.py).
function downloadControls(name, { making, made_utc: madeUtc, problem }) {
  const makeLabel = madeUtc ? `Make the ${name} again` : `Make the ${name}`;
  return element(
    "span.download",
    {},
    making ? element("span.quiet", {}, `Making the ${name}…`) : actionButton("make", { download: name }, makeLabel),
    madeUtc && actionButton("save", { download: name }, `Download the ${name} of ${formatTime(madeUtc)}`),
    problem && element("span.problem", {}, `No ${name}. ${problem}`),
  );
}
