// A long cine comes as JPEGs, in its canvas's window. Only the one that is being looked at is kept.

/** @typedef {{ grey: Uint8Array, columns: number, rows: number }} Still */

/** Each JPEG follows its length, as a little-endian 32-bit number. @param {ArrayBuffer} clip */
export function jpegsIn(clip) {
  const lengths = new DataView(clip);
  const jpegs = [];
  for (let at = 0; at < clip.byteLength; at += 4 + lengths.getUint32(at, true))
    jpegs.push(new Uint8Array(clip, at + 4, lengths.getUint32(at, true)));
  return jpegs;
}

/** @param {Uint8Array<ArrayBuffer>} jpeg @returns {Promise<Still>} */
export async function decoded(jpeg) {
  const bitmap = await createImageBitmap(new Blob([jpeg], { type: "image/jpeg" }));
  const { width: columns, height: rows } = bitmap;
  const sheet = new OffscreenCanvas(columns, rows).getContext("2d", { willReadFrequently: true });
  sheet?.drawImage(bitmap, 0, 0);
  bitmap.close();
  const [grey, colours] = [new Uint8Array(columns * rows), sheet?.getImageData(0, 0, columns, rows).data ?? []];
  for (let index = 0; index < grey.length; index++) grey[index] = colours[4 * index];
  return { grey, columns, rows };
}
