// Saves the review as it is typed, one request at a time, and never over another device's text unasked.
import { autosave } from "./autosave.js";

const form = document.getElementById("editor");
const part = (name) => form.querySelector(`[data-${name}]`);
const editor = form.elements.text;
const [PAUSE, LONGEST_WAIT, RETRY, NO_REPLY] = [500, 3000, 5000, 20_000];

let theirs, timer, unsavedSince;
let saving = Promise.resolve();

const save = () => (saving = saving.then(send));
const draft = autosave(form, form.dataset.save, saveSoon);

function saveIn(delay) {
  clearTimeout(timer);
  timer = setTimeout(save, delay);
}

async function send() {
  unsavedSince = null;
  if (theirs) return;
  try {
    const [sent, body] = [draft.thisSave(), new URLSearchParams(new FormData(form))];
    const signal = AbortSignal.timeout(NO_REPLY);
    const response = await fetch(form.dataset.save, { method: "POST", body, signal, headers: { "HX-Request": "true" } });
    if (response.ok) accept(sent, await response.json());
    else if (response.status === 409) warn(await response.json());
    else if (response.headers.get("Content-Type").startsWith("text/plain")) fail(await response.text());
    else fail("Trying again.");
  } catch {
    fail("You seem to be offline. Trying again.");
  }
}

function accept(sent, { revision, words }) {
  const cap = Number(part("count").dataset.cap) || Infinity;
  part("words").textContent = words;
  part("over").hidden = words <= cap;
  if (draft.saved(sent, revision)) part("state").textContent = "Draft saved, not yet submitted";
}

function fail(reason) {
  draft.failed();
  part("state").textContent = `Not saved. ${reason}`;
  saveIn(RETRY);
}

function warn(other) {
  theirs = other;
  draft.failed();
  part("state").textContent = "Not saved";
  part("conflict").hidden = false;
  part("conflict").querySelector("pre").textContent = other.text;
}

function saveSoon() {
  if (theirs) return;
  part("state").textContent = "Saving…";
  unsavedSince ??= performance.now();
  // Someone who types without a pause as time runs out must not lose that last stretch.
  saveIn(Math.min(PAUSE, unsavedSince + LONGEST_WAIT - performance.now()));
}

part("conflict").addEventListener("click", ({ target: { dataset } }) => {
  if (!dataset.keep) return;
  if (dataset.keep === "theirs") editor.value = theirs.text;
  form.elements.revision.value = theirs.revision;
  theirs = null;
  part("conflict").hidden = true;
  editor.focus();
  draft.changed();
});

form.addEventListener("htmx:confirm", async (event) => {
  event.preventDefault();
  clearTimeout(timer);
  await save();
  if (!theirs) event.detail.issueRequest(true);
});
