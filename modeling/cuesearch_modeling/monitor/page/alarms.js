// What needs a person now: at the top of the overview, and counted in the header.

import { action, byId, element, name, patch, whereAndWhen } from "./parts.js";
import { addNote } from "./remarks.js";

const MOST_URGENT_FIRST = ["silent", "failed", "guessing", "ID clash", "paid twice", "model error"];

// `cards` are the newest first.
export function showAlarms(cards, mode) {
  const alarms = cards
    .flatMap((card) => Object.entries(card.alarms ?? {}).map(([alarm, advice]) => ({ card, alarm, advice })))
    .sort((one, other) => MOST_URGENT_FIRST.indexOf(one.alarm) - MOST_URGENT_FIRST.indexOf(other.alarm));
  byId("alarms").hidden = byId("to-alarms").hidden = alarms.length === 0;
  patch(byId("to-alarms"), `! ${alarms.length} to look at`);
  patch(byId("alarms").firstChild, ...alarms.map(({ card, alarm, advice }) => element("li", {},
    element("span.alert", {}, alarm), name(card, mode), element("span.where.whole", {}, whereAndWhen(card)),
    element("span.advice", {}, advice),
    element("span.line", {}, addNote(card, mode), action("seen", { id: card.id, alarm }, "Seen", "End this alarm")))));
}
