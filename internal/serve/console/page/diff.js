import { h, inOrder } from "./dom.js";

// marked sets off the words of text that other lacks, between the start and the end that they share.
function marked(text, other) {
  if (other === undefined) return inOrder(text);
  const [mine, theirs] = [text, other].map((line) => line.match(/[\p{L}\p{M}\p{N}_]+|./gsu) ?? []);
  const most = Math.min(mine.length, theirs.length);
  let head = 0;
  let tail = 0;
  while (head < most && mine[head] === theirs[head]) head++;
  while (tail < most - head && mine.at(-1 - tail) === theirs.at(-1 - tail)) tail++;
  const end = mine.length - tail;
  const words = (from, to) => inOrder(mine.slice(from, to).join(""));
  return [words(0, head), end > head && h("mark", words(head, end)), words(end)];
}

// diffBox shows a unified diff. With numbered, it says where in the file each part is.
export function diffBox(diff, numbered) {
  const lines = diff.replace(/^--- .*\n\+\+\+ .*\n/, "").split("\n").slice(0, -1);
  const sign = (i) => lines[i]?.[0];
  // Only a line that alone replaces one other has a counterpart.
  const replaced = (i) => sign(i) === "-" && sign(i + 1) === "+" && sign(i - 1) !== "-" && sign(i + 2) !== "+";
  const rows = lines.map((line, i) => {
    const text = line.slice(1);
    switch (sign(i)) {
      case "-":
        return h("del", marked(text, replaced(i) ? lines[i + 1].slice(1) : undefined));
      case "+":
        return h("ins", marked(text, replaced(i - 1) ? lines[i - 1].slice(1) : undefined));
      case "@":
        if (!numbered) return i > 0 && h("div.gap", "⋯");
        return !/^@@ -[01],/.test(line) && h("div.gap", `⋯ line ${line.match(/\d+/)}`);
      case "\\":
        return h("div.gap", text.trim());
      default:
        return h("div", inOrder(sign(i) === " " ? text : line));
    }
  });
  return h("div.diff", rows);
}
