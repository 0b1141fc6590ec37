// The draft scorecard: its keys, and saving as you type.
import { autosave } from "./autosave.js";
import { isWriting, onKey } from "./keys.js";

const PAUSE = 400; // milliseconds without typing before a save
const RETRY = 3000;
const form = document.getElementById("scorecard");
if (form) {
  walkRows([...form.querySelectorAll(".rubric-row")]);
  saveAsTyped();
  askWhatTheRulesAsk();
  offerQuestions();
  document.addEventListener("htmx:load", offerQuestions);
}

function walkRows(rows) {
  let current;
  let piecesShown;

  const mark = (index) => {
    current = Math.max(0, Math.min(index, rows.length - 1));
    piecesShown = 0;
    rows.forEach((row, each) => row.classList.toggle("current", each === current));
  };
  const goTo = (index) => {
    mark(index);
    if (isWriting()) return;
    // The row, and not one of its levels, where the Space or arrow that is meant to scroll would pick one.
    rows[current].focus({ preventScroll: true });
    rows[current].scrollIntoView({ block: "nearest" });
  };
  const pick = (points) => {
    const level = rows[current].querySelector(`input[value="${points}"]`);
    level?.click();
    if (level) goTo(current + 1);
  };
  const showEvidence = () => {
    const links = rows[current].querySelectorAll(".bearing a");
    if (links.length) location.assign(links[piecesShown++ % links.length].href);
  };
  const moves = {
    j: () => goTo(current + 1),
    k: () => goTo(current - 1),
    e: showEvidence,
    m: () => form.querySelector("[name=misses]")?.focus(),
  };

  onKey((key) => {
    if (/^\d$/.test(key)) return { run: () => pick(key) };
    return moves[key] && { run: moves[key], atOnce: true };
  });
  rows.forEach((row, index) => row.addEventListener("focusin", () => index === current || mark(index)));
  mark(rows.findIndex((row) => !row.querySelector(":checked")));
}

function saveAsTyped() {
  const card = form.closest(".scorecard");
  let timer;

  const saveAfter = (wait, news) => {
    document.querySelector("[data-saving]").textContent = news;
    clearTimeout(timer);
    timer = setTimeout(() => htmx.trigger(form, "save"), wait);
  };
  const draft = autosave(form, form.getAttribute("hx-post"), () => saveAfter(PAUSE, "Saving…"));
  let isAllSaved = true;

  card.addEventListener("htmx:beforeSend", ({ detail }) => detail.requestConfig.verb === "post" && clearTimeout(timer));
  card.addEventListener("saved", ({ detail }) => (isAllSaved = draft.saved(detail.save, detail.revision)));
  card.addEventListener("htmx:afterSwap", ({ detail }) => {
    if (detail.requestConfig.verb !== "post") return;
    if (card.querySelector("[data-unsaved]")) draft.failed();
    else if (!isAllSaved) saveAfter(PAUSE, "Saving…");
  });
  card.addEventListener("htmx:afterRequest", ({ detail: { xhr, requestConfig } }) => {
    if (requestConfig.verb !== "post" || xhr.status === 200) return;
    draft.failed();
    saveAfter(RETRY, xhr.status === 403 ? "Not saved: reload the page" : "Not saved yet");
  });
  card.addEventListener("click", ({ target }) => target.matches("[data-discard]") && draft.discard());
}

// The outcome rules live on the server, whose answer names the fields that they call for.
function askWhatTheRulesAsk() {
  const standing = document.getElementById("standing");
  standing.addEventListener("htmx:afterSwap", () => {
    const asks = standing.querySelector("[data-asks]").dataset.asks.split(" ");
    for (const field of form.querySelectorAll(".asked")) {
      const appears = field.hidden && asks.includes(field.id);
      field.hidden = !asks.includes(field.id);
      if (appears || (!field.hidden && standing.querySelector("[data-refused]"))) field.scrollIntoView({ block: "nearest" });
    }
  });
}

// Each question that the evidence suggests can be added to the scorer's own.
function offerQuestions() {
  const box = form.elements.questions;
  for (const question of document.querySelectorAll(".question:not(:has(button))")) {
    const text = question.textContent.trim();
    const button = Object.assign(document.createElement("button"), { className: "link" });
    const label = () => (button.textContent = box.value.includes(text) ? "Added" : "Add to my questions");
    button.addEventListener("click", () => {
      if (!box.value.includes(text)) box.value = `${box.value}\n${text}`.trim();
      box.dispatchEvent(new Event("input", { bubbles: true }));
    });
    box.addEventListener("input", label);
    label();
    question.append(" ", button);
  }
}
