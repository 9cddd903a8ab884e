// The open case in words: its state, its row of the table and the forms that add to that row.

import { find, findAll, input, make } from "./dom.js";
import { state } from "./state.js";

/** @import {EncodedMask, Point} from "./geometry.js" */
/** @import {Line} from "./worklist.js" */

/**
 * `withdrawn` is a nodule found in the viewer whose click has been undone.
 * @typedef {{number: number, id: string, scan: number, review: string, done: boolean,
 *   outlined: boolean, withdrawn: boolean, confidence: number | null, doubtful: boolean,
 *   problem: string | null}} Summary
 * @typedef {Summary & {mask: EncodedMask | null, focus: {centre: Point, radius: number} | null,
 *   undoable: boolean, fields: Record<string, string>, covariates: [string, string][]}} Case
 * @typedef {Record<string, string[]>} Choices
 */

const fields = /** @type {HTMLInputElement[]} */ (findAll("#panel form [name]"));

/** @param {Summary} summary @param {string} mode @returns {Line} */
export function lineOf(summary, mode) {
  const { id, review, done, outlined, withdrawn, confidence, doubtful, problem } = summary;
  const deleted = mode === "scan" && (review === "rejected" || !outlined);
  const line = { name: id, done, hidden: withdrawn || deleted };
  if (review === "rejected") return { ...line, note: "✕ Rejected", tone: "bad" };
  if (problem) return { ...line, note: "Needs attention", tone: "bad" };
  if (done)
    return { ...line, note: `✓ ${review === "accepted" ? "Accepted" : "Corrected"}`, tone: "good" };
  if (review === "corrected") return { ...line, note: "Corrected", tone: "" };
  if (!outlined) return { ...line, note: "No nodule yet", tone: "" };
  if (confidence === null) return { ...line, note: "Given outline", tone: "" };
  return {
    ...line,
    note: `Outline confidence ${confidence.toFixed(2)}`,
    tone: doubtful ? "doubt" : "",
  };
}

/** A summary stands in while the case is on its way. @param {Summary | Case} shown @param {string} mode */
export function showCase(shown, mode) {
  const { name, note, tone, hidden } = lineOf(shown, mode);
  const whole = "fields" in shown ? shown : null;
  find("#case-title").textContent = find("#case-title").title = hidden ? "" : name;
  Object.assign(find("#case-state"), { textContent: hidden ? "" : note, className: tone });
  showProblem(shown.problem);
  find("#welcome").hidden = !whole || !!shown.problem || (shown.outlined && !hidden);
  find("#clinical").hidden = !whole?.mask || shown.review === "rejected";
  find("#row").hidden = !whole || !!hidden;
  for (const field of fields) {
    if (!whole) field.blur();
    if (field !== document.activeElement) field.value = whole?.fields[field.name] ?? "";
  }
  find("#covariates").replaceChildren(
    ...(whole?.covariates ?? []).flatMap(([column, text]) => [
      make("dt", "", column),
      make("dd", "", text),
    ]),
  );
}

/** @param {string | null} problem */
export const showProblem = (problem) =>
  Object.assign(find("#problem"), { textContent: problem, hidden: !problem });

/** @param {Case | null} open @param {boolean} verdictToUndo */
export function enable(open, verdictToUndo) {
  input("#accept").disabled = !open?.mask;
  input("#correct").disabled = !open || !state.volume;
  input("#reject").disabled = !open;
  input("#undo").disabled = !open || !(open.undoable || verdictToUndo);
}

/** @param {{choices: Choices, labels: string[]}} session @param {(cells: object) => void} save */
export function startForms({ choices, labels }, save) {
  find("#labels").append(...labels.map((label) => new Option(label)));
  for (const field of fields) {
    if (field.name in choices) {
      field.append(
        new Option("not known", ""),
        ...choices[field.name].map((word) => new Option(word)),
      );
    }
    // A list that kept the focus after a mouse choice would take the next shortcut for a choice.
    let byPointer = false;
    field.addEventListener("pointerdown", () => (byPointer = true));
    field.addEventListener("keydown", ({ key }) => {
      byPointer = false;
      if (key === "Enter" || key === "Escape") field.blur();
    });
    field.addEventListener("change", () => {
      save({ [field.name]: field.value });
      if (byPointer) field.blur();
    });
  }
  for (const section of findAll("#forms details")) {
    section.addEventListener("toggle", () => section.scrollIntoView({ block: "nearest" }));
  }
  for (const form of findAll("#panel form")) {
    form.addEventListener("submit", (event) => event.preventDefault());
  }
}
