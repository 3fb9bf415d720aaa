// The tab's row, and the requests that change it. They run one at a time, in order.

import { call } from "./api.js";
import { showCard, showEndMessage } from "./card.js";
import { byId, number, say } from "./dom.js";

const SLOW_REQUEST_MS = 300;
const UNEXPECTED_ROW_DELAY_MS = 800; // extra reading time for a row that the user did not ask for

export class Session {
  card = null;
  overview = null;
  displayedAt = 0; // when the row appeared
  isReplacingRow = false; // whether a pending request will show a row that the user has not seen
  #version = 0; // incremented by every request, to detect outdated responses
  #queue = Promise.resolve(true);
  #pendingCount = 0;
  #isOpened = false; // whether the row was opened from a list
  #reviewedRows = null; // a Set while the doubted labels are being reviewed
  #listeners;

  /** `listeners` has `onCard(card)`, `onAnswer(row)` and `onOverview(overview)`. */
  constructor(listeners) {
    this.#listeners = listeners;
  }

  /** Each of these returns a promise of whether the request succeeded. */
  label(name, isNew = false) {
    return this.#answer("label", { label: name, new: isNew }, "This label was not saved", `saved as ${name}`);
  }

  skip() {
    if (!this.card.label) return this.#answer("skip", {}, "This skip was not saved", "skipped");
    return this.#replaceRow("No text could be fetched", async () => {
      this.#show((await this.#openNextDoubted()) ?? (await call("next", { leave: true })));
    });
  }

  undo() {
    return this.#replaceRow("Nothing was undone", () => this.#undo());
  }

  /** Undoes the labels of the promises `saves`. What is being typed is meant for the first one's row. */
  retract(saves) {
    this.isReplacingRow = false;
    return this.#enqueue("The previous label was not undone", async () => {
      for (const isSaved of await Promise.all(saves)) if (isSaved) await this.#undo();
    });
  }

  open(row) {
    return this.#replaceRow("It cannot be opened", async () => {
      const card = await call("open", { row });
      this.#reviewedRows = card.doubted ? new Set() : null;
      this.#show(card, true);
    });
  }

  leaveOpenedRow() {
    if (!this.#isOpened) return;
    this.#reviewedRows = null;
    this.#replaceRow("No text could be fetched", async () => this.#show(await call("next", { leave: true })));
  }

  editClass(operation, name, target, successMessage) {
    return this.#enqueue("The classes were not changed", async () => {
      await call(`${operation}-class`, { name, target });
      await this.refresh();
      this.#show(await call("next"), this.#isOpened); // its label or suggestion may have a new name
      return successMessage;
    });
  }

  async refresh() {
    const version = this.#version;
    try {
      const overview = await call("overview");
      if (version !== this.#version) return null; // a newer one follows
      this.overview = overview;
      say("offline", "");
      this.#showProgress();
      this.#listeners.onOverview(overview);
      return overview;
    } catch (error) {
      say("offline", `Labels cannot be saved now: ${error.message}`);
      return null;
    }
  }

  /**
   * Refreshes, and fetches a row if the tab has none or the server has leased it another: after
   * sleeping, or a reload during a save. The row is never replaced while `isTyping()`.
   */
  async poll(isTyping) {
    const version = this.#version;
    const isIdle = () => version === this.#version && !this.#pendingCount && !(this.card && isTyping());
    const overview = await this.refresh();
    if (!overview || overview.holding === this.card?.row || !isIdle()) return;
    const card = await call("next").catch(() => undefined);
    if (card === undefined || !isIdle()) return;
    const isUnexpected = this.card !== null && card?.row !== this.card.row;
    this.#show(card);
    if (!isUnexpected) return;
    this.displayedAt += UNEXPECTED_ROW_DELAY_MS;
    say("notice", "This is a new text: the previous one was answered or opened elsewhere.");
  }

  #answer(route, body, failureMessage, successMessage) {
    return this.#replaceRow(failureMessage, async () => {
      const { row, answers, caption } = this.card;
      const nextCard = await call(route, { row, answers, ...body });
      this.#listeners.onAnswer(row);
      if (body.new) await this.refresh();
      this.#show((await this.#openNextDoubted()) ?? nextCard);
      return `${caption} ${successMessage}`;
    });
  }

  async #undo() {
    const { card, removed_class: removedClass } = await call("undo");
    if (removedClass) await this.refresh();
    if (card) this.#show(card, Boolean(card.label));
    const messages = [card && `${card.caption} undone`, removedClass && `Class ${removedClass} removed`];
    return messages.filter(Boolean).join(". ") || "The class stays, since it is in use";
  }

  #getRowsToReview = () => this.overview.doubted.filter((row) => !this.#reviewedRows.has(row) && row !== this.card?.row);

  /** Returns the next card of a review, or null once that has ended. */
  async #openNextDoubted() {
    if (!this.#reviewedRows) return null;
    this.#reviewedRows.add(this.card.row);
    for (const row of this.#getRowsToReview()) {
      const card = await call("open", { row }).catch(() => null); // another tab may have it
      if (card) return card;
    }
    return (this.#reviewedRows = null);
  }

  #show(card, isOpened = false) {
    const isSameRow = card && card.row === this.card?.row;
    if (!isSameRow) this.displayedAt = performance.now();
    [this.card, this.#isOpened] = [card, isOpened || this.#reviewedRows !== null];
    showCard(card);
    this.#showProgress();
    this.#listeners.onCard(card);
  }

  #showProgress() {
    if (!this.card && "row" in byId("text").dataset) showEndMessage(this.overview?.rows_in_other_tabs);
    say("review", this.#reviewedRows && `Reviewing: ${number(this.#getRowsToReview().length)} more. Esc stops.`);
  }

  #replaceRow(failureMessage, action) {
    this.isReplacingRow = true;
    byId("card").scrollIntoView({ block: "nearest" });
    return this.#enqueue(failureMessage, action);
  }

  /** Runs `action` after those before it, unless one of them fails: it would act on the wrong row. */
  #enqueue(failureMessage, action) {
    const previous = this.#pendingCount++ ? this.#queue : Promise.resolve(true);
    this.#version++;
    byId("card").ariaBusy = "true";
    return (this.#queue = previous.then(async (isPreviousSuccessful) => {
      const isSuccessful = isPreviousSuccessful && (await this.#run(failureMessage, action));
      this.#version++;
      if (--this.#pendingCount === 0) {
        this.isReplacingRow = false;
        byId("card").ariaBusy = null;
        this.refresh();
      }
      return isSuccessful;
    }));
  }

  async #run(failureMessage, action) {
    const timer = setTimeout(() => say("saved", "Waiting for the server…"), SLOW_REQUEST_MS);
    try {
      say("saved", await action());
      say("failure", "");
      return true;
    } catch (error) {
      say("saved", "");
      say("failure", `${failureMessage}: ${error.message}`);
      return false;
    } finally {
      clearTimeout(timer);
    }
  }
}
