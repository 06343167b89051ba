// A change to the config, shown as a diff before a button makes it.
import { api } from "./api.js";
import { decision } from "./cards.js";
import { diffBox } from "./diff.js";
import { h, openDialog, toast, withCode } from "./dom.js";
import { watchButtons } from "./settle.js";

function card({ subject, notes, file, diff, shown }, close) {
  function saved() {
    close();
    toast("Saved. It holds from the next call on.");
  }
  return h(
    "article.proposal",
    h("p", h("strong", h("bdi", subject))),
    h("p.note", h("code.exact", file), !diff && " already has what that needs."),
    diff && diffBox(diff, true),
    notes.map((note) => h("p", withCode(note))),
    diff && h("footer", decision("button.primary", "Make this change", "config", { shown }, saved)),
  );
}

export async function propose(path) {
  await openDialog("Change the config", "Working out the change…", async (close) => card(await api(`config/${path}`), close));
  watchButtons();
}
