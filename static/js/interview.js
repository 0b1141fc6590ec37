// The interviewer's side of a live interview.
import { keepTime } from "./clock.js";
import "./folders.js";
import { slot } from "./kept.js";
import "./keys.js";

keepTime(showStage);
if (document.getElementById("observed")) {
  countSigns(document.getElementById("observed"));
  sendNotes(document.getElementById("note"));
  clearWhenSent(document.getElementById("snapshot"));
}
htmx.onLoad((loaded) => loaded.querySelector("[data-latest]")?.scrollTo({ left: 1e6 }));
// A reload would send the booking again.
const shownOnce = document.querySelector("[data-shown-once]");
if (shownOnce) history.replaceState(null, "", shownOnce.dataset.shownOnce);

function showStage(clock, seconds) {
  const stages = [...clock.querySelectorAll("li")];
  const now = stages.findLast((stage) => stage.dataset.from * 60 <= seconds);
  for (const stage of stages) {
    stage.querySelector("meter").value = seconds / 60 - stage.dataset.from;
    stage.ariaCurrent = stage === now ? "step" : null;
  }
  const { value, max } = now.querySelector("meter");
  const title = value < max ? now.querySelector("span").textContent : "Time is up";
  const label = clock.querySelector("[data-stage]");
  if (label.textContent !== title) label.textContent = title; // or a screen reader repeats it
}

function countSigns(log) {
  const count = () => {
    for (const button of document.querySelectorAll("button[name=sign]")) {
      const marks = log.querySelectorAll(`[data-sign="${CSS.escape(button.value)}"]`);
      button.querySelector("[data-count]").textContent = marks.length || "";
    }
  };
  count();
  log.addEventListener("htmx:afterSwap", count);
}

// A note leaves the box as it is sent, so that the next can be typed at once, and comes back if it does not arrive.
function sendNotes(form) {
  const place = slot(form.dataset.draft, form);
  const box = form.elements.text;
  const onTheirWay = [];
  const joined = (...notes) => notes.filter(Boolean).join(" ");
  const keep = () => place.set({ unsent: joined(...onTheirWay, box.value) });

  box.value = place.get()?.unsent ?? "";
  box.addEventListener("input", keep);
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const text = box.value;
    box.value = "";
    onTheirWay.push(text);
    htmx.ajax("POST", form.action, { source: form, values: { text } }).catch(() => {});
  });
  form.addEventListener("htmx:afterRequest", ({ detail }) => {
    const text = onTheirWay.shift();
    if (!detail.successful) box.value = joined(text, box.value);
    keep();
  });
  // The box keeps the focus between notes, so its own key may be pressed out of habit.
  box.addEventListener("keydown", (event) => event.key === box.dataset.key && !box.value && event.preventDefault());
}

function clearWhenSent(form) {
  const blank = form.innerHTML;
  form.addEventListener("htmx:afterRequest", ({ detail }) => {
    form.innerHTML = blank;
    if (detail.successful) return;
    // The next poll clears the page's own notice, so the reason stays here.
    const reason = detail.xhr.status === 422 ? detail.xhr.responseText : "Try again.";
    form.querySelector("[data-chosen]").textContent = `That snapshot was not taken. ${reason}`;
  });
}
