// The reader's place in the overview, which outlasts news above it, a visit to a participant, and a reload.
// Not every browser anchors its scrolling, so the page does that itself.

import { byId } from "./parts.js";

const LANDMARKS = "#cards > *, #sessions, #sessions tbody tr";
const ENOUGH = 9;
const TOP = { scrolled: 0, landmarks: [] };
let left = JSON.parse(sessionStorage.getItem("place")) ?? TOP; // while the overview is out of sight

const selectorOf = (node) => (node.id ? `#${node.id}` : `${node.tagName}[data-id="${CSS.escape(node.dataset.id)}"]`);

function placeNow() {
  const landmarks = [];
  for (const node of scrollY > 0 ? byId("overview").querySelectorAll(LANDMARKS) : []) {
    const { top, height } = node.getBoundingClientRect();
    if (top >= innerHeight || landmarks.length === ENOUGH) break;
    if (height && top >= 0) landmarks.push({ selector: selectorOf(node), top });
  }
  return { scrolled: scrollY, landmarks };
}

// By the median, since one row may have been sorted elsewhere.
function returnTo({ scrolled, landmarks }) {
  const shifts = landmarks.map(({ selector, top }) => ({ node: document.querySelector(selector), top }))
    .filter(({ node }) => node?.offsetParent)
    .map(({ node, top }) => node.getBoundingClientRect().top - top).sort((one, other) => one - other);
  const wanted = shifts.length ? scrollY + shifts[Math.floor(shifts.length / 2)] : scrolled;
  if (Math.abs(wanted - scrollY) >= 1) scrollTo(scrollX, wanted); // a needless call would end a finger's fling
}

// `draw` changes the page, and leaves the overview hidden or not.
export function keepingPlace(draw) {
  const wasOpen = left === null;
  const place = left ?? placeNow();
  draw();
  left = byId("overview").hidden ? place : null;
  if (left === null) returnTo(place);
  else if (wasOpen) scrollTo(0, 0);
}

export function forgetPlace() {
  if (left) left = TOP;
  scrollTo(0, 0);
}

history.scrollRestoration = "manual";
addEventListener("pagehide", () => sessionStorage.setItem("place", JSON.stringify(left ?? placeNow())));
