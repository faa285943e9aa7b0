// Rings of sectors, shaded by a value.

import { freshContext } from "./dom.js";

/** @import { Sector } from "./types.js" */

const FONT = "11px system-ui, sans-serif";

/** @param {HTMLCanvasElement} element @param {Sector[]} sectors */
export function paintSectors(element, sectors) {
  const [context, { clientWidth: width, clientHeight: height }] = [freshContext(element), element];
  const radius = Math.max(Math.min(width, height) / 2 - 1, 0);
  const step = radius / (Math.max(...sectors.map(({ ring }) => ring)) + 1.4);
  context.translate(width / 2, height / 2);
  Object.assign(context, {
    font: FONT,
    textAlign: "center",
    textBaseline: "middle",
    strokeStyle: "#000",
    lineWidth: 1,
  });
  for (const { ring, from_degrees: from, to_degrees: to, text, shade } of sectors) {
    const [outer, start, end] = [radius - ring * step, (-to * Math.PI) / 180, (-from * Math.PI) / 180];
    context.beginPath();
    context.arc(0, 0, outer, start, end);
    context.arc(0, 0, outer - step, end, start, true);
    context.closePath();
    context.fillStyle = shade === null ? "#606060" : `oklch(${0.3 + 0.62 * shade} 0.14 ${310 - 210 * shade})`;
    context.fill();
    context.stroke();
    const [reach, middle] = [outer - step / 2, (start + end) / 2];
    context.fillStyle = (shade ?? 0) > 0.5 ? "#000" : "#fff";
    context.fillText(text, reach * Math.cos(middle), reach * Math.sin(middle));
  }
}
