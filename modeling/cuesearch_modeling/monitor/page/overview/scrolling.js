// Keeps the reader's position in the overview through news above it, a visit to a participant, and a reload.
// Not every browser anchors its scrolling, so the page does that itself.
//
// A position is { scrolled, landmarks }: the distance scrolled, and some elements that are in view, each as its
// `selector` and its distance from the `top` of the window.

import { byId } from "../common/dom.js";

const LANDMARK_SELECTOR = "#cards > *, #sessions, #sessions tbody tr";
const MAX_LANDMARKS = 9;
const TOP_POSITION = { scrolled: 0, landmarks: [] };

// The position to return to while the overview is out of sight, and null while it is shown.
let savedPosition = JSON.parse(sessionStorage.getItem("position")) ?? TOP_POSITION;

// Calls `draw`, which changes the page and may hide or show the overview, and then restores the position.
export function drawKeepingScroll(draw) {
  const wasShown = savedPosition === null;
  const position = savedPosition ?? currentPosition();
  draw();
  if (byId("overview").hidden) {
    savedPosition = position;
    if (wasShown) scrollTo(0, 0); // a participant's view opens at its top
  } else {
    savedPosition = null;
    restorePosition(position);
  }
}

// Scrolls to the top, where the overview will then open too.
export function resetScroll() {
  if (savedPosition) savedPosition = TOP_POSITION;
  scrollTo(0, 0);
}

// Returns the present position. At the very top it has no landmarks, so that the page stays there.
function currentPosition() {
  const landmarks = [];
  const candidates = scrollY > 0 ? byId("overview").querySelectorAll(LANDMARK_SELECTOR) : [];
  for (const node of candidates) {
    const { top, height } = node.getBoundingClientRect();
    if (top >= innerHeight || landmarks.length === MAX_LANDMARKS) break;
    if (height > 0 && top >= 0) landmarks.push({ selector: selectorFor(node), top });
  }
  return { scrolled: scrollY, landmarks };
}

// Returns a selector that finds this element again, after a reload too.
function selectorFor(node) {
  return node.id ? `#${node.id}` : `${node.tagName}[data-id="${CSS.escape(node.dataset.id)}"]`;
}

// Scrolls so that the landmarks are where they were or, if none is left, as far as before.
// It goes by the median of their shifts, since one row may have been sorted elsewhere.
function restorePosition({ scrolled, landmarks }) {
  const shifts = [];
  for (const { selector, top } of landmarks) {
    const node = document.querySelector(selector);
    const isVisible = Boolean(node?.offsetParent);
    if (isVisible) shifts.push(node.getBoundingClientRect().top - top);
  }
  shifts.sort((first, second) => first - second);
  const targetY = shifts.length > 0 ? scrollY + shifts[Math.floor(shifts.length / 2)] : scrolled;
  if (Math.abs(targetY - scrollY) >= 1) scrollTo(scrollX, targetY); // a needless call would end a finger's fling
}

history.scrollRestoration = "manual";
addEventListener("pagehide", () => {
  sessionStorage.setItem("position", JSON.stringify(savedPosition ?? currentPosition()));
});
