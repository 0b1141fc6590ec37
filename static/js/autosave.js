// What the review editor and the scorecard share: the last words survive leaving the page, and the server
// can tell this tab's earlier saves from another tab's (see Tab in domain/guards.py).
import { fill, slot, valuesOf } from "./kept.js";

const EARLIER_LOADS = 10;
const LARGEST_LAST_SAVE = 60_000; // bytes; browsers send no more than 64 KB from a page that is closing

// `saveSoon` is called whenever there is something to save. Report each reply to `saved` or `failed`.
export function autosave(form, url, saveSoon) {
  const place = slot(form.dataset.autosave, form);
  const { tab } = form.elements;
  const before = place.get() ?? {};
  const earlier = before.saves?.split(" ").slice(-EARLIER_LOADS) ?? [];
  const load = crypto.getRandomValues(new BigUint64Array(1))[0].toString(16);
  let [count, isUnsaved, isAtRisk, isKept] = [0, false, false, true];
  let sentOnTheWayOut;

  const thisSave = () => `${load}.${count}`;
  const remember = () => {
    isKept = place.set({ saves: tab.value, revision: Number(form.elements.revision.value), unsaved: isUnsaved && valuesOf(form) });
  };
  const changed = () => {
    [count, isUnsaved] = [count + 1, true];
    tab.value = [...earlier, thisSave()].join(" ");
    remember();
    saveSoon();
  };
  const saveOnTheWayOut = () => {
    if (!isUnsaved || (sentOnTheWayOut === count && !isAtRisk)) return;
    sentOnTheWayOut = count;
    const headers = { ...JSON.parse(document.body.getAttribute("hx-headers")), "HX-Request": "true" };
    fetch(url, { method: "POST", headers, body: new URLSearchParams(valuesOf(form)), keepalive: true }).catch(() => {});
  };

  form.addEventListener("input", changed);
  addEventListener("pagehide", saveOnTheWayOut);
  document.addEventListener("visibilitychange", () => document.hidden && saveOnTheWayOut());
  addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
  addEventListener("beforeunload", (event) => {
    saveOnTheWayOut(); // here too, as Chromium may drop what is sent any later
    const mayFail = isAtRisk || !isKept || !navigator.onLine || valuesOf(form).length > LARGEST_LAST_SAVE;
    if (isUnsaved && mayFail) event.preventDefault();
  });

  tab.value = [...earlier, thisSave()].join(" ");
  if (before.unsaved) {
    fill(form, before.unsaved);
    changed();
  } else if (before.revision > Number(form.elements.revision.value)) {
    remember(); // the page before this one saved while this one was on its way
    location.reload();
  } else if ([...form.querySelectorAll("textarea")].some((box) => box.value !== box.defaultValue)) {
    changed(); // typed before this script arrived
  }

  return {
    changed,
    thisSave,
    // Returns whether the server now has all that was typed.
    saved(save, revision) {
      form.elements.revision.value = revision;
      isUnsaved &&= save !== thisSave();
      isAtRisk = false;
      remember();
      return !isUnsaved;
    },
    failed: () => (isAtRisk = true),
    discard() {
      isUnsaved = false;
      place.drop();
    },
  };
}
