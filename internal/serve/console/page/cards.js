// What the cards for waiting calls, changed definitions and changes to the config share.
import { api } from "./api.js";
import { h, problem, reconcile, toast } from "./dom.js";
import { hasSettled, watchButtons } from "./settle.js";

export function showCards(list, items, make, heading) {
  const hadFocus = list.contains(document.activeElement);
  reconcile(list, items, (item) => item.shown, make);
  watchButtons();
  // Never onto a button, which a held key would press.
  if (hadFocus && !list.contains(document.activeElement)) heading.focus({ preventScroll: true });
}

// decision is a button that posts body, and then calls done. The card stays until the inbox no longer has it.
export function decision(spec, label, path, body, done) {
  async function onclick({ currentTarget: button, detail: clicks }) {
    const card = button.closest("article");
    if (clicks > 1 || !hasSettled(button) || card.ariaBusy) return;
    card.ariaBusy = "true";
    try {
      await api(path, body);
      done();
    } catch (failure) {
      card.ariaBusy = null;
      // A toast would be behind the dialog.
      if (button.closest("dialog")) button.replaceWith(problem(failure));
      else toast([failure.error, failure.hint].filter(Boolean).join(": "));
    }
  }
  return h(`${spec}.decides`, { type: "button", onclick }, label);
}
