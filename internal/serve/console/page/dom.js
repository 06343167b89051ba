// Strings become text nodes here, and nowhere is one parsed as markup.

export const byId = (id) => document.getElementById(id);

// h("p.note", {title: "…"}, "text", node) makes an element. Children that are false or missing are left out.
export function h(spec, ...children) {
  const [tag, ...classes] = spec.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  if (children[0]?.constructor === Object) Object.assign(element, children.shift());
  for (const child of children.flat(Infinity)) if (child) element.append(child);
  return element;
}

const rightToLeft = /([\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\u{10800}-\u{10fff}\u{1e800}-\u{1efff}\u200c]+)/u;

// inOrder keeps the words of code in the order in which it runs. A browser would swap those of right-to-left scripts, with all between them.
export const inOrder = (text) => text.split(rightToLeft).map((part, i) => (i % 2 ? h("bdi", part) : part));

export function badge(word) {
  const element = h("span.badge", word);
  element.dataset.is = word;
  return element;
}

export const plural = (n, noun) => `${n.toLocaleString()} ${noun}${n === 1 ? "" : "s"}`;

// withCode sets what Mantlet's messages put in backticks as code.
export const withCode = (text) => text.split("`").map((part, i) => (i % 2 ? h("code", part) : part));

const sentence = (text) => text.replace(/^[a-z]+ /, (word) => word[0].toUpperCase() + word.slice(1));

export function problem({ error, hint }) {
  return h("div.problem", { role: "alert" }, h("strong", withCode(sentence(error))), hint && h("p", withCode(sentence(hint))));
}

// showProblem leaves the same problem in place, or a screen reader would repeat it at each retry.
export function showProblem(box, trouble) {
  const element = trouble && problem(trouble);
  if (!element) box.replaceChildren();
  else if (box.textContent !== element.textContent) box.replaceChildren(element);
}

// openDialog says waiting until make has the content. make is given what closes the dialog, while that still shows it.
export async function openDialog(title, waiting, make) {
  const body = h("div", h("p.note", { role: "status" }, waiting));
  byId("dialog-title").textContent = title;
  byId("dialog-body").replaceChildren(body);
  byId("dialog-close").onclick = () => byId("dialog").close();
  // This event comes late, when the dialog may be open again.
  byId("dialog").onclose = () => byId("dialog").open || body.remove();
  byId("dialog").showModal();
  body.replaceChildren(await make(() => body.isConnected && byId("dialog").close()).catch(problem));
}

let toastTimer;

export function toast(text) {
  byId("toast").textContent = sentence(text);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => byId("toast").replaceChildren(), 6000);
}

// reconcile makes parent's children those of items. An element whose key stays is not touched, and so keeps focus and selection.
export function reconcile(parent, items, keyOf, make) {
  const keys = items.map(keyOf);
  const wanted = new Set(keys);
  const kept = new Map();
  for (const child of [...parent.children]) {
    if (wanted.has(child.key) && !kept.has(child.key)) kept.set(child.key, child);
    else child.remove();
  }
  let next = parent.firstElementChild;
  items.forEach((item, i) => {
    const element = kept.get(keys[i]) ?? Object.assign(make(item), { key: keys[i] });
    kept.delete(keys[i]);
    if (element === next) next = next.nextElementSibling;
    else parent.insertBefore(element, next);
  });
}
