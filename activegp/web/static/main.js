// The user's commands, from keys and clicks alike, and the checks that precede an answer.

import { showOtherCells } from "./card.js";
import { openEditClassDialog, openNewClassDialog } from "./class_dialogs.js";
import { byId, say, watchOverflow } from "./dom.js";
import { Keyboard } from "./keyboard.js";
import { Earlier, Search } from "./lists.js";
import { download, showOverview } from "./panel.js";
import { Picker } from "./picker.js";
import { Session } from "./session.js";

const POLL_INTERVAL_MS = 700;
const DOUBLE_PRESS_MS = 250; // a press this soon after the previous one is part of it
const MIN_READING_MS = 200; // less than a reaction time, so the key was not meant for this text

const session = new Session({
  onCard: (card) => picker.setSuggestion(card?.suggestion),
  onAnswer: (row) => {
    search.drop(row);
    byId("undo").disabled = false;
  },
  onOverview: (overview) => {
    showOverview(overview);
    picker.setClasses(overview.classes.map(([name]) => name), overview.keys);
    byId("undo").disabled = !overview.can_undo;
    earlier.update(overview);
  },
});
const picker = new Picker(({ label, isNew }, event) => (isNew ? addClass(label) : commands.label(label, event)));
const search = new Search(openRow);
const earlier = new Earlier(openRow);
const lastPressTimes = { answer: -Infinity, undo: -Infinity };

/** Shows why an input had no effect, and returns null. */
function refuse(reason) {
  say("notice", reason);
  return null;
}

/** Ignored presses count too, so that a burst of keys is one action however long it is. */
function isDoublePress(kind, event) {
  const interval = event.timeStamp - lastPressTimes[kind];
  lastPressTimes[kind] = event.timeStamp;
  return interval < DOUBLE_PRESS_MS || event.detail === 2;
}

/** Moves the focus at once, never on a response, so that it cannot interrupt later typing. */
function beginAction() {
  say("notice", "");
  if (picker.text) picker.text = "";
  if (document.activeElement !== picker.input) commands.focusText(); // an input method needs the box
}

/** Runs `submit` unless the user cannot have meant it for the displayed row. Typed names pass no `event`. */
function submitAnswer(submit, event) {
  if (event && isDoublePress("answer", event)) return refuse("A double press counts once.");
  if (session.isReplacingRow) return refuse("Not saved: the next text had not appeared yet.");
  if (!session.card) return refuse("There is no text to label.");
  if (event && event.timeStamp - session.displayedAt < MIN_READING_MS) {
    return refuse("Not saved: this text had only just appeared.");
  }
  beginAction();
  return submit();
}

function labelByName(name, isNew) {
  lastPressTimes.answer = performance.now();
  const typed = picker.text;
  const saved = submitAnswer(() => session.label(name, isNew));
  saved?.then((isSaved) => {
    if (!isSaved && !picker.text) picker.text = typed;
  });
  return saved;
}

function addClass(typedName) {
  openNewClassDialog(picker.names, typedName, (name) =>
    typedName ? labelByName(name, true) : editClass("add", name, undefined, `Class ${name} added`));
}

function editClass(...parameters) {
  beginAction();
  session.editClass(...parameters);
}

function openRow(row) {
  beginAction();
  session.open(row);
}

const commands = {
  label: (name, event) => submitAnswer(() => session.label(name), event),
  skip: (event) => submitAnswer(() => session.skip(), event),
  acceptSuggestion: (event) =>
    session.card?.suggestion ? commands.label(session.card.suggestion, event) : refuse("This text has no suggestion."),
  confirmLabel: (event) =>
    session.card?.label ? commands.label(session.card.label, event) : refuse("This text has no label to confirm."),
  submitName() {
    const choice = picker.activeChoice;
    if (!choice) return refuse("Type more of the name, or choose with ↓.");
    return choice.isNew ? addClass(choice.label) : labelByName(choice.label, false);
  },
  undo(event) {
    if (isDoublePress("undo", event)) return refuse("A double press counts once.");
    beginAction();
    return session.undo();
  },
  retract(saves, reason) {
    say("notice", reason);
    if (saves.length) session.retract(saves);
  },
  leaveRow() {
    commands.focusText();
    session.leaveOpenedRow();
  },
  cancelTyping() {
    commands.focusText();
    beginAction();
  },
  addClass: () => addClass(""),
  focusText: () => byId("text").focus({ preventScroll: true, focusVisible: false }),
  focusSearch: () => search.focusQuery(),
  focusResults: () => search.focusResults(),
  focusEarlier: () => earlier.focus(),
  explainList: () => refuse("Enter opens the selected row. Esc returns to this text."),
};

const keyboard = new Keyboard(picker, commands);

const BUTTON_COMMANDS = {
  undo: commands.undo,
  skip: commands.skip,
  confirm: commands.confirmLabel,
  "add-class": commands.addClass,
  labels: () => download("labels"),
  predictions: () => download("predictions"),
};
for (const [id, command] of Object.entries(BUTTON_COMMANDS)) {
  byId(id).addEventListener("click", (event) => {
    if (event.pointerType) commands.focusText(); // or a later Space or Enter would repeat the click
    command(event);
  });
}
byId("classes").addEventListener("click", ({ target }) => {
  const name = target.closest("button")?.value;
  if (!name) return;
  openEditClassDialog(session.overview.classes, name, (operation, other) => {
    const result = { rename: `renamed to ${other}`, merge: `merged into ${other}`, remove: "removed" }[operation];
    editClass(operation, name, other, `Class ${name} ${result}`);
  });
});
byId("details").addEventListener("toggle", showOtherCells);
document.querySelectorAll(".frame").forEach(watchOverflow);
commands.focusText();

while (true) {
  await session.poll(() => ["name", "dialog"].includes(keyboard.state));
  await new Promise((resolve) => setTimeout(resolve, POLL_INTERVAL_MS));
}
