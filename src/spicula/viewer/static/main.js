import { get } from "./api.js";
import { find, reasonOf, say } from "./dom.js";
import { startReading } from "./reading.js";
import { startReview } from "./review.js";
import { startToolbar } from "./toolbar.js";

try {
  const session = await get("session");
  document.body.dataset.mode = session.mode;
  startToolbar();
  find("#list-title").textContent = find("#list-title").title = session.title;
  await (session.mode === "reader" ? startReading(session) : startReview(session));
} catch (error) {
  say(reasonOf(error));
}
