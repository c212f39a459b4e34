// The controls of a replay. A step is a board appearing, a click, or a choice.

import { keepStep, place } from "./address.js";
import { showBoard } from "./board.js";
import { byId } from "./parts.js";
import { showFindings } from "./participant.js";

const trialBox = byId("trial");
let replay = null;
let timer = null;
let typing = false; // a trial's number, which playback must leave alone

// Null if there is no answer. The session may have been withdrawn, or the viewer stopped.
async function ask(asking, what) {
  try {
    const response = await fetch(`recordings/${encodeURIComponent(asking.session)}/${what}`);
    return response.ok ? await response.json() : null;
  } catch {
    asking.onLost();
    return null;
  }
}

export async function openReplay(session, onLost) {
  if (replay?.session === session) return;
  closeReplay();
  const opened = (replay = { session, onLost, step: 0, seen: [], seconds: [], numbers: [] });
  showBoard(null, "Classifying each trial…");
  const timeline = await ask(opened, "timeline");
  if (opened !== replay) return;
  if (!timeline) return closeReplay();
  Object.assign(replay, timeline);
  if (timeline.seen.length === 0) return showBoard(null);
  byId("player").hidden = false;
  byId("slider").max = timeline.seen.length - 1;
  followAddress();
}

export function closeReplay() {
  pause();
  replay = null;
  typing = false;
  byId("player").hidden = true;
}

// Without the viewer no other step can be shown, so the controls go back to the one on the screen.
export function holdReplay(held) {
  for (const control of byId("player").querySelectorAll("button, input, select")) control.disabled = held;
  if (!held) return;
  pause();
  if (replay?.shownStep !== undefined) setStep(replay.shownStep);
}

export function followAddress() {
  if (byId("player").hidden) return;
  const { moment } = place();
  jump(moment.startsWith("trial-") ? endOfTrial(Number(moment.slice("trial-".length))) : parseInt(moment) || 0);
}

function setStep(step) {
  replay.step = Math.max(0, Math.min(step, replay.seen.length - 1));
  byId("slider").value = replay.step;
  if (!typing) {
    trialBox.value = replay.numbers[replay.seen[replay.step] - 1] ?? "";
    if (document.activeElement === trialBox) trialBox.select(); // so that a digit replaces it
  }
  keepStep(replay.session, replay.step);
}

function goTo(step) {
  setStep(step);
  show(replay);
}

// The board and the posterior change together. Steps that pass while one is fetched are not shown.
async function show(shown) {
  if (shown.busy) return;
  shown.busy = true;
  try {
    while (shown.shownStep !== shown.step) {
      const step = shown.step;
      const trials = shown.seen[step];
      const [board, findings] = await Promise.all([
        ask(shown, `board/${step}`),
        trials !== shown.seen[shown.shownStep] && ask(shown, `findings/${trials}`),
      ]);
      const isHeld = byId("play").disabled && shown.shownStep !== undefined;
      if (shown !== replay || isHeld) return;
      if (board === null || findings === null) return pause();
      showBoard(board);
      if (findings) showFindings(findings);
      shown.shownStep = step;
    }
  } finally {
    shown.busy = false;
  }
}

function pause() {
  clearTimeout(timer);
  timer = null;
  byId("play").textContent = "Play";
}

function play() {
  clearTimeout(timer);
  if (replay.step >= replay.seen.length - 1) return pause();
  byId("play").textContent = "Pause";
  timer = setTimeout(() => {
    goTo(replay.step + 1);
    play();
  }, (1000 * replay.seconds[replay.step]) / byId("speed").value);
}

function playOrPause() {
  if (timer !== null) return pause();
  if (replay.step >= replay.seen.length - 1) goTo(0);
  play();
}

function jump(step) {
  pause();
  goTo(step);
}

// The step at which that many trials had been finished.
function endOf(trials) {
  const step = replay.seen.findIndex((seen) => seen >= trials);
  return step < 0 ? Infinity : step;
}

const endOfTrial = (trial) => endOf(replay.numbers.filter((number) => number <= trial).length);

const actions = {
  play: playOrPause,
  previous: () => jump(replay.step - 1),
  next: () => jump(replay.step + 1),
  "previous-trial": () => jump(endOf(replay.seen[replay.step - 1] ?? 0)),
  "next-trial": () => jump(endOf(replay.seen[replay.step] + 1)),
};
for (const [id, action] of Object.entries(actions)) byId(id).addEventListener("click", action);
byId("slider").addEventListener("input", (event) => jump(Number(event.target.value)));
byId("speed").addEventListener("change", () => timer !== null && play());

trialBox.addEventListener("focus", () => {
  pause();
  trialBox.select();
});
trialBox.addEventListener("input", () => {
  pause();
  typing = true;
});
trialBox.addEventListener("change", goToTyped);
trialBox.addEventListener("blur", goToTyped);

function goToTyped() {
  if (!typing) return;
  typing = false;
  jump(trialBox.value === "" ? replay.step : endOfTrial(Number(trialBox.value)));
}

// Whichever control was used last, these keys are the player's. Enter presses a button, and ↑ and ↓ set the speed.
addEventListener("keydown", (event) => {
  const name = { ArrowLeft: "previous", ArrowRight: "next", " ": "play" }[event.key];
  if (!name || event.altKey || event.metaKey || event.ctrlKey || byId("player").hidden || byId("play").disabled) return;
  if (typing && name !== "play") return; // the arrows move the caret
  event.preventDefault();
  if (event.repeat && name === "play") return;
  goToTyped();
  actions[event.shiftKey && name !== "play" ? `${name}-trial` : name]();
});
// Firefox presses a button when the space bar comes up.
addEventListener("keyup", (event) => event.key === " " && event.target.matches("#player *") && event.preventDefault());
