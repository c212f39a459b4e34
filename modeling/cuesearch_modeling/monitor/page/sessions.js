// Every session in one list, to search and to sort.

import { alerts, band, byId, byName, collator, element, flags, kind, lasting, name, patch, progress, state, swatch, when }
  from "./parts.js";
import { withHeldItem } from "./pointer.js";
import { addNote, notes, pay } from "./remarks.js";
import { rank, searchWords } from "./search.js";

// `key` is what a column sorts by. One in which no session has a key is left out.
const COLUMNS = {
  participant: { key: (card) => card.participant, show: (card, mode) => [name(card, mode), " ", kind(card)] },
  booth: { key: (card) => card.booth, show: (card) => [card.booth] },
  started: { key: (card) => Date.parse(card.started_utc) || undefined, show: (card) => [when(card.started_utc)] },
  cell: { key: (card) => card.cell, show: (card) => [card.cell] },
  state: { key: (card) => card.state, show: (card) => [state(card), " ", ...alerts(card)] },
  trials: { key: (card) => card.progress, show: (card) => [element("span.line", {}, band(card), progress(card))] },
  strategy: {
    key: (card) => card.strategy?.verdict ?? card.stage,
    show: (card) => (card.strategy
      ? [element("span.label", {}, swatch(card.strategy.verdict), " ", card.strategy.verdict), " ", ...flags(card)]
      : [element("span.quiet", {}, card.stage)]),
  },
  pay: { key: (card) => card.account?.number ?? card.account?.status, show: (card) => [pay(card)] },
  notes: { key: (card) => card.notes?.at(-1).utc, show: (card, mode) => [...notes(card, mode), addNote(card, mode)] },
};

const ROWS_AT_FIRST = 200; // a phone takes seconds over more. Search and sorting always cover all
const table = byId("sessions").querySelector("table");
const show = lasting(table.tBodies[0], "tr", (row, card, mode, columns) => {
  row.dataset.id = card.id;
  patch(row, ...columns.split(" ").map((column) => element(`td.of-${column}`, {}, ...COLUMNS[column].show(card, mode))));
});
const order = JSON.parse(sessionStorage.getItem("order")) ?? { column: "started", descending: true };
byId("search").value = sessionStorage.getItem("search") ?? "";

const wanted = () => searchWords(byId("search").value);
export const isSearching = () => wanted().length > 0;

function sorted(cards, { column, descending }) {
  const compare = (one, other) => {
    if (one === undefined || other === undefined) return (one === undefined) - (other === undefined);
    return (typeof one === "number" ? one - other : collator.compare(one, other)) * (descending ? -1 : 1);
  };
  return cards.map((card) => ({ card, key: COLUMNS[column].key(card) }))
    .sort((one, other) => compare(one.key, other.key) || byName(one.card, other.card)).map(({ card }) => card);
}

export function showSessions(cards, mode) {
  const columns = Object.keys(COLUMNS).filter((column) =>
    (column === "notes" && mode !== "replay") || cards.some((card) => COLUMNS[column].key(card) !== undefined));
  if (cards.length && !columns.includes(order.column)) Object.assign(order, { column: "participant", descending: false });
  const words = wanted();
  const found = cards.filter((card) => rank(card, words) !== null);
  const all = `${cards.length} ${cards.length === 1 ? "session" : "sessions"}`;
  byId("sessions").hidden = cards.length === 0;
  patch(byId("found"), words.length ? `${found.length} of ${all}` : all);
  patch(byId("sort"), ...columns.map((column) => element("option", {}, column)));
  byId("sort").value = order.column;
  const arrow = (column) => column === order.column && (order.descending ? " ▼" : " ▲");
  patch(table.tHead.firstChild, ...columns.map((column) =>
    element(`th.of-${column}`, {}, element("button", { value: column }, column, arrow(column)))));
  const bestFirst = sorted(found, order).sort((one, other) => rank(one, words) - rank(other, words));
  const shown = bestFirst.slice(0, sessionStorage.getItem("all") ? Infinity : ROWS_AT_FIRST);
  byId("show-all").hidden = shown.length === found.length;
  patch(byId("show-all"), `Show the other ${found.length - shown.length}`);
  show(withHeldItem(table.tBodies[0], shown, cards), mode, columns.join(" "));
}

export function onSearchOrSort(searched, resorted) {
  const sortBy = (column) => {
    Object.assign(order, { column, descending: column === order.column ? !order.descending : column === "started" });
    sessionStorage.setItem("order", JSON.stringify(order));
    resorted();
  };
  table.tHead.addEventListener("click", ({ target }) => target.value && sortBy(target.value));
  byId("sort").addEventListener("change", ({ target }) => sortBy(target.value));
  byId("reverse").addEventListener("click", () => sortBy(byId("sort").value));
  byId("show-all").addEventListener("click", () => {
    sessionStorage.setItem("all", "yes");
    resorted();
  });
  byId("search").addEventListener("input", ({ target }) => {
    sessionStorage.setItem("search", target.value);
    searched();
  });
}
