// The table of all sessions, which can be searched and sorted. The search and the order outlast a reload.

import { accountLine, addNoteButton, noteParagraphs } from "../common/annotations.js";
import { KeyedList, byId, element, updateChildren } from "../common/dom.js";
import { compareParticipants, compareTexts, formatCount, formatProgress, formatTime } from "../common/format.js";
import {
  alertBadges,
  flagBadges,
  kindBadge,
  participantLink,
  progressBand,
  stateBadge,
  swatch,
} from "../common/widgets.js";
import { withHeldItem } from "./pointer.js";
import { matchRank, searchWords } from "./search.js";

// By name, which is also the heading unless there is a `heading`.
// `sortKey` returns what a card is sorted by, or undefined, and `content` the children of its entry.
const COLUMNS = {
  participant: {
    sortKey: (card) => card.participant,
    content: (card, mode) => [participantLink(card, mode), " ", kindBadge(card)],
  },
  booth: {
    sortKey: (card) => card.booth,
    content: (card) => [card.booth],
  },
  started: {
    sortKey: (card) => Date.parse(card.started_utc) || undefined,
    content: (card) => [formatTime(card.started_utc)],
  },
  cell: {
    heading: "design cell",
    sortKey: (card) => card.cell,
    content: (card) => [card.cell],
  },
  state: {
    sortKey: (card) => card.state,
    content: (card) => [stateBadge(card), " ", ...alertBadges(card)],
  },
  trials: {
    sortKey: (card) => card.progress,
    content: (card) => [element("span.line", {}, progressBand(card), formatProgress(card))],
  },
  strategy: {
    sortKey: (card) => card.strategy?.verdict ?? card.stage,
    content: strategyContent,
  },
  pay: {
    sortKey: (card) => card.account?.number ?? card.account?.status,
    content: (card) => [accountLine(card)],
  },
  notes: {
    sortKey: (card) => card.notes?.at(-1).utc,
    content: (card, mode) => [...noteParagraphs(card, mode), addNoteButton(card, mode)],
  },
};
const ROWS_AT_FIRST = 200; // a phone takes seconds over more. Search and sorting always cover all

const table = byId("sessions").querySelector("table");
const rowList = new KeyedList(table.tBodies[0], "tr", fillRow);
let sortOrder = JSON.parse(sessionStorage.getItem("order")) ?? { column: "started", descending: true };
byId("search").value = sessionStorage.getItem("search") ?? "";

export function isSearching() {
  return searchWords(byId("search").value).length > 0;
}

// Shows the cards that the search finds, the best matches first and otherwise in the chosen order.
export function showSessions(cards, mode) {
  const columns = Object.keys(COLUMNS).filter((column) => isColumnShown(column, cards, mode));
  if (cards.length > 0 && !columns.includes(sortOrder.column)) {
    sortOrder = { column: "participant", descending: false };
  }
  const words = searchWords(byId("search").value);
  const matches = sortCards(cards.filter((card) => matchRank(card, words) !== null));
  matches.sort((first, second) => matchRank(first, words) - matchRank(second, words)); // a stable sort
  const shownCards = sessionStorage.getItem("all") ? matches : matches.slice(0, ROWS_AT_FIRST);

  const total = formatCount(cards.length, "session");
  byId("sessions").hidden = cards.length === 0;
  updateChildren(byId("found"), words.length > 0 ? `${matches.length} of ${total}` : total);
  showSortControls(columns);
  byId("show-all").hidden = shownCards.length === matches.length;
  updateChildren(byId("show-all"), `Show the other ${matches.length - shownCards.length}`);
  // The columns go as one string, which the list can compare with the last.
  rowList.show(withHeldItem(table.tBodies[0], shownCards, cards), mode, columns.join(" "));
}

// Returns whether any session has something in a column. That of notes is needed wherever one can be added.
function isColumnShown(column, cards, mode) {
  if (column === "notes" && mode !== "replay") return true;
  return cards.some((card) => COLUMNS[column].sortKey(card) !== undefined);
}

// Returns the cards in the chosen order, and by participant where that has a tie.
function sortCards(cards) {
  const { sortKey } = COLUMNS[sortOrder.column];
  const entries = cards.map((card) => ({ card, key: sortKey(card) }));
  entries.sort((first, second) => compareKeys(first.key, second.key) || compareParticipants(first.card, second.card));
  return entries.map(({ card }) => card);
}

// Compares two sort keys in the chosen direction. A missing one comes last in either direction.
function compareKeys(first, second) {
  if (first === undefined && second === undefined) return 0;
  if (first === undefined) return 1;
  if (second === undefined) return -1;
  const ascending = typeof first === "number" ? first - second : compareTexts(first, second);
  return sortOrder.descending ? -ascending : ascending;
}

// Shows the table's headings, which sort it at a click, and the menu that does the same on a narrow screen.
function showSortControls(columns) {
  const headingOf = (column) => COLUMNS[column].heading ?? column;
  updateChildren(byId("sort"), ...columns.map((column) => element("option", { value: column }, headingOf(column))));
  byId("sort").value = sortOrder.column;
  const arrow = sortOrder.descending ? " ▼" : " ▲";
  const headings = columns.map((column) => {
    const button = element("button", { value: column }, headingOf(column), column === sortOrder.column && arrow);
    return element(`th.of-${column}`, {}, button);
  });
  updateChildren(table.tHead.firstChild, ...headings);
}

// Draws a card into its row. `columnNames` has the columns' names with spaces between them.
function fillRow(row, card, mode, columnNames) {
  row.dataset.id = card.id;
  const entries = columnNames.split(" ").map((column) => {
    return element(`td.of-${column}`, {}, ...COLUMNS[column].content(card, mode));
  });
  updateChildren(row, ...entries);
}

// Returns the verdict with the flags or, while there is none, what the participant is doing.
function strategyContent(card) {
  if (!card.strategy) return [element("span.quiet", {}, card.stage)];
  const { verdict, title } = card.strategy;
  return [element("span.label", {}, swatch(verdict), " ", title), " ", ...flagBadges(card)];
}

// Makes the search box and the controls for sorting work. `onSearch` and `onSort` must redraw the table.
export function listenForSearchAndSort({ onSearch, onSort }) {
  // Choosing the same column again reverses the order. Times begin with the latest, and all else ascending.
  function sortBy(column) {
    const descending = column === sortOrder.column ? !sortOrder.descending : column === "started";
    sortOrder = { column, descending };
    sessionStorage.setItem("order", JSON.stringify(sortOrder));
    onSort();
  }

  table.tHead.addEventListener("click", ({ target }) => {
    if (target.value) sortBy(target.value);
  });
  byId("sort").addEventListener("change", ({ target }) => sortBy(target.value));
  byId("reverse").addEventListener("click", () => sortBy(byId("sort").value));
  byId("show-all").addEventListener("click", () => {
    sessionStorage.setItem("all", "yes");
    onSort();
  });
  byId("search").addEventListener("input", ({ target }) => {
    sessionStorage.setItem("search", target.value);
    onSearch();
  });
}
