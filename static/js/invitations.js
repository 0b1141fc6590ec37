document.addEventListener("click", (event) => {
  const question = event.target.dataset.ask;
  if (question && !confirm(question)) event.preventDefault();
});

const selection = document.querySelector("[data-selection]");
if (selection) {
  const boxes = [...selection.querySelectorAll("[name=candidate]")];
  const all = selection.querySelector("[data-all]");
  const refresh = () => {
    const count = boxes.filter((box) => box.checked).length;
    Object.assign(all, { checked: count === boxes.length, indeterminate: count > 0 && count < boxes.length });
    selection.querySelector("[data-ticked]").textContent = `${count} selected`;
    for (const button of selection.querySelectorAll("button")) button.disabled = !count;
  };
  all.addEventListener("change", () => boxes.forEach((box) => (box.checked = all.checked)));
  selection.addEventListener("change", refresh);
  addEventListener("pageshow", refresh);
}

// A reload would send the form again, and a second reissue would end the links just copied.
const shownOnce = document.querySelector("[data-shown-once]");
if (shownOnce) history.replaceState(null, "", shownOnce.dataset.shownOnce);
