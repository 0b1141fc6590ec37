// What every page needs. Listeners sit on the document, so they survive htmx swaps.
import "./kept.js";
import "./upload.js";

const on = (type, selector, handle) =>
  document.addEventListener(type, (event) => {
    const element = event.target.closest?.(selector);
    if (element) handle(element, event);
  });

for (const option of document.querySelectorAll("select[data-own-zone] option")) {
  if (option.value === Intl.DateTimeFormat().resolvedOptions().timeZone) option.selected = true;
}

on("submit", "form[data-confirm]", (form, event) => confirm(form.dataset.confirm) || event.preventDefault());
on("click", "[data-print]", () => print());
on("click", "[data-copy]", async (button) => {
  if (await copy(button.dataset.copy, button)) button.textContent = "Copied";
  else prompt("Copy this:", button.dataset.copy);
  button.focus();
});

async function copy(text, button) {
  try {
    await navigator.clipboard.writeText(text);
    return true;
  } catch {
    // Browsers offer that clipboard only over https. The older way copies what is selected.
    const box = Object.assign(document.createElement("textarea"), { value: text, readOnly: true, className: "visually-hidden" });
    button.after(box);
    box.select();
    const isCopied = document.execCommand("copy");
    box.remove();
    return isCopied;
  }
}

// The second half of a double click is no press. It may land on the next page, where Pause has become Resume.
const ignoreSecondClick = (event) => {
  const button = event.target.closest("button");
  if (event.detail < 2 || !(button?.matches("[hx-post]") || (button?.form && button.type === "submit"))) return;
  event.preventDefault();
  event.stopPropagation();
};
document.addEventListener("click", ignoreSecondClick, { capture: true });

// The server answers a repeated form with its first reply, but it cannot hand out a first sign-in again.
const sent = new WeakSet();
addEventListener("submit", (event) => {
  const form = event.target;
  if (event.defaultPrevented || form.method !== "post") return;
  if (sent.has(form)) return event.preventDefault();
  sent.add(form);
  setTimeout(() => sent.delete(form), 3000);
  addEventListener("pagehide", () => sent.delete(form), { once: true });
});

// htmx swaps nothing when a request fails, so say that it did. A poll that works is no news of a failed send.
let sendFailed = false;
document.addEventListener("htmx:afterRequest", ({ detail: { xhr, requestConfig } }) => {
  const isSend = requestConfig?.verb === "post";
  if (!xhr || (sendFailed && !isSend)) return;
  const isSentence = xhr.getResponseHeader("Content-Type")?.startsWith("text/plain");
  const trouble = document.getElementById("trouble");
  trouble.hidden = xhr.status >= 200 && xhr.status < 400;
  sendFailed = isSend && !trouble.hidden;
  trouble.textContent = isSentence ? xhr.responseText : "That did not reach the server. What you typed is still here.";
});
