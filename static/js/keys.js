// Keyboard shortcuts. An element with `data-key` is pressed, or focused, by that key.
//
// Words typed outside a text box must not act as shortcuts. So a key that changes something is held for a moment,
// and if what follows makes it part of a word, all of it goes to the page's `data-notes` box instead.
const TEXT_BOX = "textarea, select, input:not([type=radio], [type=checkbox], [type=file])";
const HOLD = 400; // milliseconds
const WITHIN_WORDS = ["Shift", "CapsLock", "AltGraph", "Dead"];
const OFF = "shortcuts-off";

const finders = [];
let held = [];
let timer;

// `find` takes a key, and gives its shortcut if it has one: `run`, and `atOnce` if that only moves about the page.
export function onKey(find) {
  finders.push(find);
}

export const isWriting = () => document.activeElement.matches(TEXT_BOX);
const shortcutFor = (key) => finders.map((find) => find(key)).find(Boolean);

function hold(key, shortcut) {
  held.push({ key, shortcut });
  clearTimeout(timer);
  timer = setTimeout(runHeld, HOLD);
}

function runHeld() {
  for (const { shortcut } of held.splice(0)) shortcut?.run();
}

function typeIntoNotes() {
  const box = document.querySelector("[data-notes]");
  const text = held.splice(0).map(({ key }) => key).join("");
  if (!box) return;
  box.value += /\S$/.test(box.value) ? ` ${text}` : text;
  box.focus();
  box.setSelectionRange(box.value.length, box.value.length);
  box.dispatchEvent(new Event("input", { bubbles: true }));
}

function onCharacter(event) {
  const { key } = event;
  const shortcut = shortcutFor(key);
  const continuesWord = held.length && /^(\p{L}[\p{L} ]| \p{L})$/u.test(held.at(-1).key + key);
  if (continuesWord || !(shortcut || key === " ")) {
    if (document.querySelector("[data-notes]")) event.preventDefault();
    hold(key);
    typeIntoNotes();
  } else if (shortcut) {
    event.preventDefault();
    if (!event.repeat) hold(key, shortcut);
    if (shortcut.atOnce) runHeld();
  } else if (held.length) {
    hold(key); // a space after a digit still scrolls, and the next key tells whether it was typing
  }
}

document.addEventListener("keydown", (event) => {
  const { key } = event;
  if (!key || event.altKey || event.isComposing || WITHIN_WORDS.includes(key)) return;
  if (event.ctrlKey || event.metaKey) {
    runHeld();
    const shortcut = !event.repeat && shortcutFor(`Control+${key}`);
    if (shortcut) event.preventDefault();
    if (shortcut) shortcut.run();
  } else if (isWriting()) {
    if (key === "Escape") event.target.blur();
  } else if (key.length > 1) {
    runHeld();
  } else if (!localStorage.getItem(OFF)) {
    onCharacter(event);
  }
});

onKey((key) => {
  const element = document.querySelector(`[data-key="${CSS.escape(key)}"]`);
  if (!element || element.closest("[hidden]")) return null;
  return element.matches(TEXT_BOX) ? { run: () => element.focus(), atOnce: true } : { run: () => element.click() };
});

// A mark given with the mouse must not keep the focus, or the Space or arrow that is meant to scroll would change it.
let byPointer = false;
addEventListener("keydown", () => (byPointer = false), true);
addEventListener("pointerdown", () => {
  runHeld();
  byPointer = true;
});
document.addEventListener("click", ({ target }) => {
  if (byPointer) target.closest("[type=radio], [type=checkbox], button[data-key]")?.blur();
});

function showSwitch() {
  const isOff = Boolean(localStorage.getItem(OFF));
  document.body.classList.toggle(OFF, isOff);
  for (const box of document.querySelectorAll("[data-shortcuts]")) box.checked = !isOff;
}

document.addEventListener("change", ({ target }) => {
  if (!target.matches("[data-shortcuts]")) return;
  if (target.checked) localStorage.removeItem(OFF);
  else localStorage.setItem(OFF, "yes");
  showSwitch();
});
addEventListener("storage", showSwitch);
showSwitch();
