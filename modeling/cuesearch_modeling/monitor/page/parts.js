// Small pieces of the page. Strings only ever become text nodes, so users' text is never markup.

export const byId = (id) => document.getElementById(id);
export const colours = new Map(); // by label, in the order of legends

export function element(tagAndClasses, properties, ...children) {
  const [tag, ...classes] = tagAndClasses.split(".");
  const made = Object.assign(document.createElement(tag), properties);
  made.classList.add(...classes);
  made.append(...children.filter(Boolean));
  return made;
}

export const percent = (share) => `${Math.round(100 * share)}%`;

// No posterior probability is really 0 or 1.
export function probability(value, decimals = 2) {
  const least = 10 ** -decimals;
  if (value > 1 - least) return `>${(1 - least).toFixed(decimals)}`;
  return value < least ? `<${least.toFixed(decimals)}` : value.toFixed(decimals);
}

export function swatch(label) {
  const made = element("i.swatch");
  made.style.background = colours.get(label);
  return made;
}

export function meter(share, colour = "") {
  const filled = element("i");
  Object.assign(filled.style, { width: `${100 * share}%`, background: colour });
  return element("span.meter", {}, filled);
}

// The labels of the trials so far, in a track as long as the whole session.
export function band({ band: runs = [], progress }) {
  if (runs.length === 0) return meter(progress);
  const filled = element("span", {}, ...runs.map(([label, likely, trials]) => {
    const run = element(likely ? "i" : "i.doubtful");
    run.dataset.label = label;
    Object.assign(run.style, { flexGrow: trials, background: colours.get(label) });
    return run;
  }));
  filled.style.width = `${100 * progress}%`;
  return element("span.band", {}, filled);
}

export const state = (card) => element(`span.state.${card.state}`, {}, card.state);
export const kind = (card) => card.kind !== "real" && element("span.kind", {}, card.kind);

export const alerts = (card) =>
  Object.entries(card.alerts ?? {}).map(([name, title]) => element("span.alert", { title }, name));
