import { hasToken, served, signIn } from "./api.js";
import { showCalls } from "./approvals.js";
import { watchAudit } from "./audit.js";
import { byId, showProblem } from "./dom.js";
import { follow } from "./follow.js";
import { showChanges } from "./pins.js";
import { finishSignIn, offerSignIn, onTokenChange } from "./signin.js";
import { showTools, toolsAreFor } from "./tools.js";

const nav = document.querySelector("nav");
const views = ["calls", "tools", "pins"];
let signedIn = false;
let stopInbox = () => {};

const currentView = () => views.find((view) => location.hash === `#${view}`) ?? views[0];

function showView() {
  const current = signedIn && currentView();
  nav.hidden = document.querySelector("body > footer").hidden = !signedIn;
  views.forEach((view, i) => {
    byId(`${view}-view`).hidden = view !== current;
    nav.children[i].ariaCurrent = view === current ? "page" : null;
  });
  watchAudit(current === "calls");
  if (current === "tools") showTools();
}

function showState(connection, admitted, trouble) {
  if (byId("connection").textContent !== connection) byId("connection").textContent = byId("connection").dataset.is = connection;
  showProblem(byId("trouble"), trouble);
  if (signedIn === admitted) return;
  signedIn = admitted;
  showView();
}

function showInbox({ calls, changes, pins_file: pinsFile = false }) {
  showCalls(calls);
  showChanges(changes, pinsFile);
  byId("calls-count").textContent = calls.length || "";
  byId("pins-count").textContent = changes.length || "";
  document.title = calls.length ? `(${calls.length}) Mantlet` : "Mantlet";
}

function onInbox(inbox) {
  byId("approver").textContent = inbox.approver;
  showProblem(byId("warning"), inbox.warning && { error: inbox.warning });
  showProblem(byId("broken"), inbox.broken);
  showInbox(inbox);
  document.body.classList.toggle("editable", Boolean(inbox.edits));
  toolsAreFor([inbox.approver, inbox.revision, inbox.changes.length].join());
  showState("Live", true, null);
  offerSignIn(false);
}

function onFailure(failure, refused) {
  // Neither the last cards nor "nothing waits" is known to be true now.
  showInbox({ calls: [], changes: [] });
  byId("waiting-empty").hidden = byId("changes-empty").hidden = true;
  offerSignIn(Boolean(failure.signedOut));
  if (failure.signedOut) byId("approver").textContent = "";
  // Not to have signed in yet is no fault.
  if (failure.signedOut) showState("Signed out", false, refused ?? (served && !hasToken() ? null : failure));
  else showState(failure.status ? "Failing" : "Offline", signedIn || failure.status > 0, failure);
}

async function start() {
  const key = new URLSearchParams(location.hash.slice(1)).get("key");
  let refused;
  if (key) {
    history.replaceState(null, "", location.pathname);
    await signIn(key).catch((failure) => (refused = failure));
  }
  await finishSignIn().catch((failure) => (refused = failure));
  stopInbox();
  // A tab that has a token stays signed in, whatever link it is given.
  stopInbox = follow("inbox", {}, onInbox, (failure) => onFailure(failure, refused));
  showView();
}

addEventListener("hashchange", () => {
  if (location.hash.startsWith("#key=")) return start();
  showView();
  byId(`${currentView()}-view`).querySelector("h1").focus();
});

addEventListener("keydown", (event) => {
  if (!signedIn || event.ctrlKey || event.metaKey || event.altKey || event.target.closest("input, select, dialog")) return;
  if (views[event.key - 1]) location.hash = views[event.key - 1];
  else if (event.key === "/") byId(`${currentView()}-view`).querySelector("input")?.focus();
  else return;
  event.preventDefault();
});

nav.onclick = () => scrollTo(0, 0);
addEventListener("submit", (event) => event.preventDefault());

onTokenChange(start);
start();
