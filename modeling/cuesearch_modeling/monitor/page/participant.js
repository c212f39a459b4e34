// One participant: the board, the answers, and the figures.

import { addressOfTrial } from "./address.js";
import { alerts, byId, colours, element, kind, meter, percent, probability, state, swatch } from "./parts.js";

const ROOM_FOR_VERDICT_PX = 220;

export function showWho(card, mode) {
  const change = mode === "replay" && card.switch;
  Object.assign(byId("to-switch"), {
    hidden: !change,
    href: change ? addressOfTrial(card.id, change.trial) : "#",
    textContent: change ? `Go to the switch at trial ${change.trial}` : "",
  });
  if (!card) return byId("who").replaceChildren("This session is not here.");
  byId("who").replaceChildren(...[
    element("b.who.whole", {}, card.participant), kind(card), state(card),
    element("span.quiet.whole", {}, [card.protocol, card.condition, card.trials].filter(Boolean).join(" · ")),
    ...alerts(card), ...Object.values(card.alerts ?? {}).map((words) => element("span.cut", { title: words }, words)),
  ].filter(Boolean));
}

export function showBoard(board, otherwise = "No trial has begun.") {
  if (!board) return byId("board").replaceChildren(element("p.quiet", {}, otherwise));
  const unknown = (given) => element("td.unknown", { title: `${given.value}; not known whether it was seen` }, given.value);
  const known = (open) => open
    ? element(`td.open${open.click === board.clicks && board.outcome === "deciding" ? ".latest" : ""}`,
      { title: open.value }, open.click && element("small", {}, String(open.click)), open.value)
    : element("td.closed");
  const rate = (value) => element("td.quiet", {}, value.toFixed(2));
  byId("board").replaceChildren(
    element("h2.line", {}, element("span.title", {}, board.title), element("span.outcome", {}, board.outcome)),
    element("p.quiet", {}, board.note),
    element("table", {},
      element("tr", {},
        element("th", {}, "Cue"),
        element("th.rate", { title: "Validity" }, "Valid."),
        element("th.rate", { title: "Discrimination rate" }, "Discr."),
        ...board.options.map((name, side) =>
          element(board.choice === "AB"[side] ? "th.option.chosen" : "th.option", {}, name))),
      ...board.rows.map((row) => element("tr", {},
        element("td", {}, row.cue), rate(row.validity), rate(row.discrimination),
        ...row.cells.map(board.search_known ? known : unknown)))),
  );
  byId("board").classList.toggle("many-rows", board.rows.length > 16);
  arrange();
}

// The verdict stands under the board only where that leaves it in view.
function arrange() {
  const top = document.querySelector("#player:not([hidden])") ?? document.querySelector("nav");
  const roomBelow = innerHeight - top.offsetTop - top.offsetHeight - byId("board").offsetHeight;
  byId("participant").classList.toggle("tall-board", roomBelow < ROOM_FOR_VERDICT_PX);
}

export function showFindings(findings) {
  showAnswers(findings);
  showFigures(findings);
}

function showAnswers({ result, notes, strategy, answers, ranking: leading }) {
  if (!result) return byId("answers").replaceChildren(element("p.quiet", {}, "No trial has been classified."));
  const row = (question, words, value) => [
    element("span.quiet", {}, question), element("span", {}, words),
    element("span.number", {}, typeof value === "number" ? probability(value, 3) : ""),
  ];
  const answer = ([question, given]) => given
    ? row(question, given.detail ? `${given.verdict} (${given.detail})` : given.verdict, given.probability)
    : row(question, "this design cannot tell");
  const change = result.switch;
  const perhaps = ({ before, after, trial, probability: p }) => (p < 0.5 ? "" : `${before} → ${after}, trial ${trial}`);
  byId("answers").replaceChildren(
    element("h2.line.verdict", {},
      swatch(result.strategy.verdict), element("span.label", {}, result.strategy.verdict),
      element("span.after.quiet", {}, `after ${result.trials} ${result.trials === 1 ? "trial" : "trials"}`)),
    leading.length ? ranking(leading) : element("div.in-turn", {}, strategy.detail),
    element("div.questions", {},
      ...row("Now", element("span.now", {}, swatch(result.now.best), " ", result.now.best), result.now.probability),
      ...Object.entries(answers).flatMap(answer),
      ...(change
        ? row("Switch", result.flags.switch ? `at trial ${change.trial}` : perhaps(change), change.probability)
        : row("Switch", "cannot tell yet")),
      ...(result.accuracy === null ? [] : row("Right answers", percent(result.accuracy)))),
    ...Object.entries(result.flags).filter(([name]) => name !== "switch" || !strategy.detail)
      .map(([name, words]) => element("p", {}, element("span.flag", {}, name), " ", words)),
    element("p.quiet", {}, [...notes, `Weights: ${result.weights}.`].join(" ")),
  );
}

function ranking(leading) {
  return element("div.ranking", {}, ...leading.flatMap(([label, value]) => [
    element("span.cut", {}, label), meter(value, colours.get(label)), element("span.number", {}, probability(value, 3)),
  ]));
}

function showFigures({ result, figures = {}, left_out: leftOut = {} }) {
  for (const figure of byId("figures").children) {
    const svg = figures[figure.id];
    figure.lastChild.replaceWith(svg
      ? new DOMParser().parseFromString(svg, "image/svg+xml").documentElement
      : element("p.quiet", {}, leftOut[figure.id]));
  }
  byId("figures").dataset.trials = result?.trials ?? 0;
}

addEventListener("resize", arrange);
