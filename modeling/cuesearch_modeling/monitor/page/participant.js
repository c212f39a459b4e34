// One participant: who they are, the answers, and the figures.

import { addressOfTrial } from "./address.js";
import { alerts, byId, colours, element, kind, meter, percent, probability, state, swatch } from "./parts.js";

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
    figure.hidden = !svg && !leftOut[figure.id] && "optional" in figure.dataset;
    figure.lastChild.replaceWith(svg
      ? new DOMParser().parseFromString(svg, "image/svg+xml").documentElement
      : element("p.quiet", {}, leftOut[figure.id]));
  }
  byId("figures").dataset.trials = result?.trials ?? 0;
}
