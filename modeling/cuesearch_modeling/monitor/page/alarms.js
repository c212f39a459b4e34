// What needs a person now: at the top of the overview, and counted in the header.

import { action, byId, element, lasting, name, patch, whereAndWhen } from "./parts.js";
import { withHeldItem } from "./pointer.js";
import { addNote } from "./remarks.js";

const MOST_URGENT_FIRST = ["silent", "failed", "guessing", "two versions", "ID clash", "paid twice", "model error"];
const list = byId("alarms").firstChild;
const show = lasting(list, "li", (item, { id, card, alarm, advice }, mode) => {
  item.dataset.id = id;
  patch(item,
    element("span.alert", {}, alarm), name(card, mode), element("span.where.whole", {}, whereAndWhen(card)),
    element("span.advice", {}, advice),
    element("span.line", {}, addNote(card, mode), action("seen", { id: card.id, alarm }, "Seen", "End this alarm")));
});

// `cards` are the newest first.
export function showAlarms(cards, mode) {
  const alarms = cards
    .flatMap((card) => Object.entries(card.alarms ?? {})
      .map(([alarm, advice]) => ({ id: `${card.id} ${alarm}`, card, alarm, advice })))
    .sort((one, other) => MOST_URGENT_FIRST.indexOf(one.alarm) - MOST_URGENT_FIRST.indexOf(other.alarm));
  byId("alarms").hidden = byId("to-alarms").hidden = alarms.length === 0;
  patch(byId("to-alarms"), `! ${alarms.length} to look at`);
  show(withHeldItem(list, alarms), mode);
}
