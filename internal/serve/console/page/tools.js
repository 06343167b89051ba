import { api, served } from "./api.js";
import { badge, byId, h, plural, problem, withCode } from "./dom.js";
import { propose } from "./proposal.js";

const filters = byId("tool-filters");
const list = byId("servers");
let servers = null;
let surveys = 0;
let surveying = false;
let occasion;

const byLists = { deny: "Hidden: the deny list names it.", unlisted: "Hidden: no list names it." };

function about({ standing, exposed, reason = !exposed && byLists[standing], description = "" }) {
  const text = description.trim();
  const short = text.length <= 100 && !text.includes("\n");
  return [
    reason && h("p", withCode(reason), (standing === "changed" || standing === "new") && [" · ", h("a", { href: "#pins" }, "See the diff")]),
    short ? h("p.note", text) : h("details", h("summary.note", text.slice(0, 200)), h("p.prose", text)),
  ];
}

// A choice only opens the diff.
function accessMenu(server, { name, standing }) {
  function onchange({ currentTarget: menu }) {
    propose(`access?${new URLSearchParams({ server, tool: name, access: menu.value })}`);
    menu.value = "";
  }
  const choices = ["allow", "ask", "deny"].filter((access) => access !== standing).map((access) => h("option", access));
  // A name with a backslash may have been escaped for showing, and is then not the tool's.
  if (standing === "malformed" || /[*\\]/.test(name)) return null;
  return h("select.edits", { ariaLabel: `Change the access of ${name}`, onchange }, h("option", { value: "", hidden: true }, "Change…"), choices);
}

function serverCard({ server, problem: trouble, tools }, shown) {
  const head = ["Tool", "Access", "About", "Change"].map((name) => h("th", { scope: "col" }, name));
  const row = (tool) => h("tr", h("th", { scope: "row" }, h("code", tool.name)), h("td", badge(tool.standing)), h("td", about(tool)), h("td", accessMenu(server, tool)));
  const seen = tools.filter((tool) => tool.exposed).length;
  return h(
    "article.card",
    { ariaLabel: server },
    h("header", h("h2", server), !trouble && h("span.note.aside", `a client sees ${seen} of ${plural(tools.length, "tool")}`)),
    trouble && problem(trouble),
    shown.length > 0 && h("table.tools", h("thead.unseen", h("tr", head)), h("tbody", shown.map(row))),
  );
}

function render() {
  if (!servers) return;
  const words = filters.elements.text.value.toLowerCase().split(/\s+/).filter(Boolean);
  const standing = filters.elements.standing.value;
  const cards = servers.flatMap((server) => {
    const shown = server.tools.filter((tool) => {
      const text = `${server.server}__${tool.name} ${tool.exposed ?? ""} ${tool.description ?? ""}`.toLowerCase();
      return (!standing || tool.standing === standing) && words.every((word) => text.includes(word));
    });
    return shown.length || (!standing && !words.length) ? [serverCard(server, shown)] : [];
  });
  const noServers = served ? "No server is open to your groups. Others may have some." : "The config gives no servers to the folder in which the console was started.";
  const none = servers.length ? "No tool matches." : noServers;
  list.replaceChildren(...(cards.length ? cards : [h("p.empty", none)]));
}

async function survey() {
  const mine = ++surveys;
  [surveying, servers] = [true, null];
  list.replaceChildren(h("p.empty", { role: "status" }, "Starting the servers to list their tools…"));
  const [found, failure] = await api("tools").then((all) => [all], (failure) => [null, failure]);
  if (mine !== surveys) return;
  [surveying, servers] = [false, found];
  if (failure) list.replaceChildren(problem(failure));
  render();
}

// The servers are started only for someone who looks.
export function showTools() {
  if (!servers && !surveying) survey();
}

// toolsAreFor drops a list that was made for another approver, config or set of pins.
export function toolsAreFor(now) {
  if (now === occasion) return;
  [occasion, servers, surveying] = [now, null, false];
  surveys++;
  list.replaceChildren();
  if (!byId("tools-view").hidden) survey();
}

filters.oninput = render;
byId("survey").onclick = () => surveying || survey();
