// The controls of a replay. A step is a board appearing, a click, or a choice. viewer.py answers the requests.

import { readAddress, saveStepInAddress } from "../common/address.js";
import { byId } from "../common/dom.js";
import { showBoard } from "./board.js";
import { showFindings } from "./participant.js";

const trialBox = byId("trial");

// The replay that is open, or null:
//   sessionId, onLost: as given to openReplay.
//   trialsAtStep: the number of trials that are classified by each step.
//   stepSeconds: how long each step lasts at the participant's own speed.
//   trialNumbers: the number of each classified trial.
//   step: the step that the controls show.
//   drawnStep: the step that is on the screen, which may lag behind, and is undefined at first.
//   isFetching: whether a step is being fetched.
let currentReplay = null;
let playbackTimer = null; // null while paused
let isTypingTrial = false; // then playback must leave the trial's number alone

// Opens a session's replay, unless it is open. `onLost` is called whenever the viewer does not answer.
export async function openReplay(sessionId, onLost) {
  if (currentReplay?.sessionId === sessionId) return;
  closeReplay();
  const replay = { sessionId, onLost, trialsAtStep: [], stepSeconds: [], trialNumbers: [], step: 0 };
  currentReplay = replay;
  showBoard(null, "Classifying each trial…");
  const timeline = await fetchRecording(replay, "timeline");
  if (replay !== currentReplay) return;
  if (!timeline) {
    closeReplay();
    return;
  }
  replay.trialsAtStep = timeline.seen;
  replay.stepSeconds = timeline.seconds;
  replay.trialNumbers = timeline.numbers;
  if (replay.trialsAtStep.length === 0) {
    showBoard(null);
    return;
  }
  byId("player").hidden = false;
  byId("slider").max = lastStep();
  goToAddressedStep();
}

export function closeReplay() {
  pause();
  currentReplay = null;
  isTypingTrial = false;
  byId("player").hidden = true;
}

// Disables the controls while the viewer is lost. No other step can be shown then, so they go back to the one that is.
export function setPlayerDisabled(isDisabled) {
  for (const control of byId("player").querySelectorAll("button, input, select")) control.disabled = isDisabled;
  if (!isDisabled) return;
  pause();
  if (currentReplay?.drawnStep !== undefined) setControls(currentReplay.drawnStep);
}

// Goes to the step or the trial that the page's address names.
export function goToAddressedStep() {
  if (byId("player").hidden) return;
  const { trial, step } = readAddress();
  pauseAt(trial === undefined ? step : stepAtEndOfTrial(trial));
}

// Returns the viewer's answer about a replay, or null if the session has been withdrawn or the viewer has stopped.
async function fetchRecording(replay, path) {
  try {
    const response = await fetch(`recordings/${encodeURIComponent(replay.sessionId)}/${path}`);
    return response.ok ? await response.json() : null;
  } catch {
    replay.onLost();
    return null;
  }
}

function lastStep() {
  return currentReplay.trialsAtStep.length - 1;
}

// Returns the first step by which so many trials are finished, or the last step if they never are.
function stepAfterTrials(trialCount) {
  const step = currentReplay.trialsAtStep.findIndex((finished) => finished >= trialCount);
  return step < 0 ? lastStep() : step;
}

// Returns the step at which the trial with this number ended, or else the last one before it.
function stepAtEndOfTrial(trialNumber) {
  return stepAfterTrials(currentReplay.trialNumbers.filter((number) => number <= trialNumber).length);
}

// Sets the slider, the trial's number and the address to a step, or to the nearest one that there is.
function setControls(step) {
  const replay = currentReplay;
  replay.step = Math.max(0, Math.min(step, lastStep()));
  byId("slider").value = replay.step;
  if (!isTypingTrial) {
    const finishedTrials = replay.trialsAtStep[replay.step];
    trialBox.value = replay.trialNumbers[finishedTrials - 1] ?? "";
    if (document.activeElement === trialBox) trialBox.select(); // so that a digit replaces it
  }
  saveStepInAddress(replay.sessionId, replay.step);
}

function goToStep(step) {
  setControls(step);
  drawLatestStep(currentReplay);
}

// Fetches and draws the controls' step, until the screen has caught up with them.
// The board and the findings change together. Steps that pass while one is fetched are not shown.
async function drawLatestStep(replay) {
  if (replay.isFetching) return;
  replay.isFetching = true;
  try {
    while (replay.drawnStep !== replay.step) {
      const { step } = replay;
      const trialCount = replay.trialsAtStep[step];
      const needsFindings = trialCount !== replay.trialsAtStep[replay.drawnStep];
      const [board, findings] = await Promise.all([
        fetchRecording(replay, `board/${step}`),
        needsFindings ? fetchRecording(replay, `findings/${trialCount}`) : undefined,
      ]);
      const controlsWentBack = byId("play").disabled && replay.drawnStep !== undefined;
      if (replay !== currentReplay || controlsWentBack) return;
      if (board === null || findings === null) {
        pause();
        return;
      }
      showBoard(board);
      if (needsFindings) showFindings(findings);
      replay.drawnStep = step;
    }
  } finally {
    replay.isFetching = false;
  }
}

function pause() {
  clearTimeout(playbackTimer);
  playbackTimer = null;
  byId("play").textContent = "Play";
}

function pauseAt(step) {
  pause();
  goToStep(step);
}

// Plays from the current step to the end, at the chosen speed.
function play() {
  clearTimeout(playbackTimer);
  if (currentReplay.step >= lastStep()) {
    pause();
    return;
  }
  byId("play").textContent = "Pause";
  const delayMs = (1000 * currentReplay.stepSeconds[currentReplay.step]) / byId("speed").value;
  playbackTimer = setTimeout(() => {
    goToStep(currentReplay.step + 1);
    play();
  }, delayMs);
}

// Pauses or plays. At the end, it plays from the beginning.
function togglePlayback() {
  if (playbackTimer !== null) {
    pause();
    return;
  }
  if (currentReplay.step >= lastStep()) goToStep(0);
  play();
}

function goToPreviousStep() {
  pauseAt(currentReplay.step - 1);
}

function goToNextStep() {
  pauseAt(currentReplay.step + 1);
}

// Goes back to the latest end of a trial before the current step.
function goToPreviousTrial() {
  const { trialsAtStep, step } = currentReplay;
  pauseAt(stepAfterTrials(trialsAtStep[step - 1] ?? 0));
}

// Goes on to the next end of a trial.
function goToNextTrial() {
  const { trialsAtStep, step } = currentReplay;
  pauseAt(stepAfterTrials(trialsAtStep[step] + 1));
}

// Goes to the end of the trial whose number is being typed, if one is.
function goToTypedTrial() {
  if (!isTypingTrial) return;
  isTypingTrial = false;
  pauseAt(trialBox.value === "" ? currentReplay.step : stepAtEndOfTrial(Number(trialBox.value)));
}

// Returns the function that a key stands for, or null.
function keyCommand({ key, shiftKey, altKey, metaKey, ctrlKey }) {
  if (altKey || metaKey || ctrlKey) return null;
  if (key === " ") return togglePlayback;
  if (isTypingTrial) return null; // the arrows move the caret
  if (key === "ArrowLeft") return shiftKey ? goToPreviousTrial : goToPreviousStep;
  if (key === "ArrowRight") return shiftKey ? goToNextTrial : goToNextStep;
  return null;
}

// Whichever control was used last, space, ← and → are the player's.
// Enter presses a button, and ↑ and ↓ set the speed.
function handleKeyDown(event) {
  const command = keyCommand(event);
  if (!command || byId("player").hidden || byId("play").disabled) return;
  event.preventDefault();
  if (event.repeat && command === togglePlayback) return;
  goToTypedTrial();
  command();
}

byId("play").addEventListener("click", togglePlayback);
byId("previous").addEventListener("click", goToPreviousStep);
byId("next").addEventListener("click", goToNextStep);
byId("previous-trial").addEventListener("click", goToPreviousTrial);
byId("next-trial").addEventListener("click", goToNextTrial);
byId("slider").addEventListener("input", (event) => pauseAt(Number(event.target.value)));
byId("speed").addEventListener("change", () => {
  if (playbackTimer !== null) play();
});

trialBox.addEventListener("focus", () => {
  pause();
  trialBox.select();
});
trialBox.addEventListener("input", () => {
  pause();
  isTypingTrial = true;
});
trialBox.addEventListener("change", goToTypedTrial);
trialBox.addEventListener("blur", goToTypedTrial);

addEventListener("keydown", handleKeyDown);
addEventListener("keyup", (event) => {
  // Firefox presses a button when the space bar comes up.
  if (event.key === " " && event.target.matches("#player *")) event.preventDefault();
});
