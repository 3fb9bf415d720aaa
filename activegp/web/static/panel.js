// Where the project stands: the header, and the panel beside the text.

import { request } from "./api.js";
import { byId, createChangeDetector, formatCount, html, number, percent, say, svg } from "./dom.js";

const PHASES = {
  starting: "Starting the model",
  preparing: "Comparing the texts",
  tuning: "Tuning the encoder",
};

const haveClassesChanged = createChangeDetector();

export function showOverview(overview) {
  const { name, rows, labelled, skipped, model_labelled: modelLabelled } = overview;
  document.title = `${name} · activegp`;
  say("name", name.replace(/\.activegp$/, ""));
  say("count", `${number(labelled)} of ${number(rows)} labelled` +
    (modelLabelled ? ` (${number(modelLabelled)} by a model)` : "") + (skipped ? `, ${number(skipped)} skipped` : ""));
  byId("details").hidden = !overview.has_other_columns;
  showModel(overview.model);
  showEstimate(overview.estimate);
  showCurve(overview.estimate?.agreement_with.length === 0 ? overview.curve : []); // it holds only accuracies
  showClasses(overview.classes, overview.estimate);
  allowDownloads(overview);
}

function showModel({ phase, encoded, seconds_left: left, problem }) {
  const time = left > 90 ? `${Math.round(left / 60)} min` : `${Math.ceil(left / 5) * 5} s`;
  const doing = phase === "encoding" ? `Reading the texts: ${percent(encoded)}, about ${time} left` : PHASES[phase];
  say("phase", problem ? `Rows are drawn at random, since the model is not working: ${problem}` : doing);
  byId("model").classList.toggle("problem", Boolean(problem));
  byId("progress").hidden = Boolean(problem) || phase === "ready";
  if (phase === "encoding") byId("progress").value = encoded;
  else byId("progress").removeAttribute("value");
}

const formatInterval = (low, high) => `${percent(low)} to ${percent(high)}`;

/** The headline is the figure on new rows, which is that of the model that the user will ship. */
function showEstimate(estimate) {
  const [value, low, high] = estimate?.new_rows ?? [];
  const modelNames = estimate?.agreement_with.join(", ");
  const [hasNewRows, hasUnlabelledRows] = [value != null, estimate?.accuracy != null];
  say("accuracy-title", `${modelNames ? `Agreement with ${modelNames}` : "Estimated accuracy"} on new rows`);
  say("accuracy", hasNewRows && percent(value));
  say("interval", hasNewRows && `90% interval: ${formatInterval(low, high)}`);
  say("unlabelled-accuracy", hasUnlabelledRows &&
    `On the unlabelled rows: ${percent(estimate.accuracy)} (${formatInterval(estimate.low, estimate.high)})`);
  say("basis", (hasNewRows || hasUnlabelledRows) && `From ${formatCount(estimate.labels, "label")}` +
    (modelNames ? ". This is not accuracy: it takes a model's labels as the truth." : `, including ${formatCount(estimate.audits, "random check")}.`));
  say("recall-title", modelNames ? "Agreement" : "Recall");
  say("advice", estimate?.advice ?? "An estimate comes once the model has labels of two classes.");
  byId("advice").classList.toggle("enough", Boolean(estimate?.enough));
}

function showCurve(points) {
  if (points.length < 2) return byId("curve").replaceChildren();
  const [first, last] = [points[0][0], points.at(-1)[0]];
  // The first intervals are far wider than the later ones, and may run off the bottom.
  const lowest = Math.min(...points.slice(Math.floor(points.length / 5)).map((point) => point[2]));
  const floor = Math.min(0.8, Math.floor(lowest * 5) / 5);
  const x = (labels) => 34 + (282 * (labels - first)) / (last - first);
  const y = (share) => 112 - (106 * (Math.max(share, floor) - floor)) / (1 - floor);
  const trace = (column) => points.map((point) => `${x(point[0])},${y(point[column])}`);
  byId("curve").replaceChildren(
    ...[floor, (floor + 1) / 2, 1].flatMap((share) => [
      svg("line", { class: "grid", x1: 34, x2: 316, y1: y(share), y2: y(share) }),
      svg("text", { x: 30, y: y(share) + 3, "text-anchor": "end" }, percent(share)),
    ]),
    svg("polygon", { class: "band", points: [...trace(2), ...trace(3).reverse()].join(" ") }),
    svg("polyline", { class: "line", points: trace(1).join(" ") }),
    svg("text", { x: 34, y: 126 }, number(first)),
    svg("text", { x: 316, y: 126, "text-anchor": "end" }, `${number(last)} labels`),
  );
}

function showClasses(classes, estimate) {
  const recalls = new Map(Object.entries(estimate?.accuracy == null ? {} : estimate.recall));
  const names = classes.map(([name]) => name);
  // Rebuilding the buttons on every update would drop the focus, and a click in progress.
  if (haveClassesChanged(names)) {
    byId("classes").replaceChildren(...names.map((name) => html("tr", {},
      html("td", {}, html("bdi", {}, name)),
      html("td", { class: "number" }),
      html("td", { class: "number" }),
      html("td", {}),
      html("td", {}, html("button", { type: "button", class: "link", value: name, "aria-label": `Edit the class ${name}` }, "Edit")))));
  }
  classes.forEach(([name, count], index) => {
    const [value, low, high] = recalls.get(name) ?? [];
    const range = value != null && svg("svg", { class: "range", role: "img" },
      svg("rect", { x: `${100 * low}%`, width: `${100 * (high - low)}%`, height: "100%" }),
      svg("rect", { x: `${97 * value}%`, width: "3%", height: "100%" }),
      svg("title", {}, `${percent(low)} to ${percent(high)}`));
    const { cells } = byId("classes").rows[index];
    [number(count), value == null ? "–" : percent(value), range || ""]
      .forEach((content, column) => cells[column + 1].replaceChildren(content));
  });
}

function allowDownloads({ classes, model }) {
  const reason =
    classes.filter(([, count]) => count).length < 2 ? "Predictions need labels of two classes."
    : !["ready", "tuning"].includes(model.phase) ? "Predictions come once the model has read every text."
    : "";
  byId("predictions").disabled = Boolean(reason);
  say("download-wait", reason);
}

export async function download(kind) {
  if (byId(kind).ariaBusy) return;
  byId(kind).ariaBusy = "true";
  say("download-note", `Writing the ${kind}… You can go on labelling.`);
  try {
    const response = await request(`download/${kind}.${byId("format").value}`);
    const { file_name: fileName, notes } = JSON.parse(response.headers.get("X-Download"));
    const link = html("a", { href: URL.createObjectURL(await response.blob()), download: fileName });
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
    say("download-note", notes.join(" "));
  } catch (error) {
    say("download-note", `No file was made: ${error.message}`);
  }
  byId(kind).ariaBusy = null;
}
