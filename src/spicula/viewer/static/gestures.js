// What the pointer does in a view.

import { find } from "./dom.js";
import { clamp, contains, distance, positionOf, snapped } from "./geometry.js";
import { brushing, redraw, state } from "./state.js";
import { drawStatus, moveCursor, scroll } from "./views.js";

/** @import {Point} from "./geometry.js" */
/** @import {Pane} from "./pane.js" */
/** @import {Stroke} from "./state.js" */
/** @typedef {{click(point: Point, pane: Pane): void, stroke(stroke: Stroke): void}} Editor */
/** @typedef {{drag(place: number[]): void, end?(dragged: boolean): void}} Gesture */

const DRAG_AFTER_PX = 4;
// A mouse wheel sends 50 pixels or more a notch, and a touchpad many small steps.
const WHEEL_PX_PER_SLICE = 24;

/** @param {Pane} pane @param {Editor} [editor] absent in a reading */
export function listen(pane, editor) {
  const { canvas } = pane;
  /** @type {{gesture: Gesture, start: number[], dragged: boolean} | null} */
  let held = null;
  let wheeled = 0;

  canvas.addEventListener("contextmenu", (event) => event.preventDefault());
  canvas.addEventListener("pointerdown", (event) => {
    if (!state.volume || held) return;
    canvas.setPointerCapture(event.pointerId);
    const start = placeOf(event);
    held = { gesture: begin(pane, event, start, editor), start, dragged: false };
    if (brushing()) redraw();
  });
  canvas.addEventListener("pointermove", (event) => {
    pane.pointer = placeOf(event);
    if (held) {
      held.dragged ||= distance(held.start, pane.pointer) > DRAG_AFTER_PX;
      if (held.dragged) held.gesture.drag(pane.pointer);
    }
    if (held || brushing()) redraw();
    else drawStatus();
  });
  canvas.addEventListener("lostpointercapture", () => {
    held?.gesture.end?.(held.dragged);
    held = null;
    redraw();
  });
  canvas.addEventListener("pointerleave", () => {
    pane.pointer = null;
    redraw();
  });
  canvas.addEventListener("wheel", (event) => {
    event.preventDefault();
    if (held) return;
    if (event.ctrlKey || event.metaKey) {
      pane.zoom(Math.exp(-clamp(event.deltaY, -20, 20) / 100), placeOf(event));
      redraw();
      return;
    }
    wheeled += event.deltaY;
    if (Math.abs(wheeled) < WHEEL_PX_PER_SLICE) return;
    scroll(pane, Math.sign(wheeled));
    wheeled = 0;
  });

  const slider = /** @type {HTMLInputElement} */ (find("input", pane.element));
  slider.addEventListener("input", () => {
    const { w } = pane.plane;
    if (!state.volume) return;
    moveCursor(state.cursor.with(w, positionOf(state.volume.grid, w, slider.valueAsNumber)), pane);
  });
  slider.addEventListener("change", () => slider.blur());
}

/** @param {MouseEvent} event */
const placeOf = (event) => [event.offsetX, event.offsetY];

/**
 * @param {Pane} pane @param {PointerEvent} event @param {number[]} start @param {Editor} [editor]
 * @returns {Gesture}
 */
function begin(pane, event, start, editor) {
  const point = pane.toPoint(start);
  const { plane } = pane;
  const { tool } = state;

  if (event.button !== 0 || event.shiftKey || tool === "pan") {
    return {
      drag: (place) => pane.pin(point, place),
      end: (dragged) => dragged || pick(pane, point),
    };
  }
  if (tool === "ruler") {
    const ruler = { plane, from: point, to: point };
    state.rulers.push(ruler);
    return {
      drag: (place) => (ruler.to = pane.toPoint(place).with(plane.w, point[plane.w])),
      end: (dragged) => dragged || (state.rulers = []),
    };
  }
  if (editor && brushing()) {
    const stroke = {
      plane,
      points: [point],
      radiusMm: state.brushRadiusMm,
      erase: tool === "erase",
    };
    state.strokes.push(stroke);
    return {
      drag: (place) => stroke.points.push(pane.toPoint(place).with(plane.w, point[plane.w])),
      end: () => editor.stroke(stroke),
    };
  }
  const { level, width } = state.window;
  return {
    drag([x, y]) {
      state.window = {
        width: clamp(width * Math.exp((x - start[0]) / 300), 10, 5000),
        level: clamp(level + ((y - start[1]) * width) / 500, -1200, 2000),
      };
    },
    end(dragged) {
      const picked = !dragged && pick(pane, point);
      if (picked && tool !== "crosshair") editor?.click(picked, pane);
    },
  };
}

/** Put the crosshair on what is seen at a point, which in a MIP may lie on another slice.
 * @param {Pane} pane @param {Point} point */
function pick(pane, point) {
  const { volume, slabMm } = state;
  if (!volume || !contains(volume.grid, point)) return null;
  const picked = snapped(volume.grid, volume.brightest(pane.plane, point, slabMm));
  moveCursor(picked, pane);
  return picked;
}
