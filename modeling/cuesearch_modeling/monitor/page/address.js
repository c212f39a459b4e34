// The page's place, which its address holds: #SESSION, and in a replay #SESSION/STEP or #SESSION/trial-NUMBER.

// Safari throws an error after 100 changes of the address in 10 seconds.
const REST_MS = 150;
let resting = null;
let waiting = null;

export function place() {
  const [session, moment = ""] = location.hash.slice(1).split("/");
  return { session, moment };
}

export const addressOfTrial = (session, trial) => `#${session}/trial-${trial}`;

// Without a new entry in the browser's history, so that Back still leads to the overview.
export function keepStep(session, step) {
  waiting = { session, step };
  if (resting === null) write();
}

function write() {
  resting = null;
  if (waiting?.session === place().session) {
    history.replaceState(null, "", `#${waiting.session}/${waiting.step}`);
    resting = setTimeout(write, REST_MS);
  }
  waiting = null;
}
