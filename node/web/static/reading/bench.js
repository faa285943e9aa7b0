// What belongs to the canvas on show: its fields and graphs under the image, and its tables in place of the first part's numbers.

import { labelOf } from "./annotations.js";
import { fill, make, part, watcher, withSwatch } from "./dom.js";
import { Form } from "./fields.js";
import { GraphFigure } from "./graphs.js";

/** @import { Room } from "./room.js" */
/** @import { Canvas, Graph, Overlay, Table } from "./types.js" */

/** @param {Room} room */
export function showBench(room) {
  const [fields, graphs] = [make("div", { id: "own-fields", className: "fields" }), make("div", { id: "graphs" })];
  const bench = make("section", { id: "bench", ariaLabel: "These images' settings and graphs" }, fields, graphs);
  const tables = make("div", { id: "tables" });
  part("marks").before(bench);
  part("findings").prepend(tables);
  const [form, hasChanged] = [new Form(room, fields), watcher()];
  /** @type {GraphFigure[]} */ const figures = [];
  /** @type {Graph[]} */ let shown = [];
  /** A draft that the node refuses has no overlays, and the field that would mend it must stay in reach. @type {Map<string, Overlay>} */
  const lastOverlays = new Map();

  room.onPaint(() => {
    const { canvas } = room;
    if (hasChanged(canvas, room.label, room.preview, room.changes, room.isMeasured, room.isLocked)) {
      const [overlay, key] = [room.overlayOf(canvas), `${canvas.part}/${canvas.digest}`];
      if (overlay) lastOverlays.set(key, overlay);
      const own = room.scene.fields.filter((field) => field.part === canvas.part);
      form.show([...(lastOverlays.get(key)?.fields ?? []), ...own]);
      shown = graphsFor(overlay?.graphs ?? [], room.label.name);
      while (figures.length < shown.length) figures.push(new GraphFigure(room));
      if (graphs.childElementCount !== shown.length)
        graphs.replaceChildren(...figures.slice(0, shown.length).map(({ element }) => element));
      bench.hidden = !fields.hasChildNodes() && shown.length === 0;
      fill(
        tables,
        (overlay?.tables ?? []).map((table) => tableOf(table, canvas)),
      );
      tables.ariaBusy = String(!room.isMeasured);
    }
    for (const [index, graph] of shown.entries()) figures[index].show(graph);
  });
}

/** Those that name no label, and those of the chosen one, or else of the first. @param {Graph[]} graphs @param {string} chosen */
function graphsFor(graphs, chosen) {
  const named = graphs.map(({ label }) => label).filter(Boolean);
  const wanted = named.includes(chosen) ? chosen : named[0];
  return graphs.filter(({ label }) => !label || label === wanted);
}

/** @param {Table} table @param {Canvas} canvas */
function tableOf({ title, columns, rows }, canvas) {
  const head = [title, ...columns].map((text, index) =>
    make("th", { scope: "col", colSpan: index === 0 && columns.length === 0 ? 2 : 1 }, text),
  );
  const body = rows.map(({ name, cells, label, counts }) => {
    const heading = withSwatch(make("th", { scope: "row" }, name), labelOf(canvas, label)?.colour);
    return make("tr", { className: counts ? "" : "uncounted" }, heading, ...cells.map((text) => make("td", {}, text)));
  });
  return make("table", { ariaLabel: title }, make("thead", {}, make("tr", {}, ...head)), make("tbody", {}, ...body));
}
