// Rendering the row that is being labelled.

import { call } from "./api.js";
import { byId, formatCount, html, percent, say } from "./dom.js";

const LONG_TEXT_LENGTH = 400; // characters

const formatName = (name) => html("b", {}, html("bdi", {}, name));

export function showCard(card) {
  const text = byId("text");
  if (text.dataset.row !== String(card?.row)) text.scrollTop = 0;
  text.textContent = card ? card.text || "(This row has no text.)" : "";
  text.className = !card?.text ? "message" : card.text.length > LONG_TEXT_LENGTH ? "long" : "";
  text.dataset.row = card?.row ?? "";
  say("row", card?.caption);
  say("kind", card && (card.doubted ? "doubted" : card.audit && "random check"));
  byId("kind").classList.toggle("warn", Boolean(card?.doubted));
  byId("hint").replaceChildren(...(card ? formatHint(card) : []));
  byId("skip").lastChild.textContent = card?.label ? "Leave as it is" : "Skip";
  byId("skip").disabled = !card;
  byId("confirm").hidden = !card?.label;
  showOtherCells();
}

/** Says why there is no row, given the number of unanswered rows that other tabs have. */
export function showEndMessage(leasedRowCount) {
  say("text", leasedRowCount
    ? `What is left (${formatCount(leasedRowCount, "row")}) is open in another tab. Close that tab to label it here.`
    : "Nothing is left to label. You can still review the earlier labels.");
}

export async function showOtherCells() {
  const { row } = byId("text").dataset;
  byId("cells").replaceChildren();
  if (!byId("details").open || !row) return;
  const nodes = await call("cells", { row: Number(row) }).then(
    (cells) => cells.length
      ? cells.flatMap(([name, value]) => [html("dt", { dir: "auto" }, name), html("dd", { dir: "auto" }, value)])
      : [html("dt", {}, "This row has none.")],
    (error) => [html("dt", {}, `They could not be read: ${error.message}`)],
  );
  if (row === byId("text").dataset.row) byId("cells").replaceChildren(...nodes);
}

function formatHint({ label, model_name: modelName, suggestion, probability, audit }) {
  const annotator = modelName ? [" by the model ", html("bdi", {}, modelName)] : [];
  const parts = label ? ["Labelled ", formatName(label), ...annotator, ". "] : [];
  if (suggestion) {
    const chance = probability ? ` (${percent(probability)})` : "";
    const source = modelName ? "The project's model" : "The model";
    return [...parts, `${source} suggests `, formatName(suggestion), `${chance} `, html("kbd", {}, "=")];
  }
  return audit && !label ? ["No suggestion here: random rows measure the model's accuracy."] : parts;
}
