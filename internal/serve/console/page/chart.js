import { h, plural } from "./dom.js";

export const verdicts = ["allow", "ask", "deny"];

export function when(time, withDay, withSeconds) {
  const day = withDay && { month: "short", day: "numeric" };
  return new Date(time).toLocaleString([], { ...day, hour: "2-digit", minute: "2-digit", second: withSeconds ? "2-digit" : undefined, hourCycle: "h23" });
}

// ceiling is a round number that is not below n, and whose half is whole.
function ceiling(n) {
  const unit = 10 ** Math.floor(Math.log10(Math.max(n, 1)));
  return [1, 2, 3, 4, 6, 8, 10].map((times) => times * unit).find((top) => top >= n && top % 2 === 0);
}

export function drawChart(box, columns, { verdict: only, until }) {
  const shown = only ? [only] : verdicts;
  const total = (column) => shown.reduce((sum, verdict) => sum + column[verdict], 0);
  const most = Math.max(...columns.map(total));
  const top = ceiling(most);
  const span = Date.parse(columns.at(-1).time) - Date.parse(columns[0].time);
  const label = (column) => when(column.time, Boolean(until) || span > 2 * 3600e3, span < 1800e3);
  const bars = columns.map((column) => {
    const parts = shown.filter((verdict) => column[verdict]).map((verdict) => {
      const part = h(`i.${verdict}`);
      part.style.height = `${(100 * column[verdict]) / top}%`;
      return part;
    });
    return h("div", { title: `${label(column)}\n${shown.map((verdict) => `${verdict}: ${column[verdict]}`).join("\n")}` }, parts);
  });
  box.replaceChildren(
    h("div.scale", [top, top / 2, 0].map((n) => h("span", n.toLocaleString()))),
    h("div.bars", bars),
    h("div.times", h("span", label(columns[0])), h("span", label(columns[columns.length >> 1])), h("span", until ? label({ time: until }) : "now")),
  );
  const peak = columns.find((column) => total(column) === most);
  box.ariaLabel = `Verdicts over time. ${most ? `The busiest step began at ${label(peak)}, with ${plural(most, "decision")}.` : "There are none."}`;
}
