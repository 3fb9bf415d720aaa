// The dialogs that add, rename, merge and remove classes. No shortcut applies while one is open.

import { findMatches } from "./class_matching.js";
import { byId, formatCount, say } from "./dom.js";

const MAX_SIMILAR_NAMES = 5;

/** Closes the dialog before `action` runs, so that the next keys go to the page. */
function createHandler(dialog, action) {
  return (event) => {
    event.preventDefault();
    dialog.close();
    action();
  };
}

/** `onSubmit(name)` also labels the displayed row if the dialog was opened for a `typedName`. */
export function openNewClassDialog(names, typedName, onSubmit) {
  const [dialog, input] = [byId("new-class-dialog"), byId("new-class-name")];
  input.value = typedName;
  input.oninput = () => {
    const similar = input.value.trim() ? findMatches(names, input.value).slice(0, MAX_SIMILAR_NAMES) : [];
    byId("similar-classes").textContent = similar.length ? `Similar classes: ${similar.join(", ")}` : "";
  };
  input.oninput();
  say("new-class-action", typedName ? "Add it and label this text" : "Add it");
  byId("new-class-form").onsubmit = createHandler(dialog, () => onSubmit(input.value.trim()));
  dialog.showModal();
}

/** `classes` are `[name, labelCount]`. Calls `onSubmit(operation, target)`: rename, merge or remove. */
export function openEditClassDialog(classes, name, onSubmit) {
  const [dialog, input, select] = ["edit-class-dialog", "rename-name", "merge-target"].map(byId);
  const labelCount = new Map(classes).get(name);
  say("edited-class", name);
  input.value = name;
  const otherNames = classes.map(([other]) => other).filter((other) => other !== name);
  select.replaceChildren(new Option("Choose a class", ""), ...otherNames.map((other) => new Option(other, other)));
  select.onchange = () => (byId("merge").disabled = !select.value);
  select.onchange();
  say("merge-note", `Moves its ${formatCount(labelCount, "label")} to that class. This cannot be undone.`);
  say("remove-note", labelCount ? "Only a class without labels can be removed." : "It has no labels.");
  byId("remove").disabled = labelCount > 0;
  byId("rename-form").onsubmit = createHandler(dialog, () => onSubmit("rename", input.value.trim()));
  byId("merge").onclick = createHandler(dialog, () => onSubmit("merge", select.value));
  byId("remove").onclick = createHandler(dialog, () => onSubmit("remove"));
  dialog.showModal();
  input.select();
}

for (const button of document.querySelectorAll("dialog .cancel")) {
  button.addEventListener("click", () => button.closest("dialog").close());
}
