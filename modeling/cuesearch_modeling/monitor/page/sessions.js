// Every session in one list, to search and to sort. Both use only what the cards hold, and so keep a blind.

import { alerts, band, byId, byName, collator, element, flags, kind, lasting, name, patch, progress, state, swatch, when }
  from "./parts.js";
import { addNote, notes, pay } from "./remarks.js";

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
  pay: { key: (card) => card.pay?.amount ?? (card.payable ? Number(Boolean(card.paid)) : undefined), show: (card) => [pay(card)] },
  notes: { key: (card) => card.notes?.at(-1).utc, show: (card, mode) => [...notes(card), addNote(card, mode)] },
};

const ROWS_AT_FIRST = 200; // a phone takes seconds over more. Search and sorting always cover all
const table = byId("sessions").querySelector("table");
const show = lasting(table.tBodies[0], "tr", (row, card, mode, columns) => {
  row.dataset.id = card.id;
  patch(row, ...columns.split(" ").map((column) => element(`td.of-${column}`, {}, ...COLUMNS[column].show(card, mode))));
});
const order = JSON.parse(sessionStorage.getItem("order")) ?? { column: "started", descending: true };
byId("search").value = sessionStorage.getItem("search") ?? "";

const plain = (text) => text.normalize("NFKD").replace(/\p{Mn}/gu, "").toLowerCase();
const searchable = new WeakMap();

function wordsOf(card) {
  if (!searchable.has(card)) {
    const words = [card.participant, card.booth, when(card.started_utc), card.kind, card.protocol, card.cell, card.state,
      card.standing, card.strategy?.verdict, ...Object.keys({ ...card.alerts, ...card.alarms, ...card.flags }),
      ...(card.notes ?? []).map(({ text }) => text), card.paid ? "paid" : card.payable && "unpaid"];
    searchable.set(card, plain(words.filter(Boolean).join(" ")));
  }
  return searchable.get(card);
}

// Any part of a word will do, except that "paid" must not find the unpaid.
const has = (card, word) => (word === "paid" ? /\bpaid\b/.test(wordsOf(card)) : wordsOf(card).includes(word));
const wanted = () => plain(byId("search").value).split(/\s+/).filter(Boolean);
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
  const found = cards.filter((card) => words.every((word) => has(card, word)));
  const all = `${cards.length} ${cards.length === 1 ? "session" : "sessions"}`;
  byId("sessions").hidden = cards.length === 0;
  patch(byId("found"), words.length ? `${found.length} of ${all}` : all);
  patch(byId("sort"), ...columns.map((column) => element("option", {}, column)));
  byId("sort").value = order.column;
  const arrow = (column) => column === order.column && (order.descending ? " ▼" : " ▲");
  patch(table.tHead.firstChild, ...columns.map((column) =>
    element(`th.of-${column}`, {}, element("button", { value: column }, column, arrow(column)))));
  const shown = sorted(found, order).slice(0, sessionStorage.getItem("all") ? Infinity : ROWS_AT_FIRST);
  byId("show-all").hidden = shown.length === found.length;
  patch(byId("show-all"), `Show the other ${found.length - shown.length}`);
  show(shown, mode, columns.join(" "));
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
