// The part of the page's address that says what it shows: #SESSION, and in a replay #SESSION/STEP or
// #SESSION/trial-NUMBER. Without one, the page shows the overview.

const TRIAL_PREFIX = "trial-";
// Safari throws an error after 100 changes of the address in 10 seconds.
const MIN_WRITE_INTERVAL_MS = 150;

let isWaitingToWrite = false;
let unwrittenStep = null; // { sessionId, step }

// Returns what the address names: `sessionId`, or "", and either a `trial` number or else a `step`, by default 0.
export function readAddress() {
  const [sessionId, moment = ""] = location.hash.slice(1).split("/");
  if (moment.startsWith(TRIAL_PREFIX)) return { sessionId, trial: Number(moment.slice(TRIAL_PREFIX.length)) };
  return { sessionId, step: parseInt(moment) || 0 };
}

// Returns a link to the end of a trial in a replay.
export function trialAddress(sessionId, trial) {
  return `#${sessionId}/${TRIAL_PREFIX}${trial}`;
}

// Puts a replay's step in the address, at once or shortly, so that a reload returns to it.
// It makes no entry in the browser's history, so that Back still leads to the overview.
export function saveStepInAddress(sessionId, step) {
  unwrittenStep = { sessionId, step };
  if (!isWaitingToWrite) writeStep();
}

// Writes the latest step, unless the page has left its session, and then waits before it writes another.
function writeStep() {
  isWaitingToWrite = false;
  if (unwrittenStep?.sessionId === readAddress().sessionId) {
    history.replaceState(null, "", `#${unwrittenStep.sessionId}/${unwrittenStep.step}`);
    isWaitingToWrite = true;
    setTimeout(writeStep, MIN_WRITE_INTERVAL_MS);
  }
  unwrittenStep = null;
}
