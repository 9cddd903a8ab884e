// Outlining, correcting and passing verdict. The server saves each step before it answers.

import { get, post } from "./api.js";
import { find, reasonOf, say } from "./dom.js";
import { clearFindings, showFindings } from "./findings.js";
import { decodeMask } from "./geometry.js";
import { listen } from "./gestures.js";
import { ERASER_COLOUR, NODULE_COLOUR } from "./marks.js";
import { enable, lineOf, showCase, startForms } from "./panel.js";
import { redraw, state } from "./state.js";
import { chooseTool, onPress } from "./toolbar.js";
import { closeScan, closeUp, openScan, panes } from "./views.js";
import { Worklist } from "./worklist.js";

/** @import {Mask, Point} from "./geometry.js" */
/** @import {Pane} from "./pane.js" */
/** @import {Case, Choices, Summary} from "./panel.js" */
/** @import {Stroke} from "./state.js" */
/** @typedef {{mode: string, cases: Summary[], choices: Choices, labels: string[], table: string}} Session */

const OTHER_NODULE_COLOUR = "#b9a0ff";

/** @type {Map<number, Summary>} */
const summaries = new Map();
/** The outlines of the open scan, by case. @type {Map<number, Mask>} */
const masks = new Map();
/** @type {Worklist} */
let list;
/** @type {Session} */
let session;
/** The open case, once its scan is on the screen. @type {Case | null} */
let current = null;
/** The case whose verdict moved the list on, for Undo to go back to. @type {number | null} */
let justJudged = null;
let latestOpening = 0;
let queue = Promise.resolve();
let waiting = 0;

/** @param {Session} given */
export function startReview(given) {
  session = given;
  list = new Worklist(async (number) => {
    await queue;
    justJudged = null;
    open(number);
  });
  for (const summary of session.cases) note(summary);
  tally();
  find("#saved-to").textContent =
    `Every step is saved at once. The cohort table is ${session.table}`;
  for (const pane of panes) listen(pane, { click, stroke });
  chooseTool("outline");
  startForms(session, (cells) => onCase((open) => post(`cases/${open.number}/cells`, cells)));
  onPress("#accept", () => judge("accepted"));
  onPress("#reject, #delete", () => judge("rejected"));
  onPress("#correct", () => {
    chooseTool(state.tool === "paint" ? "erase" : "paint");
    say(
      "Paint with Brush (B) or Eraser (E), or click with Add or Remove. Then Accept (A).",
      "news",
    );
  });
  onPress("#undo", undo);
  return open(list.opening);
}

/** @param {Summary} summary */
function note(summary) {
  const sibling = summaries.has(summary.number) ? undefined : lastOfScan(summary.scan);
  summaries.set(summary.number, summary);
  list.put(summary.number, lineOf(summary, session.mode), sibling);
}

/** A nodule found on the open scan is listed after that scan's others. @param {number} scan */
const lastOfScan = (scan) =>
  current ? list.order.findLast((number) => summaries.get(number)?.scan === scan) : undefined;

function tally() {
  if (session.mode === "cohort") list.tally("reviewed");
}

/** @param {Case} found */
function keep(found) {
  note(found);
  if (found.mask && found.review !== "rejected") masks.set(found.number, decodeMask(found.mask));
  else masks.delete(found.number);
  state.contours = [...masks].map(([number, mask]) =>
    number === list.current
      ? { mask, colour: NODULE_COLOUR }
      : { mask, colour: OTHER_NODULE_COLOUR, faint: true },
  );
  if (current?.mask && current.review === "rejected" && session.mode === "cohort") {
    state.contours.push({ mask: decodeMask(current.mask), colour: ERASER_COLOUR });
  }
  redraw();
}

/** @param {Case} found */
function present(found) {
  current = found;
  note(found);
  list.select(found.number);
  keep(found);
  state.focus = found.focus;
  state.marked = !found.mask;
  showCase(found, session.mode);
  enable(found, justJudged !== null);
  tally();
  if (masks.has(found.number)) showFindings(found.number);
  else clearFindings();
}

/** @param {number} number */
async function open(number) {
  const ticket = ++latestOpening;
  const summary = /** @type {Summary} */ (summaries.get(number));
  current = null;
  list.select(number);
  say("");
  clearFindings();
  showCase(summary, session.mode);
  enable(null, false);
  if (summary.scan !== state.volume?.number) {
    closeScan();
    masks.clear();
  }
  find("#opening").hidden = !!state.volume;
  try {
    /** @type {Case} */
    const found = await get(`cases/${number}`);
    if (ticket !== latestOpening) return;
    state.focus = found.focus;
    await openScan(found.scan).catch((error) => (found.problem = reasonOf(error)));
    if (ticket !== latestOpening) return;
    find("#opening").hidden = true;
    present(found);
    for (const other of summaries.values()) {
      if (other.scan !== found.scan || other.number === number || masks.has(other.number)) continue;
      const sibling = await get(`cases/${other.number}`);
      if (state.volume?.number !== found.scan) return;
      if (!masks.has(sibling.number)) keep(sibling);
    }
  } catch (error) {
    if (ticket !== latestOpening) return;
    find("#opening").hidden = true;
    say(reasonOf(error));
  }
}

/**
 * Take a step on the open case once earlier steps are done, and show the case that it returns.
 * A step is dropped if a verdict has moved the list on, since it was not meant for the next case.
 * @param {(open: Case) => Promise<Case | void>} step @param {() => void} [then]
 */
function onCase(step, then) {
  const ticket = latestOpening;
  document.body.classList.toggle("busy", ++waiting > 0);
  queue = queue.then(async () => {
    try {
      if (!current || ticket !== latestOpening) return;
      say("");
      const changed = await step(current);
      if (!changed) return;
      justJudged = null;
      present(changed);
      then?.();
    } catch (error) {
      say(reasonOf(error));
    } finally {
      document.body.classList.toggle("busy", --waiting > 0);
    }
  });
  return queue;
}

/** @param {Point} point @param {Pane} pane */
function click(point, pane) {
  const { tool } = state;
  onCase(
    ({ number }) => post(`cases/${number}/click`, { tool, point }),
    () => tool === "outline" && closeUp(pane),
  );
}

/** @param {Stroke} drawn */
async function stroke(drawn) {
  const { plane, points, radiusMm, erase } = drawn;
  const body = { points, normal: plane.w, radius_mm: radiusMm, erase };
  await onCase(({ number }) => post(`cases/${number}/stroke`, body));
  state.strokes = state.strokes.filter((other) => other !== drawn);
  redraw();
}

/** @param {string} verdict */
function judge(verdict) {
  onCase(
    ({ number }) => post(`cases/${number}/verdict`, { verdict }),
    () => {
      justJudged = list.current;
      chooseTool("outline");
      const next = session.mode === "cohort" ? list.nextToDo() : [...masks.keys()].at(-1);
      if (next !== undefined) open(next);
      else if (session.mode === "cohort")
        say(`All reviewed. The table is ${session.table}`, "news");
    },
  );
}

function undo() {
  onCase(async ({ number }) => {
    /** @type {Case} */
    const undone = await post(`cases/${justJudged ?? number}/undo`);
    if (undone.number === number && !undone.withdrawn) return undone;
    justJudged = null;
    masks.delete(undone.number);
    note(undone);
    const others = list.shown.filter((other) => summaries.get(other)?.scan === undone.scan);
    open(undone.withdrawn ? (others.at(-1) ?? undone.number) : undone.number);
  });
}
