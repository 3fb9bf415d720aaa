// The class box, and the list of classes that it filters. Keys are handled in keyboard.js.

import { findExactMatch, findMatches, getDefaultChoice } from "./class_matching.js";
import { byId, createChangeDetector, html } from "./dom.js";

const MAX_FULL_SIZE_CLASSES = 16;

export class Picker {
  input = byId("find");
  names = [];
  isCompleting = false; // whether the active choice is the completion of the text, and not the user's
  #keys = new Map();
  #choices = [];
  #activeIndex = -1;
  #suggestion = null;
  #hasChanged = createChangeDetector();
  #onClick;

  /** `onClick(choice, event)` is called for a click on a choice, which is `{label, isNew}`. */
  constructor(onClick) {
    this.#onClick = onClick;
    this.input.addEventListener("input", () => this.#render());
    this.#render();
  }

  get text() {
    return this.input.value;
  }

  set text(value) {
    this.input.value = value;
    this.#render();
  }

  get activeChoice() {
    return this.#choices[this.#activeIndex];
  }

  getClassForKey = (key) => this.#keys.get(key);

  setClasses(names, keys) {
    if (!this.#hasChanged([names, keys])) return;
    [this.names, this.#keys] = [names, new Map(Object.entries(keys))];
    this.#render(this.activeChoice);
  }

  setSuggestion(name) {
    this.#suggestion = name;
    this.#render(this.activeChoice);
  }

  clearSelection() {
    this.#activate(-1);
  }

  moveSelection(step) {
    const count = this.#choices.length;
    this.#activate(this.#activeIndex < 0 && step < 0 ? count - 1 : (this.#activeIndex + step + count) % count);
  }

  /** Selects `previousChoice` if it is still listed, so that Enter chooses what was highlighted. */
  #render(previousChoice) {
    const typed = this.text.trim();
    const isExact = findExactMatch(this.names, typed) !== undefined;
    // An input method delivers a class key as text.
    const keyedClass = isExact ? undefined : this.#keys.get(typed.normalize("NFKC"));
    const labels = keyedClass ? [keyedClass] : typed ? findMatches(this.names, typed) : this.names;
    this.#choices = labels.map((label) => ({ label, isNew: false }));
    if (typed && !isExact) this.#choices.push({ label: typed, isNew: true });
    this.input.placeholder = this.names.length ? "Type the name of a class" : "Type the name of your first class";
    byId("choices").classList.toggle("many", this.names.length > MAX_FULL_SIZE_CLASSES);
    byId("choices").replaceChildren(...this.#choices.map((choice, index) => this.#createOption(choice, index)));

    const defaultChoice = keyedClass ? this.#choices[0] : typed && getDefaultChoice(this.names, typed);
    const indices = [previousChoice, defaultChoice].map((expected) =>
      this.#choices.findIndex(({ label, isNew }) => label === expected?.label && isNew === expected.isNew));
    this.#activate(indices.find((index) => index >= 0) ?? -1);
    this.isCompleting = !isExact && !keyedClass && this.#activeIndex === indices[1] && defaultChoice?.isNew === false;
  }

  #createOption(choice, index) {
    const { label, isNew } = choice;
    const keys = this.text ? [] : [...this.#keys.keys()].filter((key) => this.#keys.get(key) === label);
    const attributes = { id: `choice-${index}`, role: "option", class: label === this.#suggestion ? "suggested" : "" };
    const prefix = isNew ? ["New class: "] : keys.map((key) => html("kbd", {}, key));
    const node = html("div", attributes, ...prefix, html("bdi", {}, label));
    node.addEventListener("click", (event) => this.#onClick(choice, event));
    return node;
  }

  #activate(index) {
    const nodes = [...byId("choices").children];
    [this.#activeIndex, this.isCompleting] = [index, false];
    nodes.forEach((node, nodeIndex) => node.setAttribute("aria-selected", nodeIndex === index));
    nodes[index]?.scrollIntoView({ block: "nearest" });
    this.input.setAttribute("aria-activedescendant", nodes[index]?.id ?? "");
  }
}
