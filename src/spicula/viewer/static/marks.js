// What is drawn over a slice: outlines and overlays in millimetres, then labels in screen pixels.

import { PLANES, contour, distance, indexOf } from "./geometry.js";
import { brushing, state } from "./state.js";

/** @import {Grid, Plane} from "./geometry.js" */
/** @import {Pane} from "./pane.js" */
/** @typedef {CanvasRenderingContext2D} Context */

export const NODULE_COLOUR = "#35e0d0";
export const ERASER_COLOUR = "#ff7a6b";
const RULER_COLOUR = "#ffe066";
const LABEL_COLOUR = "#e6edf3";
const SCALE_BARS_MM = [100, 50, 20, 10, 5, 2, 1];

/** @param {Grid} grid @param {Plane} plane @param {number} depthMm */
const onSlice = (grid, { w }, depthMm) =>
  indexOf(grid, w, depthMm) === indexOf(grid, w, state.cursor[w]);

/** @param {Context} context in the plane's millimetres @param {Pane} pane @param {Grid} grid */
export function drawMarks(context, { plane, scale }, grid) {
  const { overlay } = state;
  const contours = overlay && "mask" in overlay ? [overlay, ...state.contours] : state.contours;
  if (overlay && "image" in overlay && plane.name === "axial" && onSlice(grid, plane, overlay.z)) {
    const [x, y, width, height] = overlay.box;
    context.imageSmoothingEnabled = false;
    context.globalAlpha = 0.6;
    context.drawImage(overlay.image, x, y, width, height);
  }
  context.lineCap = context.lineJoin = "round";
  for (const { mask, colour, faint } of contours) {
    context.globalAlpha = faint ? 0.6 : 1;
    context.lineWidth = 1.5 / scale;
    context.strokeStyle = colour;
    context.stroke(contour(mask, plane, state.cursor[plane.w]));
  }
  context.globalAlpha = 0.45;
  for (const { plane: drawnIn, points, radiusMm, erase } of state.strokes) {
    if (drawnIn !== plane || !onSlice(grid, plane, points[0][plane.w])) continue;
    context.lineWidth = 2 * radiusMm;
    context.strokeStyle = erase ? ERASER_COLOUR : NODULE_COLOUR;
    line(
      context,
      [points[0], ...points].map((point) => [point[plane.u], point[plane.v]]),
    );
  }
}

/** @param {Context} context in screen pixels @param {Pane} pane @param {Grid} grid */
export function drawLabels(context, pane, grid) {
  context.font = "600 12px system-ui, sans-serif";
  context.textAlign = "center";
  context.textBaseline = "middle";
  if (!state.bare) {
    drawCrosshair(context, pane);
    drawArrows(context, pane);
    drawRulers(context, pane, grid);
  }
  drawBrush(context, pane);

  const [width, height] = pane.size;
  const edges = [
    [13, height / 2],
    [width - 17, height / 2],
    [width / 2, 13],
    [width / 2, height - 12],
  ];
  edges.forEach((place, k) => write(context, pane.plane.letters[k], place, LABEL_COLOUR));

  const barMm = SCALE_BARS_MM.find((mm) => mm * pane.scale < width / 4) ?? 1;
  const [left, right, y] = [width - 12 - barMm * pane.scale, width - 12, height - 11];
  haloed(
    context,
    [
      [left, y - 4],
      [left, y],
      [right, y],
      [right, y - 4],
    ],
    LABEL_COLOUR,
  );
  context.textAlign = "right";
  write(context, `${barMm} mm`, [right, y - 13], LABEL_COLOUR);
}

/** Each line has the colour of the view that it stands for, and leaves the nodule clear.
 * @param {Context} context @param {Pane} pane */
function drawCrosshair(context, pane) {
  const { focus, cursor } = state;
  const [x, y] = pane.toScreen(cursor);
  const [width, height] = pane.size;
  const near = focus && distance(focus.centre, cursor) < 2 * focus.radius + 5;
  const gap = 14 + (near ? 1.3 * focus.radius * pane.scale : 0);
  context.save();
  context.globalAlpha = 0.55;
  context.lineWidth = 1;
  context.strokeStyle = PLANES[pane.plane.u].colour;
  line(context, [
    [x, Math.min(24, y - gap)],
    [x, y - gap],
  ]);
  line(context, [
    [x, y + gap],
    [x, Math.max(height - 24, y + gap)],
  ]);
  context.strokeStyle = PLANES[pane.plane.v].colour;
  line(context, [
    [Math.min(24, x - gap), y],
    [x - gap, y],
  ]);
  line(context, [
    [x + gap, y],
    [Math.max(width - 28, x + gap), y],
  ]);
  context.restore();
}

/** Four arrows that say where the nodule is and nothing of its edge.
 * @param {Context} context @param {Pane} pane */
function drawArrows(context, pane) {
  const { focus, marked, cursor } = state;
  const { w } = pane.plane;
  if (!marked || !focus || Math.abs(focus.centre[w] - cursor[w]) > focus.radius + 3) return;
  const [x, y] = pane.toScreen(focus.centre);
  const tip = (focus.radius + 3) * pane.scale;
  context.save();
  context.translate(x, y);
  context.rotate(Math.PI / 4);
  for (let k = 0; k < 4; k++) {
    context.rotate(Math.PI / 2);
    haloed(
      context,
      [
        [tip + 7, -5],
        [tip, 0],
        [tip + 7, 5],
        [tip, 0],
        [tip + 20, 0],
      ],
      NODULE_COLOUR,
    );
  }
  context.restore();
}

/** @param {Context} context @param {Pane} pane @param {Grid} grid */
function drawRulers(context, pane, grid) {
  for (const { plane, from, to } of state.rulers) {
    if (plane !== pane.plane || !onSlice(grid, plane, from[plane.w])) continue;
    const [[x0, y0], [x1, y1]] = [pane.toScreen(from), pane.toScreen(to)];
    const angle = Math.atan2(y1 - y0, x1 - x0);
    const [dx, dy] = [Math.cos(angle), Math.sin(angle)];
    haloed(
      context,
      [
        [x0, y0],
        [x1, y1],
      ],
      RULER_COLOUR,
    );
    for (const [x, y] of [
      [x0, y0],
      [x1, y1],
    ]) {
      haloed(
        context,
        [
          [x - 4 * dy, y + 4 * dx],
          [x + 4 * dy, y - 4 * dx],
        ],
        RULER_COLOUR,
      );
    }
    const length = `${distance(from, to).toFixed(1)} mm`;
    write(context, length, [x1 + 40 * dx, y1 + 22 * dy], RULER_COLOUR);
  }
}

/** @param {Context} context @param {Pane} pane */
function drawBrush(context, { pointer, scale }) {
  if (!pointer || !brushing()) return;
  context.lineWidth = 1;
  context.strokeStyle = state.tool === "erase" ? ERASER_COLOUR : NODULE_COLOUR;
  context.beginPath();
  context.arc(pointer[0], pointer[1], state.brushRadiusMm * scale, 0, 2 * Math.PI);
  context.stroke();
}

/** @param {Context} context @param {number[][]} places */
function line(context, places) {
  context.beginPath();
  for (const [x, y] of places) context.lineTo(x, y);
  context.stroke();
}

/** A line that shows on bone as on air.
 * @param {Context} context @param {number[][]} places @param {string} colour */
function haloed(context, places, colour) {
  context.lineCap = context.lineJoin = "round";
  Object.assign(context, { lineWidth: 3, strokeStyle: "#0009" });
  line(context, places);
  Object.assign(context, { lineWidth: 1.4, strokeStyle: colour });
  line(context, places);
}

/** @param {Context} context @param {string} text @param {number[]} place @param {string} colour */
function write(context, text, [x, y], colour) {
  Object.assign(context, {
    lineWidth: 3,
    lineJoin: "round",
    strokeStyle: "#000b",
    fillStyle: colour,
  });
  context.strokeText(text, x, y);
  context.fillText(text, x, y);
}
