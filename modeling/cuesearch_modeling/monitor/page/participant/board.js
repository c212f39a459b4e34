// The information board, laid out as the participant had it. It draws a MonitorBoard (in participant/board.py).

import { byId, element, userText } from "../common/dom.js";
import { joinWithDots } from "../common/format.js";

const VERDICT_HEIGHT_PX = 220;
const MAX_FULL_HEIGHT_ROWS = 17;
// The view has the first of these layouts that is meant for so many columns.
const LAYOUTS = [
  { maxColumns: 5, name: "narrow" },
  { maxColumns: 8, name: "broad" },
  { maxColumns: Infinity, name: "wide" },
];

// A board is redrawn at each click. Its <img> elements are used again, or each would be fetched again and flicker.
// Both of these are Maps from a picture's digest to a list of elements.
let shownImages = new Map();
let spareImages = new Map();

// Shows a board or, given null, the `placeholder` text.
export function showBoard(board, placeholder = "No trial has begun.") {
  spareImages = shownImages;
  shownImages = new Map();
  if (!board) {
    byId("board").replaceChildren(element("p.quiet", {}, placeholder));
    return;
  }
  const rowsByCue = [headingRow(board), ...board.rows.map((row) => cueRow(row, board))];
  const rows = board.options_in === "rows" ? transpose(rowsByCue) : rowsByCue;
  const columnCount = rows[0].length;
  byId("board").replaceChildren(
    element("h2.line", {}, element("span.title", {}, board.title), element("span.outcome", {}, board.outcome)),
    element("p.setting.whole", {}, joinWithDots(board.setting)),
    element("p.quiet", {}, board.note),
    element(`table.options-in-${board.options_in}`, {}, ...rows.map((row) => element("tr", {}, ...row))),
  );
  byId("board").classList.toggle("many-rows", rows.length > MAX_FULL_HEIGHT_ROWS);
  byId("board").style.setProperty("--columns", columnCount);
  byId("participant").dataset.board = LAYOUTS.find(({ maxColumns }) => columnCount <= maxColumns).name;
  positionVerdict();
}

function transpose(rows) {
  return rows[0].map((_, column) => rows.map((row) => row[column]));
}

// Returns the elements that head the cues' facts and the options.
function headingRow(board) {
  const factHeadings = board.facts.map((name) => element("th.fact", {}, name));
  const optionHeadings = board.options.map((option, index) => {
    const tagAndClasses = index === board.choice ? "th.option.chosen" : "th.option";
    return element(tagAndClasses, {}, labelImage(option), userText(option.words));
  });
  return [element("th"), ...factHeadings, ...optionHeadings];
}

// Returns the elements of one cue: its label, its facts, and its cell for each option.
function cueRow({ cue, facts, cells }, board) {
  return [
    element("td.cue", {}, labelImage(cue), userText(cue.words)),
    ...facts.map((fact) => element("td.quiet", {}, fact)),
    ...cells.map((cell) => cellElement(cell, board)),
  ];
}

// Returns a cell with its value, the number of the click that first opened it, and how often and how long it was
// open. `cell` is null if it was never opened.
function cellElement(cell, board) {
  if (!cell) return element("td.closed");
  const { value, clicks, seconds } = cell;
  const content = labelImage(value) ?? userText(value.words);
  if (!board.search_known) {
    return element("td.unknown", { title: `${value.words}; not known whether it was seen` }, content);
  }
  const isReopened = clicks.length > 1;
  const title = [value.words, isReopened && `openings ${clicks.join(", ")}`].filter(Boolean).join("; ");
  const viewing = joinWithDots([isReopened && `×${clicks.length}`, seconds !== null && `${seconds.toFixed(1)} s`]);
  const node = element(
    "td.open",
    { title },
    clicks.length > 0 && element("small", {}, String(clicks[0])),
    content,
    viewing && element("span.viewing", {}, viewing),
  );
  if (clicks.includes(board.latest)) node.classList.add("latest");
  else if (board.closes) node.classList.add("shut");
  return node;
}

// Returns the picture of an option, a cue or a value, or null if it has only words.
function labelImage({ picture: digest, words }) {
  if (!digest) return null;
  const image = spareImages.get(digest)?.pop() ?? element("img", { src: `pictures/${digest}` });
  image.alt = words;
  if (!shownImages.has(digest)) shownImages.set(digest, []);
  shownImages.get(digest).push(image);
  return image;
}

// Puts the verdict under the board where that leaves it in view, and otherwise beside it.
function positionVerdict() {
  const above = document.querySelector("#player:not([hidden])") ?? byId("annotations");
  const roomBelow = innerHeight - above.offsetTop - above.offsetHeight - byId("board").offsetHeight;
  byId("participant").classList.toggle("tall-board", roomBelow < VERDICT_HEIGHT_PX);
}

addEventListener("resize", positionVerdict);
