// A shortcut labels a row at once, but it may be the start of a name, as in `2FA problem` or `24h`.
// A burst records such keys and their labels, until what follows shows which of the two they were.

import { findExactMatch, findMatches, isPrefixOfAny } from "./class_matching.js";

const MAX_GAP_MS = 800;
const MAX_DIGIT_GAP_MS = 450; // between the digits of a number
const MAX_DIGIT_COUNT = 4; // a longer run is a fast labeller's
const MIN_ABBREVIATION_LENGTH = 3; // so that `3D` is not the key 3 and then `delivery`

export class KeyBurst {
  text = "";
  saves = []; // for each label that the keys gave, a promise of whether it was saved
  isInBox = false; // whether typing has continued in the class box
  #time = -Infinity;
  #shortcutCount = 0;

  isRecent = (event) => event.timeStamp - this.#time <= MAX_GAP_MS;

  /** `save` is null if the keys gave no label. */
  append(text, event, save = null) {
    this.text += text;
    this.#time = event.timeStamp;
    if (save) this.saves.push(save);
  }

  /** Appends a labelling key. One that gave a label starts the burst anew unless it continues a number. */
  appendShortcut(key, event, save) {
    this.#shortcutCount = event.timeStamp - this.#time <= MAX_DIGIT_GAP_MS ? this.#shortcutCount + 1 : 1;
    if (save && (this.#shortcutCount === 1 || this.#shortcutCount > MAX_DIGIT_COUNT)) [this.text, this.saves] = ["", []];
    this.append(key, event, save);
  }

  get hasSeveralKeys() {
    return this.text.trim().length > 1;
  }

  /** Whether `typed` is the rest of a name, rather than the class of the next row. */
  isContinuedBy(typed, names, { isSubmitted = false } = {}) {
    const isTooShort = typed.trim().length < MIN_ABBREVIATION_LENGTH && findExactMatch(names, typed) === undefined;
    return !findMatches(names, typed).length || isPrefixOfAny(names, this.text + typed) || (isSubmitted && isTooShort);
  }
}
