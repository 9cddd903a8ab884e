// The list of cases. The page's address remembers the open one, so that a reload comes back to it.

import { find, input, make } from "./dom.js";
import { onPress } from "./toolbar.js";

/** @typedef {{name: string, note: string, tone: string, done: boolean, hidden?: boolean}} Line */

export class Worklist {
  /** @param {(number: number) => unknown} open */
  constructor(open) {
    this.open = open;
    /** Case numbers, from the top. @type {number[]} */
    this.order = [];
    /** @type {Map<number, {line: Line, item: HTMLElement}>} */
    this.rows = new Map();
    this.current = -1;
    onPress("#previous", () => this.step(-1));
    onPress("#next", () => this.step(1));
  }

  /** Add or change a line. A new one goes last, or after another.
   * @param {number} number @param {Line} line @param {number} [after] */
  put(number, line, after) {
    const known = this.rows.get(number)?.item;
    const item = known ?? make("li", "");
    if (!known) {
      item.addEventListener("click", () => this.open(number));
      const before = after === undefined ? undefined : this.rows.get(after)?.item;
      if (before) before.after(item);
      else find("#cases").append(item);
      this.order.splice(before ? this.order.indexOf(after ?? 0) + 1 : this.order.length, 0, number);
    }
    item.replaceChildren(
      make("span", "name", line.name),
      make("span", `note ${line.tone}`, line.note),
    );
    item.title = line.name;
    item.hidden = line.hidden ?? false;
    this.rows.set(number, { line, item });
  }

  /** @param {number} number */
  select(number) {
    this.rows.get(this.current)?.item.removeAttribute("aria-current");
    this.current = number;
    const item = this.rows.get(number)?.item;
    item?.setAttribute("aria-current", "true");
    item?.scrollIntoView({ block: "nearest" });
    history.replaceState(null, "", `#${number + 1}`);
  }

  get shown() {
    return this.order.filter((number) => !this.rows.get(number)?.line.hidden);
  }

  /** The first case still to do after the current one, going round. */
  nextToDo() {
    const { shown } = this;
    const at = shown.indexOf(this.current);
    return [...shown.slice(at + 1), ...shown.slice(0, at + 1)].find(
      (number) => !this.rows.get(number)?.line.done,
    );
  }

  /** Where to start: the case before a reload, or the first still to do. */
  get opening() {
    const remembered = Number(location.hash.slice(1)) - 1;
    return this.shown.includes(remembered) ? remembered : (this.nextToDo() ?? this.order[0]);
  }

  /** @param {number} by */
  step(by) {
    const { shown } = this;
    const number = shown[shown.indexOf(this.current) + by];
    if (number !== undefined) this.open(number);
  }

  /** @param {string} verb such as "reviewed" */
  tally(verb) {
    const { shown } = this;
    const done = shown.filter((number) => this.rows.get(number)?.line.done).length;
    find("#tally").textContent = `${done} of ${shown.length} ${verb}`;
    input("#done").value = `${done / shown.length}`;
  }
}
