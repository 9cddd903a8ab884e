// A blinded reading. The server gives this page a case's place in the order, its pixels and a mark.

import { get, post } from "./api.js";
import { find, findAll, reasonOf, say } from "./dom.js";
import { listen } from "./gestures.js";
import { state } from "./state.js";
import { onPress } from "./toolbar.js";
import { closeScan, openScan, panes } from "./views.js";
import { Worklist } from "./worklist.js";

/** @param {{scores: (number | null)[]}} session */
export function startReading({ scores }) {
  const buttons = /** @type {HTMLButtonElement[]} */ (findAll("#scores button"));
  const list = new Worklist(open);
  let latest = 0;

  /** @param {number} number */
  function listCase(number) {
    const score = scores[number];
    const note = score ? buttons[score - 1].textContent : "Not scored";
    list.put(number, {
      name: `Case ${number + 1}`,
      note,
      tone: score ? "good" : "",
      done: !!score,
    });
  }

  /** @param {boolean} ready */
  function offer(ready) {
    buttons.forEach((button, k) => {
      button.disabled = !ready;
      button.setAttribute("aria-pressed", `${scores[list.current] === k + 1}`);
    });
  }

  /** @param {number} number */
  async function open(number) {
    const ticket = ++latest;
    list.select(number);
    find("#case-title").textContent = `Case ${number + 1} of ${scores.length}`;
    find("#problem").hidden = true;
    say("");
    offer(false);
    closeScan();
    find("#opening").hidden = false;
    try {
      const mark = await get(`cases/${number}`);
      if (ticket !== latest) return;
      state.focus = mark;
      await openScan(number);
      if (ticket === latest) offer(true);
    } catch (error) {
      if (ticket !== latest) return;
      Object.assign(find("#problem"), { textContent: reasonOf(error), hidden: false });
    } finally {
      if (ticket === latest) find("#opening").hidden = true;
    }
  }

  /** @param {number} score */
  async function answer(score) {
    const number = list.current;
    offer(false);
    try {
      await post(`cases/${number}/score`, { score });
    } catch (error) {
      say(reasonOf(error));
      if (list.current === number) offer(true);
      return;
    }
    scores[number] = score;
    listCase(number);
    list.tally("scored");
    if (list.current !== number) return;
    const next = list.nextToDo();
    if (next !== undefined) return open(next);
    offer(true);
    say("You have scored every case, and your answers are saved. Thank you.", "news");
  }

  state.marked = true;
  for (const pane of panes) listen(pane);
  onPress("#scores button", (button) => answer(Number(button.dataset.key)));
  scores.forEach((_, number) => listCase(number));
  list.tally("scored");
  return open(list.opening);
}
