// The sidebar of scores. Each row and cell is a button that filters the sentence list.

const MAX_MATRIX_TYPES = 40; // a larger confusion matrix is unreadable

/** Creates a sidebar section with a `title`, an optional `hint` beside it, and `content`. */
const createPanel = (title, hint, ...content) =>
  createHtml(
    "section",
    {},
    createHtml("h2", {}, title, hint && createHtml("small", {}, hint)),
    content,
  );

/** Returns the caption of the confusion cell for the types `gold` and `predicted`. */
const formatCellName = (gold, predicted) =>
  `gold ${getTypeName(gold)}, predicted ${getTypeName(predicted)}`;

/** Returns the types of a run, by descending gold count and then predicted count. */
const sortTypesByFrequency = ({ scores }) =>
  Object.keys(scores)
    .map(Number)
    .sort((a, b) => scores[b].gold - scores[a].gold || scores[b].predicted - scores[a].predicted);

/**
 * Creates a button that toggles a filter. An entity filter replaces the other entity filters.
 * @param {Object} filter One key of `state` and its value.
 * @param {Object} attributes As for `createHtml`.
 * @param {...*} content
 */
function createFilterButton(filter, attributes, ...content) {
  const [[name, value]] = Object.entries(filter);
  const isPressed = state[name] === value;
  const resets = name === "difference" ? {} : { type: "", outcome: "", cell: "" };
  const onclick = () => updateState({ ...resets, [name]: isPressed ? DEFAULT_STATE[name] : value });
  const filterAttributes = { "data-filter": `${name}=${value}`, "aria-pressed": isPressed };
  return createHtml("button", { ...attributes, ...filterAttributes, onclick }, content);
}

/** Creates a button for `filter` with a `label`, a tooltip `title` and `count` of `maxCount`. */
function createCountBar(filter, label, count, maxCount, title) {
  const style = { width: `${(100 * count) / (maxCount || 1)}%` };
  return createFilterButton(
    filter,
    { class: "count-bar", title },
    createHtml("span", {}, label),
    createHtml("span", {}, createHtml("i", { style })),
    createHtml("b", {}, formatInteger(count)),
  );
}

/** Creates the description and total scores of `run`, below the tabs of a comparison. */
function createRunPanel(run) {
  const createTab = ({ name, total }, runIndex) =>
    createHtml(
      "button",
      {
        "aria-pressed": state.run === `${runIndex}`,
        onclick: () => updateState({ run: `${runIndex}` }),
      },
      name,
      DATA.hasGold && createHtml("small", {}, `F1 ${total.f1.toFixed(2)}`),
    );
  const createMetric = (name, key) =>
    createHtml(
      "div",
      {},
      createHtml("b", {}, run.total[key].toFixed(2)),
      createHtml("small", {}, name),
    );
  return createHtml(
    "section",
    {},
    IS_COMPARISON && createHtml("div", { class: "tabs" }, DATA.runs.map(createTab)),
    createHtml("p", { class: "description" }, run.description),
    DATA.hasGold &&
      createHtml(
        "div",
        { class: "metrics" },
        createMetric("F1", "f1"),
        createMetric("precision", "precision"),
        createMetric("recall", "recall"),
      ),
  );
}

/** Creates the sentence count for each option of the difference filter. */
function createDifferencePanel() {
  const countSentences = (difference) =>
    SENTENCES.filter((sentence) => matchesDifferenceFilter(sentence, difference)).length;
  const bars = SELECT_OPTIONS.difference.map(([difference, label]) =>
    createCountBar({ difference }, label, countSentences(difference), SENTENCES.length, label),
  );
  return createPanel("Sentences", DATA.hasGold && "better means fewer errors", bars);
}

/** Creates the counts of a run's false negatives and false positives by cause. */
function createCausePanel({ causes }) {
  const groups = [
    ["FN", "False negatives", causes.false_negatives],
    ["FP", "False positives", causes.false_positives],
  ];
  const maxCount = getMax(groups.flatMap(([, , counts]) => Object.values(counts)));
  const createGroup = ([error, title, counts]) => {
    const total = Object.values(counts).reduce((a, b) => a + b, 0);
    return [
      createFilterButton(
        { outcome: error },
        { class: "count-bar total" },
        createHtml("span", {}, `${title} (${error})`),
        createHtml("b", {}, formatInteger(total)),
      ),
      Object.entries(counts).map(([cause, count]) => {
        const filter = { outcome: `${error}:${cause}` };
        return createCountBar(filter, cause, count, maxCount, DATA.causeDescriptions[cause]);
      }),
    ];
  };
  return createPanel("Errors by cause", "click to filter", groups.map(createGroup));
}

/** Creates the table of the counts and scores of `run` by entity type. */
function createTypePanel(run) {
  const columns = DATA.hasGold
    ? { gold: "gold", predicted: "pred.", precision: "P", recall: "R", f1: "F1" }
    : { predicted: "predicted" };
  const formatValue = (key, value) =>
    ["gold", "predicted"].includes(key) ? formatInteger(value) : value.toFixed(1);
  const createRow = (type) => {
    const name = getTypeName(type);
    const attributes = { class: "type", style: getTypeStyle(type), title: name };
    const values = Object.keys(columns).map((key) => formatValue(key, run.scores[type][key]));
    return createHtml(
      "tr",
      {},
      createHtml("th", {}, createFilterButton({ type: `${type}` }, attributes, name)),
      values.map((value) => createHtml("td", {}, value)),
    );
  };
  const headers = ["type", ...Object.values(columns)].map((name) => createHtml("th", {}, name));
  const table = createHtml(
    "table",
    { id: "types" },
    createHtml("thead", {}, createHtml("tr", {}, headers)),
    sortTypesByFrequency(run).map(createRow),
  );
  return createPanel("Types", "", table);
}

/** Creates the confusion matrix of `run`, for up to `MAX_MATRIX_TYPES` types. */
function createConfusionPanel(run) {
  const allTypes = sortTypesByFrequency(run);
  const types = [...allTypes.slice(0, MAX_MATRIX_TYPES), NO_ENTITY];
  const counts = new Map(
    run.confusion.map(([gold, predicted, count]) => [`${gold},${predicted}`, count]),
  );
  const maxErrorCount = getMax(
    run.confusion.map(([gold, predicted, count]) => (gold === predicted ? 0 : count)),
  );
  const createCell = (gold, predicted) => {
    const cell = `${gold},${predicted}`;
    const count = counts.get(cell);
    if (!count) return createHtml("td", {});
    const isDiagonal = gold === predicted;
    const intensity = isDiagonal ? count / run.scores[gold].gold : Math.sqrt(count / maxErrorCount);
    const attributes = {
      class: isDiagonal ? "diagonal" : "off-diagonal",
      style: { "--intensity": `${Math.round(5 + 45 * intensity)}%` },
      title: `${formatCellName(gold, predicted)}: ${formatInteger(count)}`,
    };
    return createHtml("td", {}, createFilterButton({ cell }, attributes, `${count}`));
  };
  const createHeader = (type) =>
    createHtml("th", { title: getTypeName(type) }, createHtml("span", {}, getTypeName(type)));
  const createRow = (gold) =>
    createHtml(
      "tr",
      {},
      createHeader(gold),
      types.map((predicted) => createCell(gold, predicted)),
    );
  const table = createHtml(
    "table",
    { id: "confusion" },
    createHtml("thead", {}, createHtml("tr", {}, createHtml("td", {}), types.map(createHeader))),
    types.map(createRow),
  );
  const truncationNote =
    allTypes.length > MAX_MATRIX_TYPES ? `, the ${MAX_MATRIX_TYPES} commonest types` : "";
  return createPanel(
    "Confusion",
    `rows gold, columns predicted${truncationNote}`,
    createHtml("div", { class: "scroll-x" }, table),
  );
}

/** Renders the sidebar for `state.run`, preserving the focus and the matrix's scroll position. */
function renderPanels() {
  const run = DATA.runs[state.run];
  const focusedFilter = document.activeElement?.dataset.filter;
  const scrollLeft = document.querySelector(".scroll-x")?.scrollLeft;
  setChildren(
    getById("panels"),
    createRunPanel(run),
    IS_COMPARISON && createDifferencePanel(),
    DATA.hasGold && createCausePanel(run),
    createTypePanel(run),
    DATA.hasGold && createConfusionPanel(run),
    createCurvePanel(run),
  );
  document.querySelector(".scroll-x")?.scrollTo(scrollLeft, 0);
  if (focusedFilter) {
    document.querySelector(`[data-filter="${focusedFilter}"]`)?.focus({ preventScroll: true });
  }
}
