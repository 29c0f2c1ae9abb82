// Following a game's server-sent events, and catching up by sequence number after any break.

import { isLoss, request, sleep } from "../common/api.js";

const RETRY_MS = 1000;
const SILENCE_MS = 25_000; // the server sends a heartbeat every 10 s

/** Calls `receive(kind, data)` until the signal aborts. `after()` is the last `seq` received. */
export async function follow(path, after, receive, signal) {
  for (;;) {
    const line = new AbortController();
    const either = AbortSignal.any([signal, line.signal]);
    // A browser has six connections to one server, so a hidden tab gives its own up.
    document.addEventListener("visibilitychange", () => document.hidden && line.abort(), {
      signal: either,
    });
    try {
      const response = await request(`${path}/stream?brief=true&after=${after()}`, {
        signal: either,
      });
      await read(response.body, receive, line);
    } catch (error) {
      if (!line.signal.aborted && !isLoss(error, signal)) throw error;
    } finally {
      line.abort();
    }
    do await sleep(RETRY_MS, signal);
    while (document.hidden);
  }
}

async function read(body, receive, line) {
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (;;) {
    const watchdog = setTimeout(() => line.abort(), SILENCE_MS);
    const { done, value } = await reader.read().finally(() => clearTimeout(watchdog));
    if (done) return;
    const messages = (rest + value).split("\n\n");
    rest = messages.pop();
    for (const lines of messages.map((message) => message.split("\n"))) {
      const field = (name) => lines.find((each) => each.startsWith(name))?.slice(name.length);
      if (field("data:")) receive(field("event:").trim(), JSON.parse(field("data:")));
    }
  }
}
