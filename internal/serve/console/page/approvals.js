import { api } from "./api.js";
import { argumentRow } from "./argument.js";
import { showRecords } from "./audit.js";
import { decision, showCards } from "./cards.js";
import { diffBox } from "./diff.js";
import { badge, byId, h, toast } from "./dom.js";

const more = (list, noun) => list.more > 0 && h("p.note", `… and ${list.more} more ${noun}`);
const field = (label, ...content) => h("div.field", h("h3", label), h("div", content));
const wideField = (label, ...content) => h("div.field.wide", h("h3", label), h("div", content));

function pathRow({ access, apparent, real, remote }) {
  const differs = apparent !== real;
  return h(
    differs ? "dl.pairs.path.differs" : "dl.pairs.path",
    h("dt", access),
    h("dd", h("code.exact", apparent)),
    h("dt", "real target"),
    h("dd", differs ? h("code.exact", real) : h("span.note", remote ? "unknown: the server is on another machine" : "the same")),
  );
}

function source({ label, server, name, ref }) {
  return h("p", badge(label), " from ", h("button.link", { type: "button", onclick: () => showRecords(ref) }, `${server} `, h("bdi", name)));
}

function facts(call) {
  const { reasons, taint, paths, arguments: args, shortened } = call.prompt;
  async function showAll({ currentTarget: button }) {
    const shown = button.closest(".facts");
    try {
      const whole = await api(`approvals/${call.id}`);
      if (whole.shown !== call.shown) return;
      const all = facts(whole);
      shown.replaceWith(all);
      all.focus({ preventScroll: true });
    } catch (failure) {
      toast(failure.error);
    }
  }
  return h(
    "div.facts",
    { tabIndex: -1 },
    field("Why", reasons.items.map((reason) => h("p", reason)), more(reasons, "reasons")),
    taint.length > 0 && field("Has seen", taint.map(source)),
    paths.items.length > 0 && field("Paths", paths.items.map(pathRow), more(paths, "paths")),
    call.rewrite && wideField("Change", call.rewrite.diff && diffBox(call.rewrite.diff, true), h("p.note", call.rewrite.note)),
    wideField(
      "Arguments",
      args.items.length ? h("dl.pairs", args.items.map(argumentRow)) : h("p.note", "none"),
      more(args, "arguments"),
    ),
    shortened && h("p.warning", "Not all is shown. ", h("button.link", { type: "button", onclick: showAll }, "Show everything")),
  );
}

// Mantlet judges an approved call again, and may then refuse it.
async function approved(id) {
  toast("Approved. Mantlet judges the call again before it runs.");
  for (const wait of [500, 1000, 2000, 5000, 10_000]) {
    await new Promise((wake) => setTimeout(wake, wait));
    const { rows = [] } = await api(`audit?${new URLSearchParams({ period: "15m", text: id })}`).catch(() => ({}));
    const last = rows.find((row) => row.ref === id);
    if (last?.verdict === "deny") return toast(`Approved, but then refused: ${last.reason || last.rule}`);
    if (last?.verdict === "allow") return;
  }
}

function answers({ id, shown, decisions }) {
  if (decisions.length === 0) return h("p.note", "The client is showing a form for this call. Answer it there, or cancel the form to answer here.");
  const choices = {
    deny: ["button", "Reject", () => toast("Rejected.")],
    allow: ["button.primary", "Approve once", () => approved(id)],
    allow_for_conversation: ["button", "Approve for this conversation", () => approved(id)],
  };
  return decisions.map((choice) => {
    const [spec, label, done] = choices[choice];
    return decision(spec, label, `approvals/${id}`, { decision: choice, shown }, done);
  });
}

function tick(timer) {
  const left = Math.max(0, Math.round((timer.expires - Date.now()) / 1000));
  timer.textContent = `${Math.floor(left / 60)}:${String(left % 60).padStart(2, "0")} left`;
  timer.classList.toggle("soon", left <= 20);
}

function card(call) {
  const { server, kind, name, principal } = call.prompt;
  const timer = h("span.timer", { role: "timer", expires: Date.parse(call.expires) });
  tick(timer);
  return h(
    "article.card.asks",
    { ariaLabel: `${server} ${name}` },
    h("header", h("h2", h("span.server", server), " ", h("bdi", name)), kind !== "tool" && badge(kind), h("code.note.aside", call.id), timer),
    facts(call),
    h("footer", answers(call), call.own && h("span.note", "Your own call: another approver must approve it."), principal !== "local" && h("bdi.note.aside", principal)),
  );
}

export function showCalls(calls) {
  if (calls.length > byId("waiting").children.length) byId("announcer").textContent = `Waiting for approval: ${calls.length}`;
  else if (calls.length === 0) byId("announcer").textContent = "";
  showCards(byId("waiting"), calls, card, byId("waiting-title"));
  byId("waiting-empty").hidden = calls.length > 0;
}

setInterval(() => document.querySelectorAll(".timer").forEach(tick), 1000);
