// How far the study has come: each design cell against its target, and the people by verdict.
// counts.py describes what the server sends for both.

import { byId, element, updateChildren } from "../common/dom.js";
import { formatPercent } from "../common/format.js";
import { labelColours, meter } from "../common/widgets.js";
import { STANDINGS } from "./search.js";

const BLINDED_NOTE = "Blinded: the design cells are counted together, and the excluded count as complete.";
const TARGET_REACHED_COLOUR = "#0b6b4b";

// Shows the table of counts, with a part for each of the ProtocolCounts.
export function showCounts(protocols, isBlind) {
  const layout = {
    standings: isBlind ? STANDINGS.filter((standing) => standing !== "excluded") : STANDINGS,
    hasTarget: protocols.some(({ total }) => total.target !== null),
    isBlind,
  };
  const bodies = protocols.map(({ total, conditions, cells }) =>
    element(
      "tbody",
      {},
      countRow("tr.total", total, layout),
      ...conditions.map((count) => countRow("tr.cell.condition", count, layout)),
      ...cells.map((count) => countRow("tr.cell", count, layout)),
    ),
  );
  const disagreements = protocols.flatMap((protocol) => protocol.disagreements);
  byId("counts").hidden = protocols.length === 0;
  updateChildren(byId("counts").firstChild, countHeadings(layout), ...bodies);
  updateChildren(byId("counts").querySelector("p"), isBlind && BLINDED_NOTE);
  updateChildren(byId("disagreements"), ...disagreements.map((text) => element("li.whole", {}, text)));
}

function countHeadings({ standings, hasTarget }) {
  const headings = ["", ...standings].map((heading) => element("th", {}, heading));
  if (hasTarget) headings.push(element("th.target", {}, "target"));
  return element("thead", {}, element("tr", {}, ...headings));
}

// Returns the row of one SessionCount.
function countRow(tagAndClasses, count, { standings, hasTarget, isBlind }) {
  const numbers = standings.map((standing) => {
    return element(count[standing] > 0 ? "td" : "td.quiet", {}, String(count[standing]));
  });
  return element(
    tagAndClasses,
    {},
    element("th.whole", { scope: "row" }, count.name),
    ...numbers,
    hasTarget && element("td.target", {}, count.target !== null && targetProgress(count, isBlind)),
  );
}

// Returns a bar and words such as "3 of 20". A blinded page cannot know that every design cell is full.
function targetProgress({ filled, target }, isBlind) {
  const text = `${filled} of ${target}`;
  if (filled === target && !isBlind) return element("span.line", {}, meter(1, TARGET_REACHED_COLOUR), `✓ ${text}`);
  return element("span.line", {}, meter(filled / target), text);
}

// Shows a stacked bar for each VerdictTally.
export function showTallies(tallies) {
  byId("people").hidden = tallies.length === 0;
  updateChildren(byId("tallies"), ...tallies.map(tallyRow));
}

// Returns a group's name, its size, a bar that is divided among its people's verdicts, and any that are ambiguous.
function tallyRow({ group, counts, titles, ambiguous }) {
  const total = Object.values(counts).reduce((sum, count) => sum + count);
  const labels = [...labelColours.keys()].filter((label) => Object.hasOwn(counts, label));
  return element(
    "div.tally",
    {},
    element("span.whole", {}, group),
    element("span.quiet", {}, `n = ${total}`),
    element("div", {}, ...labels.map((label) => tallySegment(label, titles[label], counts[label], total))),
    ...Object.entries(ambiguous).map(([title, count]) => ambiguityNote(title, count)),
  );
}

function ambiguityNote(title, count) {
  return element("p.quiet", {}, `${count} of these verdicts ${count === 1 ? "is" : "are"} ambiguous: ${title}.`);
}

function tallySegment(label, title, count, total) {
  const percent = formatPercent(count / total);
  const segment = element("span", { title: `${title}: ${count} of ${total} (${percent})` }, element("b", {}, percent));
  segment.style.flexGrow = count;
  segment.style.background = labelColours.get(label);
  return segment;
}
