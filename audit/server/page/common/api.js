// Talking to the server, with the token, through lost connections.

const ROOT = "/api/v1";
const STORED = "playaudit-token";
const RETRY_MS = 1000;
const POST_TRIES = 3;

/** Announces "lost", "found" and, when the token is wrong, "refused". */
export const connection = new EventTarget();

export class Refusal extends Error {
  constructor({ message, hint, code }) {
    super(message);
    Object.assign(this, { hint, code });
  }
}

export const hasToken = () => Boolean(localStorage.getItem(STORED));
/** Keeps only what a header can hold, so that a mistyped token is refused and not unsendable. */
export const setToken = (token) => localStorage.setItem(STORED, token.replace(/[^!-~]/g, ""));

const given = new URLSearchParams(location.search).get("token");
if (given) {
  setToken(given);
  history.replaceState(null, "", location.pathname + location.hash);
}

/** A path with each value escaped: url`/games/${id}`. */
export function url(parts, ...values) {
  return String.raw({ raw: parts }, ...values.map(encodeURIComponent));
}

/** Waits out a lost connection, for as long as the signal allows. */
export async function get(path, signal, read = (response) => response.json()) {
  for (;;) {
    try {
      return await read(await request(path, { signal }));
    } catch (error) {
      if (!isLoss(error, signal)) throw error;
      await sleep(RETRY_MS, signal);
    }
  }
}

/** Every try carries the same key, so one whose answer was lost is not done twice. */
export async function post(path, body = {}) {
  const key = crypto.getRandomValues(new Uint32Array(4)).join("-");
  const headers = { "Content-Type": "application/json", "Idempotency-Key": key };
  for (let tried = 1; ; tried++) {
    try {
      return await (
        await request(path, { method: "POST", headers, body: JSON.stringify(body) })
      ).json();
    } catch (error) {
      if (!isLoss(error)) throw error;
      if (tried === POST_TRIES) {
        throw new Refusal({
          message: "The server did not answer",
          hint: "is `audit serve` running?",
        });
      }
      await sleep(RETRY_MS);
    }
  }
}

export async function request(path, options) {
  const headers = { ...options.headers, Authorization: `Bearer ${localStorage.getItem(STORED)}` };
  const response = await fetch(ROOT + path, { ...options, headers });
  announce("found");
  if (response.ok) return response;
  if (response.status === 401) announce("refused");
  const body = await response.json().catch(() => null);
  throw new Refusal(body?.error ?? { message: `The server answered ${response.status}` });
}

/** Whether an error of `request` means that the server is out of reach. If so, says it. */
export function isLoss(error, signal) {
  const lost = error instanceof TypeError && !signal?.aborted;
  if (lost) announce("lost");
  return lost;
}

export function sleep(milliseconds, signal) {
  return new Promise((resolve, reject) => {
    setTimeout(() => (signal?.aborted ? reject(signal.reason) : resolve()), milliseconds);
  });
}

function announce(what) {
  connection.dispatchEvent(new Event(what));
}
