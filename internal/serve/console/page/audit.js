import { api } from "./api.js";
import { drawChart, verdicts, when } from "./chart.js";
import { badge, byId, h, openDialog, plural, reconcile, showProblem, withCode } from "./dom.js";
import { follow } from "./follow.js";
import { propose } from "./proposal.js";

const filters = byId("audit-filters");
const tiles = [...byId("verdicts").children];
const pressed = (button) => button.ariaPressed === "true";
let wanted = false;
let stop = () => {};
// The `before` of each page that was turned to.
let pages = [];
const savedName = "mantlet-search";

export function showRecords(ref) {
  const pairs = (members) => h("dl.pairs", members.map(([name, value]) => [h("dt", name), h("dd", h("code", value))]));
  openDialog(`Reference ${ref}`, "Reading the log…", async () => h("div", (await api(`audit/${encodeURIComponent(ref)}`)).map(pairs)));
}

const isToday = (time) => new Date(time).toDateString() === new Date().toDateString();

function row({ time, ref, server, name, args, verdict, rule, reason, defined_at: definedAt, remedy, fixable, deed, principal, approver }) {
  const opens = { type: "button", ariaHasPopup: "dialog", onclick: () => showRecords(ref) };
  const called = [principal && principal !== "local" && `called by ${principal}`, approver && `answered by ${approver}`];
  const people = (deed ? [`by ${approver ?? principal}`] : called).filter(Boolean);
  return h(
    "tr",
    h("td", h("time", { dateTime: time }, when(time, !isToday(time), true))),
    h("td", badge(deed ?? (rule === "observe" ? rule : verdict))),
    h(
      "td",
      h("div.what", h("button.link", opens, server && h("span.server", `${server} `), h("bdi", name || "(no name)")), args && h("code", args)),
      (verdict !== "allow" || rule !== "config") && h("p.note.why", reason || rule),
      definedAt && h("p.note", "Rule at ", h("code", definedAt)),
      remedy && h("p.note.remedy", withCode(remedy)),
      fixable && h("button.edits", { type: "button", ariaHasPopup: "dialog", onclick: () => propose(`fix/${ref}`) }, "Show a fix"),
      people.length > 0 && h("p.note", h("bdi", people.join(", "))),
    ),
    h("td"),
  );
}

function showOutcome(cell, { outcome, duration_ms: ms = 0 }) {
  if (!outcome || cell.firstChild) return;
  const took = ms < 1000 ? `${ms.toFixed(ms < 10 ? 1 : 0)} ms` : `${(ms / 1000).toFixed(1)} s`;
  cell.append(h(outcome === "ok" ? "span" : "strong", outcome.replace("_", " ")), " ", h("span.note", took));
}

function render({ rows, older, columns, servers, missing }, query) {
  showProblem(byId("audit-trouble"), missing && { error: "some records may be missing", hint: missing.join("; ") });
  const options = ["", ...new Set([...servers, query.server].filter(Boolean).sort())];
  reconcile(filters.elements.server, options, String, (name) => h("option", { value: name }, name || "All servers"));

  const totals = Object.fromEntries(verdicts.map((verdict) => [verdict, columns.reduce((sum, column) => sum + column[verdict], 0)]));
  for (const tile of tiles) tile.firstChild.textContent = totals[tile.value].toLocaleString();
  drawChart(byId("chart"), columns, query);

  const body = byId("log").tBodies[0];
  reconcile(body, rows, (one) => one.time + one.ref + one.verdict + one.rule, row);
  rows.forEach((one, i) => showOutcome(body.rows[i].lastChild, one));
  byId("log").hidden = rows.length === 0;
  byId("log-empty").hidden = rows.length > 0;
  byId("log-empty").textContent = query.text || query.server || query.verdict ? "No decision in this period matches." : "No decisions in this period.";
  const total = totals[query.verdict] ?? totals.allow + totals.ask + totals.deny;
  byId("log-more").textContent = total > rows.length ? `${rows.length} of ${plural(total, "decision")}` : "";
  byId("newer").hidden = pages.length === 0;
  byId("older").hidden = !older;
  byId("older").onclick = () => turnTo([...new Set([...pages, older])]);
}

function turnTo(wantedPages) {
  pages = wantedPages;
  setPaused(false);
  byId("audit-title").scrollIntoView();
}

// currentQuery also keeps the search for a reload.
function currentQuery() {
  const search = { ...Object.fromEntries(new FormData(filters)), verdict: tiles.find(pressed)?.value ?? "" };
  sessionStorage.setItem(savedName, JSON.stringify(search));
  const { since, until, ...query } = search;
  const instant = (local) => (local ? new Date(local).toISOString() : "");
  byId("range").hidden = query.period !== "";
  return { ...query, ...(query.period === "" && { since: instant(since), until: instant(until) }), before: pages.at(-1) ?? "" };
}

function restoreSearch() {
  const { verdict, ...fields } = JSON.parse(sessionStorage.getItem(savedName)) ?? {};
  if (fields.server) filters.elements.server.append(h("option", { value: fields.server, key: fields.server }, fields.server));
  for (const [name, value] of Object.entries(fields)) filters.elements[name].value = value;
  for (const tile of tiles) tile.ariaPressed = String(tile.value === verdict);
}

// The log is followed only while it can be seen.
function restart() {
  stop();
  if (!wanted || document.hidden || pressed(byId("pause"))) return;
  const query = currentQuery();
  // That the console is gone is said once, at the top.
  stop = follow("audit", query, (activity) => render(activity, query), (failure) => showProblem(byId("audit-trouble"), failure.status >= 400 && failure.status !== 401 && failure));
}

export function watchAudit(on) {
  wanted = on;
  restart();
}

function setPaused(paused) {
  byId("pause").ariaPressed = String(paused);
  restart();
}

let typing;
filters.oninput = ({ target }) => {
  const { period, since } = filters.elements;
  // A range starts as the last hour, on the local clock.
  if (target === period && !period.value && !since.value) since.value = new Date(Date.now() - (60 + new Date().getTimezoneOffset()) * 60e3).toISOString().slice(0, 16);
  clearTimeout(typing);
  pages = [];
  typing = setTimeout(() => setPaused(false), 200);
};
for (const tile of tiles) {
  tile.onclick = () => {
    for (const other of tiles) other.ariaPressed = String(other === tile && !pressed(tile));
    pages = [];
    setPaused(false);
  };
}
byId("newer").onclick = () => turnTo(pages.slice(0, -1));
byId("pause").onclick = () => setPaused(!pressed(byId("pause")));
document.addEventListener("visibilitychange", restart);
restoreSearch();
