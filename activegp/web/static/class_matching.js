// Matching typed text against class names. Pure functions.

const normalize = (name) => name.normalize("NFKC").toLowerCase().replace(/[\s_]+/g, " ").trim();

export const isPrefixOfAny = (names, typed) => names.some((name) => normalize(name).startsWith(normalize(typed)));

/** Returns the class named `typed`, preferring the same spelling to the same normalized name. */
export const findExactMatch = (names, typed) =>
  names.find((name) => name === typed) ?? names.find((name) => normalize(name) === normalize(typed));

/** Returns the names that contain every typed word: exact, prefix, word prefix, and then the rest. */
export function findMatches(names, typed) {
  const query = normalize(typed);
  const getRank = (name) => [name === query, name.startsWith(query), name.includes(` ${query}`), true].indexOf(true);
  return names
    .filter((name) => query.split(" ").every((word) => normalize(name).includes(word)))
    .sort((first, second) => getRank(normalize(first)) - getRank(normalize(second)));
}

/**
 * Returns what Enter chooses for `typed`: `{label, isNew}`, or null if the user has to choose.
 *
 * Only the start of exactly one name is completed, and only within a word. So `wea` is `weather`,
 * but `spam` is neither `not spam` nor `spam bot`, and `relevant` is not `irrelevant`.
 */
export function getDefaultChoice(names, typed) {
  const query = normalize(typed);
  const exactMatch = findExactMatch(names, typed);
  if (exactMatch !== undefined) return { label: exactMatch, isNew: false };
  const continuesWord = (rest) => /^[\p{L}\p{M}]/u.test(rest) && !/\d$/.test(query); // numbers are not completed
  const completions = names.filter((name) => normalize(name).startsWith(query));
  const newClass = { label: typed, isNew: true };
  if (completions.some((name) => !continuesWord(normalize(name).slice(query.length)))) return newClass;
  if (completions.length) return completions.length === 1 ? { label: completions[0], isNew: false } : null;
  const matches = findMatches(names, typed);
  const isWordEnd = (name) => !normalize(name).split(query).slice(1).every(continuesWord);
  return !matches.length || matches.some(isWordEnd) ? newClass : null;
}
