// How numbers, times and sentences are spelled.

import { h } from "./dom.js";

const WHOLE = new Intl.NumberFormat("en");
const RELATIVE = new Intl.RelativeTimeFormat("en");
const CLOCK = new Intl.DateTimeFormat("en-GB", { timeStyle: "medium" });
const DATE = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeStyle: "short" });
const UNITS = { day: 86_400, hour: 3600, minute: 60 };

export const number = (value) => WHOLE.format(value);
export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
export const percent = (share) =>
  share > 0 && share < 0.005 ? "<1%" : `${Math.round(100 * share)}%`;
export const clock = (time) => CLOCK.format(new Date(time));
export const date = (time) => DATE.format(new Date(time));
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const dollars = (amount) => `$${amount.toFixed(amount > 0 && amount < 0.1 ? 4 : 2)}`;
export const duration = (ms) =>
  ms < 1000 ? `${Math.round(ms)} ms` : `${(ms / 1000).toFixed(1)} s`;

export function compact(value, digits = 3) {
  const size = Math.abs(value);
  if (size && (size < 1e-4 || size >= 1e15)) return (+value.toPrecision(digits)).toExponential();
  const notation = digits > 4 && size < 1e9 ? "standard" : "compact";
  return value.toLocaleString("en", { notation, maximumSignificantDigits: digits });
}

/** A value to be read, with all of its whole digits. */
export const exact = (value, digits = 6) =>
  Math.abs(value) >= 10 ** digits && Math.abs(value) < 1e15
    ? number(Math.round(value))
    : compact(+value.toPrecision(digits), Math.max(digits, 5));

export const setting = (value) =>
  typeof value === "string" ? value : value == null ? "none" : JSON.stringify(value);

/** Keeps both ends, since names often differ only in their last part. */
export const middleCut = (text, most) =>
  text.length > most ? `${text.slice(0, most / 2 - 1)}…${text.slice(-most / 2)}` : text;

export function ago(time) {
  const seconds = (Date.now() - new Date(time)) / 1000;
  const unit = Object.keys(UNITS).find((name) => seconds >= UNITS[name]);
  return unit ? RELATIVE.format(-Math.floor(seconds / UNITS[unit]), unit) : "just now";
}

/** The server's messages are written for a terminal. One that opens with a name keeps its case. */
export function sentence(text) {
  return (/^[a-z]+ /.test(text) ? capital(text) : text) + (/[.?!…]$/.test(text) ? "" : ".");
}

/** For playaudit's own messages, in which backticks mark commands. */
export const withCode = (text) =>
  text.split("`").map((part, n) => (n % 2 ? h("code", part) : part));
