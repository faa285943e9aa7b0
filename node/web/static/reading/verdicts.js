// A mark is in the report only if the reader has accepted it and has not left it out.

/** @import { Mark } from "./types.js" */
/** @typedef {{ accepted: string[], left_out: string[] }} Lists The keys of findings and sections. */
/** @typedef {"accepted" | "rejected" | "undecided"} Verdict */

/** @param {Pick<Mark, "finding" | "section">} mark @param {Lists} lists @returns {Verdict} */
export function verdictOn({ finding, section }, { accepted, left_out: leftOut }) {
  if (leftOut.includes(finding) || leftOut.includes(section)) return "rejected";
  return accepted.includes(finding) ? "accepted" : "undecided";
}

/** To accept a mark brings its section back. @param {Pick<Mark, "finding" | "section">} mark @param {Lists} lists @param {boolean} accept @returns {Lists} */
export function withVerdict({ finding, section }, { accepted, left_out: leftOut }, accept) {
  const others = (/** @type {string[]} */ keys) => keys.filter((key) => key !== finding);
  if (accept)
    return { accepted: [...others(accepted), finding], left_out: others(leftOut).filter((key) => key !== section) };
  return { accepted: others(accepted), left_out: [...others(leftOut), finding] };
}
