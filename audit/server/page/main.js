// Shows the view that the address names. All that a reload must keep is in the address.

import { connection, hasToken } from "./common/api.js";
import { fill, h } from "./common/dom.js";
import { dismiss, empty } from "./common/states.js";
import { tokenForm } from "./common/token-form.js";
import { playView } from "./play/view.js";
import { comparisonView } from "./runs/comparison.js";
import { decisionsView } from "./runs/decisions.js";
import { importedView } from "./runs/imported.js";
import { listView } from "./runs/list.js";
import { overlayView } from "./runs/overlay.js";
import { runView } from "./runs/run.js";

// A view takes {id, query, signal} and returns its element. The signal aborts when it is left.
const VIEWS = {
  play: playView,
  runs: (place) => (place.id ? runView(place) : listView(place)),
  imported: importedView,
  curves: overlayView,
  compare: comparisonView,
  decisions: decisionsView,
};

const main = document.querySelector("main");
let visit = new AbortController();

function show(view, place) {
  visit.abort();
  visit = new AbortController();
  dismiss();
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  fill(main, view({ ...place, signal: visit.signal }));
  main.scrollTop = 0;
}

function route() {
  const [path, query] = (location.hash.slice(2) || "play").split("?");
  const [name, id] = path.split("/");
  document.title = "playaudit";
  for (const link of document.querySelectorAll(".masthead a")) {
    link.ariaCurrent = link.hash === `#/${name}` ? "page" : null;
    if (link.ariaCurrent) document.title = `${link.textContent} · playaudit`;
  }
  if (!hasToken()) return show(() => tokenForm(false, route));
  const view = Object.hasOwn(VIEWS, name) ? VIEWS[name] : nowhere;
  show(view, { id, query: new URLSearchParams(query) });
}

function nowhere() {
  return empty("There is no such view", h("a", { href: "#/play" }, "Go to Play"));
}

const status = document.getElementById("connection");
connection.addEventListener("lost", () => fill(status, "Connection lost. Reconnecting…"));
connection.addEventListener("found", () => {
  if (status.hasChildNodes()) dismiss(); // what could not be done meanwhile can be tried again
  fill(status);
});
connection.addEventListener("refused", () => show(() => tokenForm(true, route)));
addEventListener("hashchange", () => {
  route();
  if (!main.contains(document.activeElement)) main.focus();
});
route();
