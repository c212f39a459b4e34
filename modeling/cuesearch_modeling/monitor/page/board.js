// The information board, laid out as the participant had it.

import { byId, element, userText } from "./parts.js";

const ROOM_FOR_VERDICT_PX = 220;
// Up to so many columns, the layout of that name.
const WIDTHS = [[5, "narrow"], [8, "broad"], [Infinity, "wide"]];
// A board is redrawn at each click. Its pictures are kept, or each would be fetched again and flicker.
let kept = new Map();

export function showBoard(board, otherwise = "No trial has begun.") {
  const earlier = kept;
  kept = new Map();
  if (!board) return byId("board").replaceChildren(element("p.quiet", {}, otherwise));
  const picture = ({ picture: digest, words }) => {
    if (!digest) return null;
    const image = earlier.get(digest)?.pop() ?? element("img", { src: `pictures/${digest}` });
    kept.set(digest, [...(kept.get(digest) ?? []), image]);
    return Object.assign(image, { alt: words });
  };
  const cell = (given) => {
    if (!given) return element("td.closed");
    const { value, clicks, seconds } = given;
    const shown = picture(value) ?? userText(value.words);
    if (!board.search_known) {
      return element("td.unknown", { title: `${value.words}; not known whether it was seen` }, shown);
    }
    const latest = clicks.includes(board.latest);
    const looks = [clicks.length > 1 && `×${clicks.length}`, seconds !== null && `${seconds.toFixed(1)} s`];
    return element(latest ? "td.open.latest" : board.closes ? "td.open.shut" : "td.open",
      { title: [value.words, clicks.length > 1 && `openings ${clicks.join(", ")}`].filter(Boolean).join("; ") },
      clicks.length && element("small", {}, String(clicks[0])), shown,
      looks.some(Boolean) && element("span.looks", {}, looks.filter(Boolean).join(" · ")));
  };
  const byCue = [
    [element("th"), ...board.facts.map((name) => element("th.fact", {}, name)),
      ...board.options.map((option, place) =>
        element(place === board.choice ? "th.option.chosen" : "th.option", {}, picture(option), userText(option.words)))],
    ...board.rows.map(({ cue, facts, cells }) => [
      element("td.cue", {}, picture(cue), userText(cue.words)), ...facts.map((fact) => element("td.quiet", {}, fact)),
      ...cells.map(cell)]),
  ];
  const lines = board.options_in === "rows" ? byCue[0].map((_, at) => byCue.map((line) => line[at])) : byCue;
  byId("board").replaceChildren(
    element("h2.line", {}, element("span.title", {}, board.title), element("span.outcome", {}, board.outcome)),
    element("p.setting.whole", {}, board.setting.join(" · ")),
    element("p.quiet", {}, board.note),
    element(`table.options-in-${board.options_in}`, {}, ...lines.map((line) => element("tr", {}, ...line))),
  );
  byId("board").classList.toggle("many-rows", lines.length > 17);
  byId("board").style.setProperty("--columns", lines[0].length);
  byId("participant").dataset.board = WIDTHS.find(([most]) => lines[0].length <= most)[1];
  arrange();
}

// The verdict stands under the board only where that leaves it in view.
function arrange() {
  const top = document.querySelector("#player:not([hidden])") ?? byId("remarks");
  const roomBelow = innerHeight - top.offsetTop - top.offsetHeight - byId("board").offsetHeight;
  byId("participant").classList.toggle("tall-board", roomBelow < ROOM_FOR_VERDICT_PX);
}

addEventListener("resize", arrange);
