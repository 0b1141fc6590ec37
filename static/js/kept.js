// Typed text that the server does not have yet. It is kept in the tab, so it ends with the tab. It also ends
// after a day, at sign-out, when someone else signs in, and when its candidate is erased.
const PREFIX = "kept:";
const DAY = 24 * 60 * 60 * 1000;
const user = document.body.dataset.user ?? "";
const otherTabs = new BroadcastChannel("forget");

// A browser that blocks storage, or has no room left, throws.
function withStorage(use) {
  try {
    return use(sessionStorage);
  } catch {
    return null;
  }
}

const entries = () =>
  withStorage((storage) => Object.keys(storage).filter((key) => key.startsWith(PREFIX)).map((key) => [key, JSON.parse(storage[key])])) ?? [];

function dropWhere(test) {
  for (const [key, entry] of entries()) if (test(entry)) sessionStorage.removeItem(key);
}

// The place for one form's text. `data-about` holds the id of each candidate whom it concerns.
export function slot(name, form) {
  const key = PREFIX + name;
  const about = form.dataset.about;
  return {
    get: () => withStorage((storage) => JSON.parse(storage.getItem(key))?.value),
    set: (value) => withStorage((storage) => storage.setItem(key, JSON.stringify({ value, user, about, at: Date.now() })) ?? true),
    drop: () => withStorage((storage) => storage.removeItem(key)),
  };
}

export function valuesOf(form) {
  const values = new URLSearchParams(new FormData(form));
  values.delete("csrfmiddlewaretoken");
  return values.toString();
}

export function fill(form, text) {
  const values = new URLSearchParams(text);
  for (const field of form.querySelectorAll("input[name], textarea[name], select[name]")) {
    if (field.matches("[type=radio], [type=checkbox]")) field.checked = values.getAll(field.name).includes(field.value);
    else if (values.has(field.name)) field.value = values.get(field.name);
  }
}

const forget = (about) => dropWhere((entry) => about === "everyone" || entry.about?.split(" ").includes(about));

// A form with `data-keep` gets its text back until it has been sent with success. Its hidden fields come
// back too, so that old text is refused if what it was written over has changed.
function keep(form) {
  const place = slot(form.dataset.keep, form);
  const prose = () => [...form.querySelectorAll("textarea, [type=text], [type=number]")].map((box) => box.value.trim()).join("\n");
  const [blank, given] = [valuesOf(form), prose()];
  const isRefused = "refused" in form.dataset;
  const isUnsent = () => isRefused || prose() !== given;
  let [isStored, isStayingInTab] = [false, false];
  const store = (more) => (isUnsent() ? (isStored = place.set({ unsent: valuesOf(form), ...more })) : place.drop());

  if (!isRefused && !isUnsent() && place.get()) {
    fill(form, place.get().unsent);
    if (isUnsent()) offerToDiscard(form, () => (fill(form, blank), store()));
    else fill(form, blank);
  }
  store();
  form.addEventListener("input", () => store());
  form.addEventListener("submit", () => store({ isSent: true }));
  form.querySelector("[data-discard]")?.addEventListener("click", () => (fill(form, blank), place.drop()));

  // Closing the tab would lose it, and only a link or a form is known not to be that.
  const stay = ({ target }) => {
    isStayingInTab = isStored || target === form;
    setTimeout(() => (isStayingInTab = false), 1000);
  };
  document.addEventListener("submit", stay);
  document.addEventListener("click", (event) => event.target.closest("a[href]") && stay(event));
  addEventListener("beforeunload", (event) => isUnsent() && !isStayingInTab && event.preventDefault());
}

function offerToDiscard(form, discard) {
  const notice = Object.assign(document.createElement("p"), { className: "notice", textContent: "You typed this earlier, and it is not saved yet. " });
  const button = Object.assign(document.createElement("button"), { type: "button", className: "link", textContent: "Discard it" });
  button.addEventListener("click", () => (discard(), notice.remove()));
  notice.append(button);
  form.prepend(notice);
  form.closest("details")?.setAttribute("open", "");
  for (const fold of form.querySelectorAll("details")) {
    if ([...fold.querySelectorAll("textarea, input")].some((box) => box.value !== box.defaultValue && !box.matches("[type=checkbox]"))) fold.open = true;
  }
}

document.addEventListener("submit", (event) => {
  const about = event.target.dataset.forget;
  if (!about) return;
  const wouldLose = about === "everyone" && entries().some(([, { value }]) => value.unsent);
  if (wouldLose && !confirm("Some text that you typed is not saved. Sign out and discard it?")) return event.preventDefault();
  forget(about);
  otherTabs.postMessage(about);
});
otherTabs.addEventListener("message", ({ data }) => forget(data));

// A form that went through is answered by a redirect, to a page with no refusal that is not the sign-in page.
const wentThrough = user && !document.querySelector("main > .notice.error") && performance.getEntriesByType("navigation")[0]?.redirectCount > 0;
dropWhere((entry) => entry.at < Date.now() - DAY || (user && entry.user && entry.user !== user) || (entry.value.isSent && wentThrough));
for (const [key, entry] of entries()) {
  if (entry.value.isSent && delete entry.value.isSent) sessionStorage.setItem(key, JSON.stringify(entry));
}
document.querySelectorAll("form[data-keep]").forEach(keep);
