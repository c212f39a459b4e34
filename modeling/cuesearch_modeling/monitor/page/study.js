// How far the study has come: each cell of the design against its target, and the people by strategy.

import { byId, colours, element, meter, patch, percent } from "./parts.js";

const STANDINGS = ["complete", "running", "dropped", "excluded"];
const BLINDED = "Blinded: the cells are counted together, and the excluded count as complete.";

export function showStudy(lab) {
  showCounts(lab.counts, lab.mode === "blind");
  showTallies(lab.tallies);
}

function showCounts(groups, blind) {
  byId("counts").hidden = groups.length === 0;
  const standings = STANDINGS.filter((standing) => !blind || standing !== "excluded");
  const hasTarget = groups.some(({ total }) => total.target !== null);
  const row = (tag, count) => element(tag, {},
    element("th.whole", { scope: "row" }, count.name),
    ...standings.map((standing) => element(count[standing] ? "td" : "td.quiet", {}, String(count[standing]))),
    hasTarget && element("td.target", {}, count.target !== null && towards(count, blind)));
  patch(byId("counts").firstChild,
    element("thead", {}, element("tr", {},
      ...["", ...standings, ...(hasTarget ? ["target"] : [])].map((heading) => element(heading === "target" ? "th.target" : "th", {}, heading)))),
    ...groups.map(({ total, conditions, cells }) => element("tbody", {},
      row("tr.total", total),
      ...conditions.map((condition) => row("tr.cell.condition", condition)),
      ...cells.map((cell) => row("tr.cell", cell)))));
  patch(byId("counts").querySelector("p"), blind && BLINDED);
  patch(byId("disagreements"),
    ...groups.flatMap(({ disagreements }) => disagreements).map((words) => element("li.whole", {}, words)));
}

function towards({ filled, target }, blind) {
  const isFull = filled === target && !blind;
  return element("span.line", {},
    meter(filled / target, isFull ? "#0b6b4b" : ""), `${isFull ? "✓ " : ""}${filled} of ${target}`);
}

function showTallies(tallies) {
  byId("people").hidden = tallies.length === 0;
  patch(byId("tallies"), ...tallies.map(({ group, counts }) => {
    const people = Object.values(counts).reduce((sum, count) => sum + count);
    const parts = [...colours.keys()].filter((label) => Object.hasOwn(counts, label)).map((label) => {
      const count = counts[label];
      const title = `${label}: ${count} of ${people} (${percent(count / people)})`;
      const part = element("span", { title }, element("b", {}, percent(count / people)));
      Object.assign(part.style, { flexGrow: count, background: colours.get(label) });
      return part;
    });
    return element("div.tally", {},
      element("span.whole", {}, group), element("span.quiet", {}, `n = ${people}`),
      element("div", {}, ...parts));
  }));
}
