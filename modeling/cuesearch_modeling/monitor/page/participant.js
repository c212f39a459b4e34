// One participant: who they are, the answers, and the figures.

import { addressOfTrial } from "./address.js";
import { alerts, band, byId, colours, element, kind, meter, patch, percent, probability, state, swatch, userText,
  whereAndWhen } from "./parts.js";
import { addNote, notes as notesOn, pay } from "./remarks.js";

export function showWho(card, mode) {
  const change = mode === "replay" && card?.switch;
  Object.assign(byId("to-switch"), {
    hidden: !change,
    href: change ? addressOfTrial(card.id, change.trial) : "#",
    textContent: change ? `Go to the switch at trial ${change.trial}` : "",
  });
  patch(byId("remarks"), ...(card ? [pay(card), addNote(card, mode), ...notesOn(card, mode)] : []));
  if (!card) return patch(byId("who"), "This session is not here.");
  const facts = [whereAndWhen(card), card.protocol, card.cell, card.trials];
  patch(byId("who"),
    element("b.who.whole", {}, userText(card.participant)), kind(card), state(card),
    element("span.quiet.whole", {}, facts.filter(Boolean).join(" · ")),
    ...alerts(card).flatMap((alert) => [alert, element("span.whole", {}, alert.title)]));
}

// What the overview knew, which stands until the service says more.
export function showLastKnown(card) {
  showFindings({ result: null });
  if (!card?.strategy) return;
  const { verdict, detail, probability: value } = card.strategy;
  byId("answers").replaceChildren(
    element("h2.line.verdict", {},
      swatch(verdict), element("span.label", {}, verdict), value && element("span.number", {}, probability(value))),
    element("p.quiet", {}, detail), band(card));
}

export function showFindings(findings) {
  showAnswers(findings);
  showFigures(findings);
}

function showAnswers({ result, notes, strategy, answers, ranking: leading, hindsight }) {
  if (!result) return byId("answers").replaceChildren(element("p.quiet", {}, notes?.[0] ?? "No trial has been classified."));
  const row = (question, words, value) => [
    element("span.quiet", {}, question), element("span", {}, words),
    element("span.number", {}, typeof value === "number" ? probability(value, 3) : ""),
  ];
  const answer = ([question, given]) => given
    ? row(question, given.detail ? `${given.verdict} (${given.detail})` : given.verdict, given.probability)
    : row(question, "this design cannot tell");
  const change = result.switch;
  const perhaps = ({ before, after, trial, probability: p }) => (p < 0.5 ? "none so far" : `${before} → ${after}, trial ${trial}`);
  byId("answers").replaceChildren(
    element("h2.line.verdict", {},
      swatch(result.strategy.verdict), element("span.label", {}, result.strategy.verdict),
      element("span.after.quiet", {}, `after ${result.trials} ${result.trials === 1 ? "trial" : "trials"}`)),
    ...(hindsight ? [element("p.hindsight", {}, hindsight)] : []),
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
