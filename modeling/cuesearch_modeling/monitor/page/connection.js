// The stream of messages from the server, which is opened again whenever it is lost.

const TIMEOUT_MS = 5000; // the server sends something four times a second
const RETRY_MS = 1000;

export class Connection {
  #onMessage;
  #onLost;
  #sessionId = "";
  #source = null;
  #timer = null; // for the timeout while the stream is open, and otherwise for the next attempt

  // `onMessage` is given each message that is more than a sign of life. `onLost` is called at each failure.
  constructor(onMessage, onLost) {
    this.#onMessage = onMessage;
    this.#onLost = onLost;
    document.addEventListener("visibilitychange", () => this.#open());
  }

  // Opens a new stream, about all sessions and in detail about this one. With "" there are no details.
  subscribe(sessionId) {
    this.#sessionId = sessionId;
    this.#open();
  }

  // Closes the stream, reports the loss, and tries again shortly.
  fail() {
    this.#close();
    this.#onLost();
    this.#timer = setTimeout(() => this.#open(), RETRY_MS);
  }

  #open() {
    this.#close();
    // A browser allows six connections to a server, so a tab that is out of sight gives its own up.
    if (document.hidden) return;
    this.#source = new EventSource(`events?session=${encodeURIComponent(this.#sessionId)}`);
    this.#source.onerror = () => this.fail();
    this.#source.onmessage = (event) => {
      this.#restartTimeout();
      const message = JSON.parse(event.data);
      if (message) this.#onMessage(message);
    };
    this.#restartTimeout();
  }

  #close() {
    this.#source?.close();
    clearTimeout(this.#timer);
  }

  #restartTimeout() {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.fail(), TIMEOUT_MS);
  }
}
