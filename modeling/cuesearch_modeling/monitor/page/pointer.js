// Keeps the button under the mouse where it is while news redraws the overview, so that a click does what was meant.

import { byId } from "./parts.js";

const ITEMS = "#alarms li, #cards > *, #sessions tbody tr"; // each has the ID of what it shows in data-id
let mouse = null; // its place in the window
let heldItem = null; // the alarm, card or row with the button, during a redraw
let shift = null; // how far the overview is moved to make up for changes around the button
let redraw = () => {};

function buttonUnderMouse() {
  return (mouse && document.elementFromPoint(mouse.x, mouse.y)?.closest("#overview [data-action]")) ?? null;
}

function moveOverview(by) {
  shift = by;
  byId("overview").style.translate = by ? `${by.x}px ${by.y}px` : "";
}

// Whether one of the children of `parent` is being held, so that its layout must not change.
export const holdsItemIn = (parent) => heldItem?.parentNode === parent;

// `shown`, with the held child of `parent` in the place that it has. It stays as long as it is among `all`.
export function withHeldItem(parent, shown, all = shown) {
  const held = holdsItemIn(parent) && all.find(({ id }) => id === heldItem.dataset.id);
  if (!held) return shown;
  const others = shown.filter((item) => item !== held);
  others.splice([...parent.children].indexOf(heldItem), 0, held);
  return others;
}

// Calls `draw`, and then puts the button under the mouse back where it was.
export function holdingButton(draw) {
  const button = buttonUnderMouse();
  if (!button) moveOverview(null);
  heldItem = button?.closest(ITEMS) ?? null;
  if (!heldItem) return draw();
  const item = heldItem;
  const before = { button: button.getBoundingClientRect(), item: item.getBoundingClientRect() };
  draw();
  heldItem = null;
  if (!item.isConnected) return moveOverview(shift ?? { x: 0, y: 0 });
  const same = [...item.querySelectorAll("[data-action]")].find((each) => each.isEqualNode(button));
  const [was, is] = same ? [before.button, same.getBoundingClientRect()] : [before.item, item.getBoundingClientRect()];
  moveOverview({ x: (shift?.x ?? 0) + was.x - is.x, y: (shift?.y ?? 0) + was.y - is.y });
}

// `draw` is called when the mouse leaves a button that was held.
export function onRelease(draw) {
  redraw = draw;
}

function follow(place) {
  mouse = place;
  if (shift && !buttonUnderMouse()) {
    moveOverview(null);
    redraw();
  }
}

addEventListener("pointermove", ({ pointerType, clientX: x, clientY: y }) => follow(pointerType === "touch" ? null : { x, y }));
document.documentElement.addEventListener("pointerleave", () => follow(null));
