// An argument as a person would read it. Its value comes as JSON in which all that is invisible
// is an escape, and those escapes stay.
import { badge, h, inOrder } from "./dom.js";

const plain = { n: "\n", t: "\t", '"': '"', "\\": "\\" };

// The host ends where browsers end it, and starts after the last "@".
const address = /^("[a-z][a-z0-9+.-]*:\/\/(?:[^/?#\\"]*@)?)([^/?#\\"@]+)(.*)$/i;

const strings = /("(?:[^"\\]|\\.)*")/g;
const languages = { sql: "SQL", command: "shell command" };

// A text has a box of its own, where no line can pass for another argument.
function box(quoted, language) {
  const text = quoted.slice(1, -1).replace(/\\(.)/g, (escape, letter) => plain[letter] ?? escape);
  return h(language ? `dd.text.${language}` : "dd.text", h("code", inOrder(text.replace(/\n{5,}/g, (breaks) => `\n[${breaks.length - 1} empty lines]\n`))));
}

// withHosts marks the host of each string that is a URL, in a list or an object too.
function withHosts(value) {
  return value.split(strings).map((part, i) => {
    const url = i % 2 && !part.includes("\\") && part.match(address);
    return url ? h("span.exact", url[1], h("mark", url[2]), url[3]) : inOrder(part);
  });
}

export function argumentRow({ name, value, language }) {
  const label = h("dt", h("code", name));
  if (language && /^("|\[(",)*"\])$/.test(value.replace(strings, '"'))) {
    return [label, h("dd", badge(languages[language])), value.match(strings).map((quoted) => box(quoted, language))];
  }
  return [label, /^".*\\[n"].*"$/.test(value) ? box(value) : h("dd", h("code", withHosts(value)))];
}
