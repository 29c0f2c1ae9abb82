// A model's calls in words: what it was asked, what it replied, and what that used.

import { count, dollars, duration, number } from "../common/format.js";

const words = (value) =>
  value === null || value === undefined
    ? ""
    : typeof value === "string"
      ? value
      : JSON.stringify(value);

export const promptOf = ({ told }) => words(told.prompt);

export function replyOf({ told, waiting, retries }) {
  if (waiting) return retries.length ? "Waiting to try again…" : "Waiting for the model…";
  if (told.status === "abandoned") return "Abandoned: no answer was waited for.";
  const tools = Array.isArray(told.tool_calls)
    ? told.tool_calls.map((each) => `${words(each?.name)}(${words(each?.arguments)})`)
    : [words(told.tool_calls)];
  return [words(told.refusal), words(told.response), ...tools].filter(Boolean).join(" ");
}

export function retriesOf(calls) {
  const all = calls.flatMap((call) => call.retries);
  const causes = all.map((each) => words(each.http_status ?? each.error_kind));
  return all.length > 0 && `${all.length}, after ${causes.join(", ")}: ${words(all.at(-1).error)}`;
}

/** An amount that a call did not report is unknown, and never 0. */
export function usageOf(calls) {
  const ended = calls.filter((call) => !call.waiting).map((call) => call.told);
  function total(key, spell, unknown) {
    const known = ended.map((call) => call[key]).filter((amount) => typeof amount === "number");
    const sum = known.reduce((all, amount) => all + amount, 0);
    if (!known.length) return ended.length > 0 && unknown;
    return `${known.length < ended.length ? "at least " : ""}${spell(sum)}`;
  }
  const { answered_by: answered, model } = calls.at(-1).told;
  const parts = [
    words(answered ?? model),
    calls.length > 1 && count(calls.length, "call"),
    total("input_tokens", (n) => `${number(n)} in`, "tokens unknown"),
    total("output_tokens", (n) => `${number(n)} out`),
    total("cost", dollars, "cost unknown"),
    total("latency_ms", duration),
  ];
  return parts.filter(Boolean).join(" · ");
}
