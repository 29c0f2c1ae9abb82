// What is shown without a token that the server accepts.

import { setToken } from "./api.js";
import { h } from "./dom.js";

export function tokenForm(refused, then) {
  const input = h("input", { type: "password", required: true, autocomplete: "off" });
  function submit(event) {
    event.preventDefault();
    const [, query] = input.value.split(/[?#]/);
    setToken(new URLSearchParams(query).get("token") ?? input.value);
    then();
  }
  queueMicrotask(() => input.focus());
  return h(
    "div.empty",
    h("h1", refused ? "The server refused the token" : "This page needs the server's token"),
    h("p", "Open the address that ", h("code", "audit serve"), " printed, or paste it here."),
    h(
      "form.row",
      { onsubmit: submit },
      h("label.field", h("span", "Address or token"), input),
      h("button.primary", "Connect"),
    ),
  );
}
