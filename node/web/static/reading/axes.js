// Round numbers to mark along a graph's axis or a colour scale.

/** At most `most` of them, at steps of 1, 2 or 5 times a power of ten. @param {number} low @param {number} high @param {number} most */
export function ticksBetween(low, high, most) {
  if (!(high > low)) return [];
  const unit = 10 ** Math.floor(Math.log10((high - low) / Math.max(most, 2)));
  const countAt = (/** @type {number} */ step) => Math.floor(high / step + 1e-9) - Math.ceil(low / step - 1e-9) + 1;
  const step = [1, 2, 5, 10].map((times) => times * unit).find((each) => countAt(each) <= most) ?? 20 * unit;
  const first = Math.ceil(low / step - 1e-9);
  return Array.from({ length: countAt(step) }, (_, index) => Number(((first + index) * step).toPrecision(12)) + 0);
}

/** With a proper minus, and none before zero. @param {number} value @param {number} [decimals] With none, as many as it has. */
export function written(value, decimals) {
  const digits = decimals === undefined ? String(Math.abs(value)) : Math.abs(value).toFixed(decimals);
  return value < 0 && Number(digits) > 0 ? `−${digits}` : digits;
}
