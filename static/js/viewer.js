// A click on a line's number brings the comment form to that line.
import "./kept.js";

const form = document.getElementById("comment");

// A comment that was begun earlier waits at its line.
if (form?.elements.text.value) document.querySelector(`[data-line="${Number(form.elements.line.value)}"]`)?.after(form);

document.querySelector(".file")?.addEventListener("click", (event) => {
  const line = event.target;
  // The number is drawn in the line's padding: an element for each would double the size of a long file's page.
  if (!line.dataset.line || event.offsetX > parseFloat(getComputedStyle(line).paddingLeft)) return;
  const top = scrollY;
  location.replace(`#${line.id}`);
  scrollTo({ top });
  line.after(form);
  form.elements.line.value = line.dataset.line;
  form.dispatchEvent(new Event("input"));
  form.elements.text.focus();
});

form?.addEventListener("keydown", (event) => {
  event.stopPropagation(); // here, Ctrl+Enter must not submit the scorecard
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
  if (event.key === "Escape") form.closest(".file").append(form);
});
