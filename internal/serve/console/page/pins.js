import { decision, showCards } from "./cards.js";
import { diffBox } from "./diff.js";
import { badge, byId, h, toast } from "./dom.js";

function card({ shown, server, origin, kind, name, standing, diff }) {
  return h(
    "article.card",
    { ariaLabel: `${server} ${name || kind}` },
    h("header", h("h2", h("span.server", server), " ", h("bdi", name || kind)), name && kind !== "tool" && badge(kind), badge(standing)),
    diffBox(diff),
    h(
      "footer",
      decision("button.primary", "Trust this definition", "trust", { shown }, () => toast("Trusted. A running Mantlet needs no restart.")),
      h("span.note.aside", origin),
    ),
  );
}

export function showChanges(changes, pinsFile) {
  showCards(byId("changes"), changes, card, byId("pins-title"));
  byId("changes-empty").hidden = changes.length > 0 || pinsFile;
  byId("pins-file").hidden = !pinsFile;
}
