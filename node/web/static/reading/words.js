// What a reader writes in a report and leaves out of it. Each function gives new values.

/** @import { Changes, OfferedSection, Scene } from "./types.js" */
/** @typedef {{ text: string, basis: string }} Written An impression, and the node's start if it was taken in. */
/** @typedef {Pick<Scene, "left_out" | "comments">} Standing */

/** @param {string} text */
const sentences = (text) => text.split(/(?<=[.!?])\s+(?=[A-Z])/).filter(Boolean);

/** Both texts, and neither of them twice. @param {string} first @param {string} second */
export function joined(first, second) {
  if (first.includes(second.trim())) return first;
  return second.includes(first.trim()) ? second : `${first.trimEnd()}\n${second}`;
}

/** The sentences that came from the node's start, and that it would not offer now. @param {Written} written @param {string} start */
export const outdated = ({ text, basis }, start) =>
  sentences(basis).filter((each) => text.includes(each) && !start.includes(each));

/** The start takes the place of what is left of an earlier one. The reader's own words stay. @param {Written} written @param {string} start @returns {Written} */
export function withStart({ text, basis }, start) {
  const [first, ...others] = sentences(basis).filter((each) => text.includes(each));
  if (!first || (text.includes(start) && outdated({ text, basis }, start).length === 0))
    return { text: joined(text, start), basis: start };
  const own = others.reduce((rest, each) => rest.replace(` ${each}`, each).replace(each, ""), text);
  return { text: own.replace(first, () => start), basis: start };
}

/** A key that says what stands anyway is dropped. @param {Changes} changes @param {string} key @param {object} value @param {object} standing @returns {Changes} */
export function withValue(changes, key, value, standing) {
  const [own, theirs] = [value, standing].map((each) =>
    JSON.stringify((Array.isArray(each) ? each : Object.entries(each)).toSorted()),
  );
  const others = Object.fromEntries(Object.entries(changes).filter(([name]) => name !== key));
  return own === theirs ? others : { ...changes, [key]: value };
}

/** @param {Changes} changes @param {Standing} standing */
export const leftOut = (changes, standing) => changes.left_out ?? standing.left_out;

/** @param {Changes} changes @param {Standing} standing @param {string} key */
export const commentOn = (changes, standing, key) => changes.comments?.[key] ?? standing.comments[key] ?? "";

/** @param {Changes} changes @param {Standing} standing @param {string} key @param {string} text */
export function withComment(changes, standing, key, text) {
  const comments = Object.entries({ ...changes.comments, [key]: text });
  const own = comments.filter(([name, each]) => each !== (standing.comments[name] ?? ""));
  return withValue(changes, "comments", Object.fromEntries(own), {});
}

/**
 * A section comes back as it was, unless nothing of it would. A finding comes back alone.
 * @param {Changes} changes @param {Standing} standing @param {OfferedSection} section @param {string} key The section's, or a finding's.
 * @param {boolean} isIn
 */
export function withTaken(changes, standing, section, key, isIn) {
  const [keys, findings] = [new Set(leftOut(changes, standing)), section.findings.map((each) => each.key)];
  if (isIn && key === section.key && findings.every((each) => keys.has(each)))
    for (const each of findings) keys.delete(each);
  if (isIn && key !== section.key && keys.delete(section.key)) for (const each of findings) keys.add(each);
  if (isIn) keys.delete(key);
  else keys.add(key);
  return withValue(changes, "left_out", [...keys], standing.left_out);
}
