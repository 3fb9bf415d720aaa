// The keyboard's state machine. In each state, a key has one meaning.
//
//   state    when                               characters       Enter            Escape
//   label    no other state applies             shortcuts; any   nothing          leaves an opened row
//                                               other enters name
//   name     the class box has text             text             the highlighted  clears the box
//   search   the search box has the focus       text             enters list      enters label
//   list     a listed row has the focus         only / and ,     opens the row    enters label
//   select   Tab has just focused a select      its type-ahead   its own          enters label
//   dialog   a dialog is open                   text             submits it       closes it
//
// A label is retracted in two cases: its shortcut turns out to begin a name (see key_burst.js), or a
// second Enter follows a completed name. Two Enters add a class, so `harm` must not store `harmless`.

import { isPrefixOfAny } from "./class_matching.js";
import { byId } from "./dom.js";
import { KeyBurst } from "./key_burst.js";

const MODIFIER_KEYS = ["Shift", "Control", "Alt", "AltGraph", "Meta", "CapsLock"];
const SCROLL_FRACTIONS = { ArrowDown: 0.2, ArrowUp: -0.2, PageDown: 0.8, PageUp: -0.8, " ": 0.8 };

const isCharacter = (key) => /^.$/u.test(key) || key === "Dead";

/** Returns one name for a key on any layout, or null for a key that is not the page's. */
function getKeyName(event) {
  const { key, code, ctrlKey, altKey, metaKey, shiftKey } = event;
  const isAltGraph = (ctrlKey && altKey) || event.getModifierState("AltGraph");
  if ((ctrlKey || metaKey) && !isAltGraph) {
    const isZ = /^[a-z]$/i.test(key) ? key.toLowerCase() === "z" : /^\p{L}$/u.test(key) && code === "KeyZ";
    return isZ && !shiftKey ? "Undo" : null;
  }
  if (MODIFIER_KEYS.includes(key) || (altKey && !isAltGraph && /^\w+$/.test(key))) return null;
  // Without Num Lock, the keypad's 4 and 6 are horizontal arrows.
  if (/^Arrow(Left|Right)$/.test(key) && (shiftKey || code.startsWith("Numpad"))) return null;
  return /^(?![0-9])\p{Nd}$/u.test(key) && /\d$/.test(code) ? code.at(-1) : key; // such as Persian digits
}

export class Keyboard {
  #picker;
  #commands;
  #burst = null; // a KeyBurst after a labelling shortcut
  #completion = null; // a KeyBurst if the previous key was an Enter that completed a name
  #lastInput = null; // "tab", "pointer" or "key"

  /** `commands` are the actions of main.js. Those that label return a promise, or null if refused. */
  constructor(picker, commands) {
    [this.#picker, this.#commands] = [picker, commands];
    addEventListener("keydown", (event) => this.#handleKey(event));
    addEventListener("pointerdown", () => ([this.#burst, this.#lastInput] = [null, "pointer"]));
    addEventListener("change", ({ target }) => {
      if (target.matches("aside select") && this.#lastInput === "pointer") commands.focusText();
    });
    picker.input.addEventListener("input", (event) => this.#handleInput(event));
    picker.input.addEventListener("compositionend", (event) => this.#handleInput(event));
  }

  get state() {
    const focused = document.activeElement;
    if (document.querySelector("dialog[open]")) return "dialog";
    if (focused.id === "query") return "search";
    if (focused.closest(".rows")) return "list";
    if (focused.matches("select") && this.#lastInput === "tab") return "select";
    return this.#picker.text ? "name" : "label";
  }

  #handleKey(event) {
    // Safari ends a composition before the keydown of its Enter, which then has keyCode 229.
    if (event.isComposing || event.keyCode === 229) {
      if (this.state === "label") this.#picker.input.focus();
      return;
    }
    const key = getKeyName(event);
    if (key === null) return;
    if (key === "Tab") this.#lastInput = "tab";
    else if (this.#lastInput !== "tab" || !/^\p{L}$/u.test(key)) this.#lastInput = "key";
    if (event.repeat && ["Enter", "Escape"].includes(key)) return event.preventDefault();

    const { state } = this;
    const completion = this.#completion;
    this.#completion = null;
    if (key === "Enter" && state === "label" && completion?.isRecent(event)) {
      this.#retract(completion, "Not saved: is this an abbreviation or a new class? Choose with ↓.");
      return this.#run(event, () => this.#picker.clearSelection());
    }
    if (key === "Escape" && state !== "dialog") {
      this.#burst = null;
      return this.#run(event, state === "label" ? this.#commands.leaveRow : this.#commands.cancelTyping);
    }
    if (state === "label") this.#handleLabelKey(key, event);
    else if (state === "name") this.#handleNameKey(key, event);
    else if (state === "list") this.#handleListKey(key, event);
    else if (state === "search" && ["Enter", "ArrowDown"].includes(key)) this.#run(event, this.#commands.focusResults);
  }

  #handleLabelKey(key, event) {
    if (this.#burst?.isInBox || !this.#burst?.isRecent(event)) this.#burst = null;
    if (this.#burst && !event.repeat && this.#continueBurst(key, event)) return;

    const [picker, commands] = [this.#picker, this.#commands];
    const className = picker.getClassForKey(key);
    const startsName = isCharacter(key) && key !== " " && isPrefixOfAny(picker.names, key); // such as `+1`
    const answer = className ? () => commands.label(className, event)
      : startsName ? undefined
      : { "=": commands.acceptSuggestion, ".": commands.confirmLabel }[key];
    const command = startsName ? undefined : {
      ArrowRight: commands.skip,
      ArrowLeft: commands.undo,
      Undo: commands.undo,
      "+": commands.addClass,
      "/": commands.focusSearch,
      ",": commands.focusEarlier,
    }[key];

    if (answer) {
      const save = this.#run(event, answer);
      if (!event.repeat) (this.#burst ??= new KeyBurst()).appendShortcut(key, event, save);
    } else if (command) {
      this.#burst = null;
      this.#run(event, command);
    } else if (key === "Enter") {
      this.#burst = null;
    } else if (key in SCROLL_FRACTIONS) {
      if (event.target !== picker.input) return; // the focused element handles it
      event.preventDefault();
      byId("text").scrollBy(0, SCROLL_FRACTIONS[key] * byId("text").clientHeight);
    } else if (isCharacter(key)) {
      picker.input.focus(); // the browser then inserts the character
    }
  }

  #handleNameKey(key, event) {
    const picker = this.#picker;
    if (key === "Enter" && !event.target.matches("button, select, summary")) {
      if (this.#burst?.isContinuedBy(picker.text, picker.names, { isSubmitted: true })) this.#retractBurst();
      this.#burst = null;
      const { text, isCompleting } = picker;
      const save = this.#run(event, this.#commands.submitName);
      if (save && isCompleting) (this.#completion = new KeyBurst()).append(text, event, save);
    } else if (key === "ArrowDown" || key === "ArrowUp") {
      event.preventDefault();
      this.#burst = null;
      picker.moveSelection(key === "ArrowDown" ? 1 : -1);
    } else if (isCharacter(key) || key === "Backspace") {
      picker.input.focus();
    }
  }

  /** A class key here might be meant for the focused row, so it must not label the displayed one. */
  #handleListKey(key, event) {
    const commands = this.#commands;
    if (key === "ArrowDown" || key === "ArrowUp") {
      event.preventDefault();
      const item = event.target.closest("li");
      (key === "ArrowDown" ? item?.nextElementSibling : item?.previousElementSibling)?.firstChild.focus();
    } else if ((isCharacter(key) && key !== " ") || ["ArrowLeft", "ArrowRight", "Undo"].includes(key)) {
      this.#run(event, { "/": commands.focusSearch, ",": commands.focusEarlier }[key] ?? commands.explainList);
    }
  }

  /** Runs `command` in place of the browser's action, and only once while the key is held. */
  #run(event, command) {
    event.preventDefault();
    return event.repeat ? null : command(event);
  }

  /** Handles `key` and returns true if it belongs to the name that the burst has begun. */
  #continueBurst(key, event) {
    const { text, hasSeveralKeys } = this.#burst;
    if (key === " ") {
      this.#burst.append(key, event);
      return false; // it also scrolls the text
    }
    const followsNumber = hasSeveralKeys && ["Enter", "/", ",", "+"].includes(key); // as in `404` or `24/7`
    const isName = followsNumber || (isCharacter(key) && isPrefixOfAny(this.#picker.names, text + key));
    if (isName) {
      this.#retractBurst();
      this.#handleNameKey(key, event);
    }
    return isName;
  }

  #handleInput(event) {
    if (!this.#burst?.isInBox && !this.#burst?.isRecent(event)) this.#burst = null;
    if (!this.#burst) return;
    this.#burst.isInBox = true;
    const { names, text } = this.#picker;
    if (text && !event.isComposing && this.#burst.isContinuedBy(text, names)) this.#retractBurst();
  }

  #retractBurst() {
    this.#retract(this.#burst, "You are typing a name, so no label was saved.");
    this.#burst = null;
  }

  /** Undoes the labels of a burst, and puts its keys back into the class box. */
  #retract({ text, saves }, reason) {
    this.#picker.text = text + this.#picker.text;
    this.#picker.input.focus();
    this.#commands.retract(saves, reason);
  }
}
