// Measurements, score and pictures of the open nodule. They follow its outline by a moment.

import { address, get, request } from "./api.js";
import { find, findAll, input, make, reasonOf, say } from "./dom.js";
import { decodeMask } from "./geometry.js";
import { showProblem } from "./panel.js";
import { showSolid } from "./solid.js";
import { redraw, state } from "./state.js";
import { closeUp, moveCursor, panes } from "./views.js";

/** @import {EncodedMask} from "./geometry.js" */
/** @typedef {{name: string, legend: string} & ({uri: string, box: number[], z: number}
 *   | {mask: EncodedMask, colour: string})} Layer */

const findings = find("#findings");
const chooser = input("#overlay");
/** @type {Layer[]} */
let layers = [];
let chosen = "";
let shownCase = -1;
let latest = 0;

export function clearFindings() {
  latest++;
  findings.replaceChildren();
  find("#extras").hidden = true;
  layers = [];
  showLayer();
  showSolid(null);
}

/** @param {number} number */
export async function showFindings(number) {
  if (number !== shownCase) clearFindings();
  shownCase = number;
  const ticket = ++latest;
  findings.classList.add("stale");
  find("#extras").hidden = false;
  for (const link of findAll("#files a"))
    link.setAttribute("href", address(`cases/${number}/${link.id}`));
  try {
    const { html } = await get(`cases/${number}/findings`);
    if (ticket !== latest) return;
    // The report's own template made this, and escaped every value in it.
    findings.innerHTML = html;
    findings.classList.remove("stale");
    const pictures = await get(`cases/${number}/pictures`);
    if (ticket !== latest) return;
    layers = pictures.layers;
    chooser.replaceChildren(new Option("None", ""), ...layers.map(({ name }) => new Option(name)));
    chooser.value = chosen;
    showSolid(pictures.solid);
    showLayer();
  } catch (error) {
    if (ticket !== latest) return;
    clearFindings();
    find("#extras").hidden = false;
    showProblem(reasonOf(error));
  }
}

function showLayer() {
  const layer = layers.find(({ name }) => name === chosen);
  find("#legend").innerHTML = layer?.legend ?? "";
  state.overlay = null;
  if (layer && "mask" in layer) {
    state.overlay = { mask: decodeMask(layer.mask), colour: layer.colour };
  } else if (layer) {
    const image = Object.assign(new Image(), { src: layer.uri, onload: redraw });
    state.overlay = { image, box: layer.box, z: layer.z };
  }
  redraw();
}

chooser.addEventListener("change", () => {
  chosen = chooser.value;
  chooser.blur();
  state.bare = false;
  showLayer();
  if (state.overlay && !panes.every((pane) => pane.fieldMm)) closeUp();
  if (state.overlay && "z" in state.overlay) moveCursor(state.cursor.with(2, state.overlay.z));
});

// Fetched here rather than by the link itself, so that a refusal shows its reason.
for (const link of /** @type {HTMLAnchorElement[]} */ (findAll("#files a"))) {
  link.addEventListener("click", async (event) => {
    event.preventDefault();
    try {
      const response = await request(link.href);
      const download = response.headers.get("Content-Disposition")?.split('"')[1];
      const href = URL.createObjectURL(await response.blob());
      Object.assign(make("a", ""), { href, download }).click();
      URL.revokeObjectURL(href);
    } catch (error) {
      say(reasonOf(error));
    }
  });
}
