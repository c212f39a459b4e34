// The alarms, which need a person now: listed at the top of the overview, and counted in the header.

import { addNoteButton } from "../common/annotations.js";
import { KeyedList, byId, element, updateChildren } from "../common/dom.js";
import { formatBoothAndTime } from "../common/format.js";
import { actionButton, participantLink } from "../common/widgets.js";
import { withHeldItem } from "./pointer.js";

const MOST_URGENT_FIRST = ["silent", "failed", "guessing", "two versions", "ID clash", "paid twice", "model error"];

const listElement = byId("alarms").firstChild;
const alarmList = new KeyedList(listElement, "li", fillAlarm);

// Shows all cards' alarms by urgency, and equally urgent ones in the order of `cards`.
export function showAlarms(cards, mode) {
  const alarms = [];
  for (const card of cards) {
    for (const [name, advice] of Object.entries(card.alarms ?? {})) {
      alarms.push({ id: `${card.id} ${name}`, card, name, advice });
    }
  }
  alarms.sort((first, second) => MOST_URGENT_FIRST.indexOf(first.name) - MOST_URGENT_FIRST.indexOf(second.name));
  byId("alarms").hidden = alarms.length === 0;
  byId("to-alarms").hidden = alarms.length === 0;
  updateChildren(byId("to-alarms"), `! ${alarms.length} ${alarms.length === 1 ? "alarm" : "alarms"}`);
  alarmList.show(withHeldItem(listElement, alarms), mode);
}

// Draws one alarm into its list item.
function fillAlarm(item, { id, card, name, advice }, mode) {
  const seenButton = actionButton("seen", { id: card.id, alarm: name }, "Seen", "End this alarm");
  item.dataset.id = id;
  updateChildren(
    item,
    element("span.alert", {}, name),
    participantLink(card, mode),
    element("span.where.whole", {}, formatBoothAndTime(card)),
    element("span.advice", {}, advice),
    element("span.line", {}, addNoteButton(card, mode), seenButton),
  );
}
