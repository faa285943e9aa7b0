// Opens a result, and puts the reading room's parts together.

import { Api, asRefusal, pause } from "./api.js";
import { showBench } from "./bench.js";
import { showDistances } from "./caliper.js";
import { showCaptions } from "./captions.js";
import { allCommands } from "./commands.js";
import { showCompanion } from "./companion.js";
import { bindControls } from "./controls.js";
import { fill, make, part } from "./dom.js";
import { Earlier } from "./earlier.js";
import { EndsBoard } from "./ends.js";
import { showFields } from "./fields.js";
import { showFindings } from "./findings.js";
import { Frames } from "./frames.js";
import { showMarks } from "./marks.js";
import { keepMeasured, refused, showFirst } from "./measuring.js";
import { Notices } from "./notices.js";
import { showOverview } from "./overview.js";
import { showPanel } from "./panel.js";
import { showRemarks } from "./remarks.js";
import { Room } from "./room.js";
import { Saver, unsavedDraft } from "./saving.js";
import { showSections } from "./sections.js";
import { Signing } from "./signing.js";
import { keepInformed } from "./state.js";
import { showTabs } from "./tab_strip.js";
import { showTimeline } from "./timeline.js";
import { showTracking } from "./tracking.js";
import { Viewer } from "./viewer.js";

/** @import { DraftContent } from "./room.js" */
/** @import { Changes, Opening, Preview, Scene } from "./types.js" */

const FIRST_PIXELS_MS = 200;

const { job = "", csrfToken = "", reader = "", mayEdit } = part("room").dataset;
const api = new Api(`/api/read/${job}`, csrfToken);
const draftKey = `draft of job ${job} by ${reader}`;

async function open() {
  /** @type {Opening} */
  const opening = await api.json("");
  /** @type {DraftContent} */
  const draft = mayEdit === "true" ? ((unsavedDraft(draftKey, opening.draft) ?? opening.draft)?.content ?? {}) : {};
  const preview = await firstPreview(draft.changes ?? {});
  const room = new Room(
    api,
    Number(job),
    mayEdit === "true",
    opening,
    draft,
    preview,
    /** @type {Scene} */ (preview.scene),
  );

  const frames = new Frames(room);
  // Painting the page without its images first would delay them, unless the network is slow.
  await Promise.race([frames.fetchKeyPhases(room.canvas), pause(FIRST_PIXELS_MS)]);
  const viewer = new Viewer(room, frames);
  const saver = new Saver(room, draftKey);
  const signing = new Signing(room, saver);
  const earlier = new Earlier(room);
  const ends = new EndsBoard(room, frames);
  new Notices(room, signing);
  keepInformed(room);
  keepMeasured(room);
  showTabs(room);
  showOverview(room, frames);
  showPanel(room, frames);
  showCompanion(room, frames);
  showBench(room);
  showCaptions(room);
  showMarks(room);
  showDistances(room);
  showTracking(room);
  showTimeline(room, frames);
  showFindings(room);
  showRemarks(room);
  showFields(room);
  showSections(room);
  bindControls(room, () => allCommands(room, viewer, signing, earlier, ends.commands));

  // The last annotation may be one that only went along with another, so its label is not chosen.
  const lastDrawn = (room.changes.annotations ?? []).slice(-1).map((each) => ({ ...each, label: null }));
  const ownWork = [...preview.problems, ...lastDrawn].find((each) => each.slice || each.part);
  const pointedOut = preview.ends ? preview.reasons : [...preview.undecided, ...preview.reasons];
  showFirst(room, ownWork ?? pointedOut.find(({ slice, label }) => slice || label) ?? {});
  if (!ownWork && preview.ends) room.showEnds();
  else if (!ownWork) room.openTab(room.canvas);
  part("room").inert = false;
  viewer.element.focus();
}

/** A draft that the node cannot measure must still open, so that it can be mended. @param {Changes} changes @returns {Promise<Preview>} */
async function firstPreview(changes) {
  try {
    return await api.json("/preview", "POST", { changes, known_scene: "" });
  } catch (error) {
    const { message } = asRefusal(error);
    const { scene } = await api.json("/preview", "POST", { known_scene: "" });
    return { ...refused(message), scene };
  }
}

open().catch((error) => {
  const reload = make("a", { href: location.pathname }, "Try again");
  fill(part("notices"), [
    make("p", { className: "banner row bad" }, `It could not be opened. ${asRefusal(error).message}`, reload),
  ]);
});
