// The overview as a whole, its header, and the report and the export.

import { showAlarms } from "./alarms.js";
import { showCards } from "./cards.js";
import { showLegend } from "./legend.js";
import { action, byId, element, patch, stateOf, when } from "./parts.js";
import { isSearching, showSessions } from "./sessions.js";
import { showStudy } from "./study.js";

const STATES = ["live", "behind", "silent", "stopped", "declined", "finished"];

export function showOverview(lab) {
  const cards = lab.order.map((id) => lab.cards.get(id)).reverse();
  showHeader(lab, cards);
  patch(byId("problems"), ...lab.problems.map((problem) => element("li", {}, problem)));
  byId("empty").hidden = cards.length > 0 || lab.mode === "replay";
  byId("study").hidden = byId("cards").hidden = cards.length === 0 || isSearching();
  showCards(cards, lab.mode);
  showStudy(lab);
  showLegend(cards);
  showSessions(cards, lab.mode);
  patch(byId("downloads"), ...Object.entries(lab.downloads).map(download));
  patch(byId("study-notes"), ...lab.notes.map((note) => element("li", {}, note)));
  showAlarms(cards, lab.mode);
}

function showHeader(lab, cards) {
  patch(byId("mode"), { live: "monitor", blind: "blinded monitor", replay: "replay" }[lab.mode]);
  const byState = STATES.map((name) => cards.filter((card) => card.state === name)).filter((its) => its.length);
  patch(byId("summary"), ...byState.map((its) => stateOf(its, `${its.length} ${its[0].state}`)));
}

function download([name, { making, made_utc: made, problem }]) {
  return element("span.download", {},
    making
      ? element("span.quiet", {}, `Making the ${name}…`)
      : action("make", { download: name }, `Make the ${name}${made ? " again" : ""}`),
    made && action("save", { download: name }, `Download the ${name} of ${when(made)}`),
    problem && element("span.problem", {}, `No ${name}. ${problem}`));
}
