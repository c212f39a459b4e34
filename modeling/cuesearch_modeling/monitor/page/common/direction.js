// Keeps users' right-to-left text from reordering what stands around it. text_direction.py says why.

// Embeddings, overrides and isolates. One that a user left open would reach past the end of their text.
const DIRECTION_CONTROLS = /[\u202a-\u202e\u2066-\u2069]/gu;
// The blocks that Unicode reserves for right-to-left scripts, and the right-to-left mark.
const RTL_RANGES = "\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefe\u{10800}-\u{10fff}\u{1e800}-\u{1efff}\u200f";
// Right-to-left words and digits with at most one joining character between them.
const RTL_PHRASE = new RegExp(`[${RTL_RANGES}](?:[ _'"./\u200c\u200d-]?[${RTL_RANGES}0-9])*`, "gu");

// Returns a sentence in which each right-to-left phrase is isolated, by invisible characters.
export function isolatePhrases(sentence) {
  return sentence.replace(DIRECTION_CONTROLS, "").replace(RTL_PHRASE, "\u2068$&\u2069");
}
