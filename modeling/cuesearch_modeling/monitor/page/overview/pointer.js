// Keeps the button under the mouse where it is while news redraws the overview, so that a click does what was meant.
// The button's alarm, card or row is "held": it keeps its index in its list, and the whole overview is moved to
// make up for whatever grows or shrinks around it, until the mouse leaves the button.

import { byId } from "../common/dom.js";

const ITEM_SELECTOR = "#alarms li, #cards > *, #sessions tbody tr"; // each has the ID of what it shows in data-id
const NO_OFFSET = { x: 0, y: 0 };

let mousePosition = null; // in the window, or null if there is no mouse in it
let heldItem = null; // the alarm, card or row with the button, during a redraw
let overviewOffset = null; // how far the overview is moved, in pixels, or null if no button is being held
let redrawAfterRelease = () => {};

// Calls `draw`, and then puts the button under the mouse back where it was.
export function drawHoldingButton(draw) {
  const button = buttonUnderMouse();
  if (!button) moveOverview(null);
  const item = button?.closest(ITEM_SELECTOR);
  if (!item) {
    draw();
    return;
  }
  const buttonBefore = button.getBoundingClientRect();
  const itemBefore = item.getBoundingClientRect();
  heldItem = item;
  draw();
  heldItem = null;

  const offset = overviewOffset ?? NO_OFFSET;
  if (!item.isConnected) {
    moveOverview(offset);
    return;
  }
  // If the button is gone, its item is kept still instead.
  const sameButton = [...item.querySelectorAll("[data-action]")].find((other) => other.isEqualNode(button));
  const before = sameButton ? buttonBefore : itemBefore;
  const after = (sameButton ?? item).getBoundingClientRect();
  moveOverview({ x: offset.x + before.x - after.x, y: offset.y + before.y - after.y });
}

// Returns whether one of the children of `parent` is being held, so that its layout must not change.
export function holdsItemIn(parent) {
  return heldItem?.parentNode === parent;
}

// Returns `shownItems` for the list `parent`, with its held item, if any, at the index that it has now.
// The held item stays even if it is no longer to be shown, as long as it is among `allItems`.
export function withHeldItem(parent, shownItems, allItems = shownItems) {
  if (!holdsItemIn(parent)) return shownItems;
  const held = allItems.find(({ id }) => id === heldItem.dataset.id);
  if (!held) return shownItems;
  const items = shownItems.filter((item) => item !== held);
  items.splice([...parent.children].indexOf(heldItem), 0, held);
  return items;
}

// Sets the function that redraws the overview when the mouse leaves a button that was held.
export function onButtonRelease(redraw) {
  redrawAfterRelease = redraw;
}

// Returns the overview's action button that the mouse is on, or null.
function buttonUnderMouse() {
  if (!mousePosition) return null;
  return document.elementFromPoint(mousePosition.x, mousePosition.y)?.closest("#overview [data-action]") ?? null;
}

// Moves the overview by an offset or, given null, puts it back.
function moveOverview(offset) {
  overviewOffset = offset;
  byId("overview").style.translate = offset ? `${offset.x}px ${offset.y}px` : "";
}

// Notes where the mouse is, and lets go of a held button that it has left.
function trackMouse(position) {
  mousePosition = position;
  if (overviewOffset && !buttonUnderMouse()) {
    moveOverview(null);
    redrawAfterRelease();
  }
}

addEventListener("pointermove", (event) => {
  trackMouse(event.pointerType === "touch" ? null : { x: event.clientX, y: event.clientY });
});
document.documentElement.addEventListener("pointerleave", () => trackMouse(null));
