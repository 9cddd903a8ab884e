// The nodule and its vessels in 3D. It is drawn in software, because remote desktops often lack WebGL.

import { find, freshContext } from "./dom.js";
import { clamp } from "./geometry.js";

/** @import {Point} from "./geometry.js" */
/** Flat lists of x, y, z from the middle of the view, and of three vertex numbers a triangle.
 * @typedef {{vertices: number[], normals: number[], faces: number[], colour: number[]}} Surface */
/** A centreline shows through `seeThrough` millimetres of what lies in front of it.
 * @typedef {{surfaces: Surface[], centrelines: Point[][], radius: number, seeThrough: number}} Solid */

const LIGHT = [-0.35, -0.45, -0.82];
const AXES = /** @type {const} */ ([
  ["L", [1, 0, 0]],
  ["A", [0, -1, 0]],
  ["S", [0, 0, 1]],
]);

const canvas = /** @type {HTMLCanvasElement} */ (find("#solid canvas"));
const camera = { yaw: -0.4, pitch: 0.25, zoom: 1 };
/** @type {Solid | null} */
let solid = null;

/** @param {Solid | null} shown */
export function showSolid(shown) {
  solid = shown;
  find("#solid").classList.toggle("empty", !solid);
  draw();
}

/** Turns LPS into right, down and away from the eye, which starts in front of the patient. */
function rotation() {
  const [cy, sy] = [Math.cos(camera.yaw), Math.sin(camera.yaw)];
  const [cp, sp] = [Math.cos(camera.pitch), Math.sin(camera.pitch)];
  /** @param {readonly number[]} list @param {number} [at] */
  return (list, at = 0) => {
    const [x, y, z] = [list[at], list[at + 1], list[at + 2]];
    const away = sy * x + cy * y;
    return [cy * x - sy * y, -sp * away - cp * z, cp * away - sp * z];
  };
}

function draw() {
  const context = freshContext(canvas, [canvas.clientWidth, canvas.clientHeight]);
  const { width, height } = canvas;
  if (!solid || !width || !height) return;
  const turn = rotation();
  const scale = (camera.zoom * Math.min(width, height)) / (2 * solid.radius);
  /** @param {number[]} list @param {number} [at] */
  const project = (list, at) => {
    const [x, y, depth] = turn(list, at);
    return [width / 2 + x * scale, height / 2 + y * scale, depth];
  };

  const image = new ImageData(width, height);
  const depths = new Float32Array(width * height).fill(Infinity);
  for (const { vertices, normals, faces, colour } of solid.surfaces) {
    const corners = Array.from({ length: vertices.length / 3 }, (_, k) => {
      const facing = turn(normals, 3 * k).reduce((sum, n, axis) => sum + n * LIGHT[axis], 0);
      return [...project(vertices, 3 * k), 0.25 + 0.75 * Math.max(facing, 0)];
    });
    for (let k = 0; k < faces.length; k += 3) {
      fill(image, depths, corners[faces[k]], corners[faces[k + 1]], corners[faces[k + 2]], colour);
    }
  }
  context.putImageData(image, 0, 0);

  context.beginPath();
  for (const points of solid.centrelines) {
    let drawing = false;
    for (const [x, y, depth] of points.map((point) => project(point))) {
      const seen = depth < depths[Math.round(y) * width + Math.round(x)] + solid.seeThrough;
      context[seen && drawing ? "lineTo" : "moveTo"](x / devicePixelRatio, y / devicePixelRatio);
      drawing = seen;
    }
  }
  Object.assign(context, { strokeStyle: "#fff", lineWidth: 1 });
  context.stroke();

  Object.assign(context, { font: "600 11px system-ui, sans-serif", fillStyle: "#e6edf3" });
  Object.assign(context, { strokeStyle: "#8b98a5", textAlign: "center", textBaseline: "middle" });
  context.translate(34, canvas.clientHeight - 34);
  for (const [letter, direction] of AXES) {
    const [x, y] = turn(direction);
    context.stroke(new Path2D(`M0 0L${17 * x} ${17 * y}`));
    context.fillText(letter, 25 * x, 25 * y);
  }
}

/**
 * One triangle, smoothly shaded, where it is nearest. Corners are x, y, depth and brightness.
 * @param {ImageData} image @param {Float32Array} depths
 * @param {number[]} a @param {number[]} b @param {number[]} c @param {number[]} colour
 */
function fill({ data, width, height }, depths, a, b, c, colour) {
  const area = (b[0] - a[0]) * (c[1] - a[1]) - (c[0] - a[0]) * (b[1] - a[1]);
  if (!area) return;
  const left = Math.max(Math.ceil(Math.min(a[0], b[0], c[0])), 0);
  const right = Math.min(Math.max(a[0], b[0], c[0]), width - 1);
  const bottom = Math.min(Math.max(a[1], b[1], c[1]), height - 1);
  for (let y = Math.max(Math.ceil(Math.min(a[1], b[1], c[1])), 0); y <= bottom; y++) {
    for (let x = left; x <= right; x++) {
      const wa = ((b[0] - x) * (c[1] - y) - (c[0] - x) * (b[1] - y)) / area;
      const wb = ((c[0] - x) * (a[1] - y) - (a[0] - x) * (c[1] - y)) / area;
      const wc = 1 - wa - wb;
      const depth = wa * a[2] + wb * b[2] + wc * c[2];
      const pixel = y * width + x;
      if (Math.min(wa, wb, wc) < -1e-6 || depth >= depths[pixel]) continue;
      depths[pixel] = depth;
      const brightness = wa * a[3] + wb * b[3] + wc * c[3];
      for (let k = 0; k < 3; k++) data[4 * pixel + k] = colour[k] * brightness;
      data[4 * pixel + 3] = 255;
    }
  }
}

canvas.addEventListener("pointerdown", (event) => canvas.setPointerCapture(event.pointerId));
canvas.addEventListener("pointermove", (event) => {
  if (!canvas.hasPointerCapture(event.pointerId)) return;
  camera.yaw += event.movementX / 100;
  camera.pitch = clamp(camera.pitch + event.movementY / 100, -Math.PI / 2, Math.PI / 2);
  draw();
});
canvas.addEventListener("wheel", (event) => {
  event.preventDefault();
  camera.zoom = clamp(camera.zoom * Math.exp(-clamp(event.deltaY, -15, 15) / 100), 0.5, 6);
  draw();
});
new ResizeObserver(draw).observe(canvas);
