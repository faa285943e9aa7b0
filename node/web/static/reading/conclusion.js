// Keeps a conclusion true while the numbers under it change.

/** @typedef {{ text: string, basis: string }} Written A conclusion that was typed in, and the starting text that it was written against. */

/** @param {string} text */
const sentences = (text) => text.split(/(?<=[.!?])\s+(?=[A-Z])/).filter(Boolean);

/** @param {string} sentence */
const wordsOf = (sentence) => sentence.replace(/\d+(\.\d+)?/g, "#");

/**
 * Brings the reader's text up to a new starting text, if that needs no judgement: only numbers have changed, in sentences
 * that the reader left alone, and their own words hold none. Otherwise `basis` stays behind, and the reader has to look.
 * @param {Written} written @param {string} fresh @returns {Written}
 */
export function broughtUpTo(written, fresh) {
  const { text, basis } = written;
  const [before, after] = [sentences(basis), sentences(fresh)];
  if (basis === fresh || before.map(wordsOf).join() !== after.map(wordsOf).join()) return written;
  const changed = [...before.keys()].filter((index) => before[index] !== after[index]);
  const ownWords = before.reduce((rest, sentence) => rest.replace(sentence, ""), text);
  if (/\d/.test(ownWords) || changed.some((index) => !text.includes(before[index]))) return written;
  return {
    text: changed.reduce((whole, index) => whole.replace(before[index], () => after[index]), text),
    basis: fresh,
  };
}
