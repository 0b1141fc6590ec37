// A dropzone stays on the page through refusals and practice checks, so its file needs looking after.
const on = (type, handle) =>
  document.addEventListener(type, (event) => {
    const zone = event.target.closest?.("form")?.querySelector(".dropzone");
    if (zone) handle(zone, event);
  });

const fileIn = (zone) => zone.querySelector("input").files[0];

function show(zone) {
  const label = zone.querySelector("[data-chosen]");
  label.dataset.chosen ||= label.textContent;
  label.textContent = fileIn(zone)?.name ?? label.dataset.chosen;
  zone.classList.toggle("active", Boolean(fileIn(zone)));
}

function forgetFile(zone) {
  zone.querySelector("input").value = "";
  show(zone);
}

function refuse(zone, reason) {
  forgetFile(zone);
  const [outcome, trouble] = ["outcome", "trouble"].map((id) => document.getElementById(id));
  Object.assign(trouble, { textContent: outcome ? "" : reason, hidden: Boolean(outcome) });
  const notice = Object.assign(document.createElement("p"), { className: "notice error", role: "alert", textContent: reason });
  outcome?.replaceChildren(notice);
  notice.scrollIntoView({ block: "nearest" });
}

on("dragenter", (zone, { target }) => zone.contains(target) && zone.classList.add("active"));
on("dragleave", (zone, { target }) => zone.contains(target) && show(zone));
on("change", (zone) => {
  show(zone);
  const { mostBytes: most, tooLarge = "Leave out dependencies and build output." } = zone.closest("form").dataset;
  if (fileIn(zone)?.size > most) refuse(zone, `That is over the limit of ${most / 2 ** 20} MB. ${tooLarge}`);
});
on("htmx:afterRequest", (zone) => zone.closest("[data-clears]") && forgetFile(zone));
// Each form takes a file or one of these.
on("input", (zone, { target }) => target.matches("[name=text], [name=link], [name=case], [name=expected]") && forgetFile(zone));

// A browser will not send a file that was saved again after it was chosen, and does not say why.
on("htmx:sendError", async (zone) => {
  try {
    await fileIn(zone)?.slice(0, 1).arrayBuffer();
  } catch {
    refuse(zone, "Nothing was sent, as the file has changed since you chose it. Choose it again.");
  }
});

on("htmx:xhr:progress", (zone, { detail }) => {
  if (detail.total) Object.assign(zone.querySelector("progress"), { hidden: false, value: detail.loaded / detail.total });
});
// htmx:beforeOnLoad comes before a swap takes the form away, and htmx:afterRequest also after a failure.
for (const end of ["htmx:beforeOnLoad", "htmx:afterRequest"]) on(end, (zone) => (zone.querySelector("progress").hidden = true));
document.addEventListener("htmx:afterSwap", ({ target }) => target.id === "outcome" && target.scrollIntoView({ block: "nearest" }));
