// The two lists of rows: search results, and earlier labels.

import { call } from "./api.js";
import { byId, createChangeDetector, html, number, say } from "./dom.js";

const PAGE_SIZE = 20;
const SEARCH_DEBOUNCE_MS = 200;
const SEARCH_RETRY_MS = 1500;

class RowList {
  #hasChanged = createChangeDetector();

  constructor(id, open) {
    [this.list, this.open] = [byId(id), open];
  }

  focus() {
    this.list.querySelector("button")?.focus();
  }

  /** Retains the focus in the list, since a key would otherwise label the displayed row. */
  show(cards, createTag, fallbackFocus) {
    if (!this.#hasChanged(cards)) return;
    const focusedRow = this.list.contains(document.activeElement) && document.activeElement.dataset.row;
    this.list.replaceChildren(...cards.map((card) => {
      const excerpt = html("span", { class: "excerpt", dir: "auto" }, card.text);
      const button = html("button", { type: "button", "data-row": card.row }, excerpt, createTag(card));
      button.addEventListener("click", () => this.open(card.row));
      return html("li", {}, button);
    }));
    if (!focusedRow) return;
    (this.list.querySelector(`[data-row="${focusedRow}"]`) ?? this.list.querySelector("button") ?? fallbackFocus).focus();
  }
}

export class Search extends RowList {
  #input = byId("query");
  #cards = [];
  #displayedQuery = ""; // the query of #cards
  #isFocusRequested = false;
  #requestId = 0;
  #timer;

  constructor(open) {
    super("found", open);
    this.#input.addEventListener("input", () => {
      this.#isFocusRequested = false;
      this.#schedule(SEARCH_DEBOUNCE_MS);
    });
  }

  focusQuery() {
    this.#isFocusRequested = false;
    this.#input.focus();
    this.#input.select();
  }

  /** Focuses the first result of the current query as soon as there is one. */
  focusResults() {
    if (this.#displayedQuery === this.#input.value.trim() && this.#cards.length) return this.focus();
    this.#isFocusRequested = true;
    this.#schedule(0);
  }

  drop(row) {
    this.#display(this.#cards.filter((card) => card.row !== row));
  }

  #schedule(delay) {
    clearTimeout(this.#timer);
    const requestId = ++this.#requestId;
    this.#timer = setTimeout(() => this.#search(this.#input.value.trim(), requestId), delay);
  }

  /** Rows that contain the words come at once, and rows of similar meaning when the model has time. */
  async #search(query, requestId) {
    let cards = [];
    for (const route of ["search", "related"]) {
      const results = query ? await call(route, { query }).catch((error) => error) : [];
      if (requestId !== this.#requestId) return;
      const isSemantic = route === "related";
      if (results instanceof Error) {
        if (query !== this.#displayedQuery) this.#display([]);
        const keywordResult = isSemantic && !cards.length ? "No unlabelled text has these words. " : "";
        say("found-note", `${keywordResult}Could not search${isSemantic ? " by meaning" : ""}, and will retry: ${results.message}`);
        return this.#schedule(SEARCH_RETRY_MS);
      }
      const newResults = results.filter(({ row }) => !cards.some((card) => card.row === row));
      cards = [...cards, ...newResults.map((card) => ({ ...card, isSemantic }))];
      if (isSemantic || query !== this.#displayedQuery) { // a retry leaves its note until it succeeds
        const emptyNote = isSemantic ? "Nothing was found." : "No unlabelled text has these words. Searching by meaning…";
        say("found-note", query && !cards.length && emptyNote);
      }
      this.#displayedQuery = query;
      this.#display(cards);
    }
  }

  #display(cards) {
    this.#cards = cards;
    this.show(cards, (card) => card.isSemantic && html("span", { class: "tag" }, "similar meaning"), this.#input);
    if (!this.#isFocusRequested || !cards.length) return;
    this.#isFocusRequested = false;
    if (document.activeElement === this.#input) this.focus();
  }
}

export class Earlier extends RowList {
  #filter = byId("filter");
  #count = PAGE_SIZE;
  #doubtedCount = 0;
  #requestId = 0;
  #haveClassesChanged = createChangeDetector();
  #haveLabelsChanged = createChangeDetector();

  constructor(open) {
    super("earlier", open);
    this.#filter.addEventListener("change", () => this.#refresh(PAGE_SIZE));
    byId("more").addEventListener("click", () => this.#refresh(this.#count + 5 * PAGE_SIZE));
    byId("doubted").addEventListener("click", async () => {
      this.#filter.value = "doubted";
      await this.#refresh(PAGE_SIZE);
      if (document.activeElement === byId("doubted")) this.focus();
    });
  }

  update({ classes, doubted, state }) {
    const names = classes.map(([name]) => name);
    this.#doubtedCount = doubted.length;
    say("doubted", doubted.length && `${number(doubted.length)} doubted`);
    if (this.#haveClassesChanged(names)) {
      const selected = this.#filter.value;
      byId("class-filters").replaceChildren(...names.map((name) => new Option(name, `class:${name}`)));
      this.#filter.value = selected;
      this.#filter.value ||= "all";
    }
    if (this.#haveLabelsChanged([state, doubted])) this.#refresh(this.#count);
  }

  async #refresh(count) {
    const [requestId, { value }] = [++this.#requestId, this.#filter];
    const filter = value.startsWith("class:") ? { label: value.replace("class:", "") } : { row_filter: value };
    this.#count = count;
    const limit = value === "doubted" ? this.#doubtedCount + count : count;
    const cards = await call("earlier", { count: limit, ...filter }).catch(() => null);
    if (!cards) return this.#haveLabelsChanged(null); // the next overview retries
    if (requestId !== this.#requestId) return;
    this.show(cards, createLabelTag, this.#filter);
    byId("more").hidden = cards.length < limit;
  }
}

const createLabelTag = ({ label, doubted, model_name: modelName }) =>
  html("span", { class: doubted ? "tag warn" : "tag" },
    html("bdi", {}, label ?? "(skipped)"), modelName && ` · by the model ${modelName}`, doubted && " · doubted");
