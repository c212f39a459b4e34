// The view of one participant, but for the board and the player: who they are, their classification, and its figures.

import { trialAddress } from "../common/address.js";
import { accountLine, addNoteButton, noteParagraphs } from "../common/annotations.js";
import { byId, element, updateChildren, userText } from "../common/dom.js";
import { formatBoothAndTime, formatCount, formatPercent, formatProbability, joinWithDots } from "../common/format.js";
import {
  alertBadges,
  kindBadge,
  labelColours,
  meter,
  progressBand,
  stateBadge,
  swatch,
  verdictDetail,
  verdictElements,
} from "../common/widgets.js";

// Shows who the participant is, with their alerts, account and notes. `card` is null if the session is not there.
export function showHeading(card, mode) {
  showSwitchLink(card, mode);
  if (!card) {
    updateChildren(byId("annotations"));
    updateChildren(byId("who"), "This session is not here.");
    return;
  }
  updateChildren(byId("annotations"), accountLine(card), addNoteButton(card, mode), ...noteParagraphs(card, mode));
  const facts = joinWithDots([formatBoothAndTime(card), card.protocol, card.cell, card.trials]);
  const explainedAlerts = alertBadges(card).flatMap((badge) => [badge, element("span.whole", {}, badge.title)]);
  updateChildren(
    byId("who"),
    element("b.who.whole", {}, userText(card.participant)),
    kindBadge(card),
    stateBadge(card),
    element("span.quiet.whole", {}, facts),
    ...explainedAlerts,
  );
}

// Shows a link to the trial at which the participant switched, if they did and this is a replay.
function showSwitchLink(card, mode) {
  const link = byId("to-switch");
  const strategySwitch = mode === "replay" ? card?.switch : null;
  link.hidden = !strategySwitch;
  link.href = strategySwitch ? trialAddress(card.id, strategySwitch.trial) : "#";
  link.textContent = strategySwitch ? `Go to the switch near trial ${strategySwitch.trial}` : "";
}

// Shows the verdict that the overview knew, which stands until the server says more. `card` may be null.
export function showLastKnown(card) {
  showFindings({ result: null });
  if (!card?.strategy) return;
  byId("answers").replaceChildren(
    element("h2.line.verdict", {}, ...verdictElements(card.strategy)),
    element("p.quiet", {}, verdictDetail(card.strategy)),
    progressBand(card),
  );
}

// Shows a ParticipantFindings (in participant/findings.py), in words and in figures.
export function showFindings(findings) {
  showClassification(findings);
  showFigures(findings);
}

// Shows the panel with the verdict, the leading strategies, the verdict's parts, the flags and the notes.
function showClassification({ result, notes, strategy, answers, now, ranking, switch_trial: switchTrial, hindsight }) {
  if (!result) {
    byId("answers").replaceChildren(element("p.quiet", {}, notes?.[0] ?? "No trial has been classified."));
    return;
  }
  const trialCount = element("span.after.quiet", {}, `after ${formatCount(result.trials, "trial")}`);
  const blocks = [element("h2.line.verdict", {}, ...verdictElements({ ...strategy, probability: null }), trialCount)];
  const isSwitchNamed = strategy.verdict === "switched";
  // An undecided session needs no detail, since the ranking has its most probable answer.
  if (isSwitchNamed) blocks.push(element("div.verdict-detail", {}, verdictDetail(strategy)));
  if (hindsight) blocks.push(element("p.hindsight", {}, hindsight));
  blocks.push(rankingGrid(ranking), questionsGrid(result, now, answers, switchTrial));
  for (const [name, explanation] of Object.entries(result.flags)) {
    const isAlreadyShown = name === "switch" && isSwitchNamed;
    if (!isAlreadyShown) blocks.push(element("p", {}, element("span.flag", {}, name), " ", explanation));
  }
  const basis = `Evidence: ${result.evidence.join(", ")}. Weights: ${result.weights}.`;
  blocks.push(element("p.quiet", {}, [...notes, basis].join(" ")));
  byId("answers").replaceChildren(...blocks);
}

// Returns a bar for each of the leading answers, with its probability.
function rankingGrid(ranking) {
  const entries = ranking.flatMap(({ verdict, title, probability }) => [
    element("span.cut", { title }, title),
    meter(probability, labelColours.get(verdict)),
    element("span.number", {}, formatProbability(probability, 3)),
  ]);
  return element("div.ranking", {}, ...entries);
}

// Returns a row for the latest trial, for each part of the strategy, for a change, and for the accuracy.
// Where the order of the trials is not known, there is no `now`, and nothing is said about time.
function questionsGrid(result, now, answers, switchTrial) {
  const rows = [];
  if (now) {
    const latestLabel = element("span.now", {}, swatch(now.verdict), " ", now.title);
    rows.push(questionRow("Now", latestLabel, now.probability));
  }
  for (const [question, headline] of Object.entries(answers)) {
    rows.push(questionRow(question, describeHeadline(headline), headline?.probability));
  }
  if (now) rows.push(questionRow("Any lasting change", ...lastingChange(result.switch, switchTrial)));
  if (result.accuracy !== null) rows.push(questionRow("Right choices", formatPercent(result.accuracy)));
  return element("div.questions", {}, ...rows.flat());
}

// Returns the three elements of a row: a question, its answer, and the probability if that is a number.
function questionRow(question, answer, probability) {
  return [
    element("span.quiet", {}, question),
    element("span", {}, answer),
    element("span.number", {}, typeof probability === "number" ? formatProbability(probability, 3) : ""),
  ];
}

// Returns a verdict with its detail. `headline` is null where the design cannot answer the question.
function describeHeadline(headline) {
  if (!headline) return "this design cannot tell";
  return headline.detail ? `${headline.title} (${headline.detail})` : headline.title;
}

// Returns the more probable answer to whether there was a lasting change, and that answer's probability.
function lastingChange(change, switchTrial) {
  if (!change) return ["cannot tell yet"];
  if (change.probability < 0.5) return ["none so far", 1 - change.probability];
  return [`yes, at ${switchTrial}`, change.probability];
}

// Fills each <figure> with the SVG of its ID or with the reason that there is none. An optional one may be hidden.
function showFigures({ result, figures = {}, left_out: reasons = {} }) {
  for (const figure of byId("figures").children) {
    const svg = figures[figure.id];
    const reason = reasons[figure.id];
    figure.hidden = !svg && !reason && "optional" in figure.dataset;
    figure.lastChild.replaceWith(svg ? parseSvg(svg) : element("p.quiet", {}, reason));
  }
  byId("figures").dataset.trials = result?.trials ?? 0;
}

function parseSvg(svg) {
  return new DOMParser().parseFromString(svg, "image/svg+xml").documentElement;
}
