// Keeps users' right-to-left text from reordering what stands around it. text_direction.py says why.

const CONTROLS = /[\u202a-\u202e\u2066-\u2069]/gu;
const LETTERS = "\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefe\u{10800}-\u{10fff}\u{1e800}-\u{1efff}\u200f";
const PHRASE = new RegExp(`[${LETTERS}](?:[ _'"./\u200c\u200d-]?[${LETTERS}0-9])*`, "gu");

// Returns a sentence in which each right-to-left phrase is isolated, by invisible characters.
export const withPhrasesIsolated = (sentence) => sentence.replace(CONTROLS, "").replace(PHRASE, "\u2068$&\u2069");
