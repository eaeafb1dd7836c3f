// The filter state, search and sorting. The state is stored in the URL fragment, so that it
// survives Back and a reload. Its keys and values are therefore the format of saved links.

const EMPTY_FILTERS = { query: "", type: "", outcome: "", cell: "" };
const DEFAULT_STATE = {
  ...EMPTY_FILTERS,
  difference: IS_COMPARISON ? "differ" : "all",
  order: "",
  run: "0",
  page: "0",
  open: "",
};
const state = { ...DEFAULT_STATE };

/** The `[value, label]` pairs of each `<select>`, by its name. */
const SELECT_OPTIONS = {
  type: [["", "All types"], ...DATA.types.map(({ name }, type) => [`${type}`, name]).slice(1)],
  outcome: DATA.hasGold ? getOutcomeOptions() : [["", ""]],
  difference: IS_COMPARISON ? getDifferenceOptions() : [["all", ""]],
  order: [
    ["", "In order"],
    ...(DATA.hasGold
      ? [
          ["errors", "Most errors first"],
          ["surest", "Surest errors first"],
        ]
      : []),
    ["doubt", "Least sure first"],
    ["short", "Shortest first"],
  ],
};

/** For each value of `state.order`, a function of a view and its sentence. Sorted descending. */
const SORT_KEYS = {
  errors: (view) => view.errorCount,
  surest: (view) => getMax(getMatchingScores(view.entities.filter((entity) => entity.error))),
  doubt: (view) => getMax(getMatchingScores(view.entities).map((score) => 101 - score)),
  short: (view, sentence) => -sentence.words.length,
};

/** Returns the options of the outcome filter, with the causes of every run. */
function getOutcomeOptions() {
  const getCauseOptions = (key, error) =>
    [...new Set(DATA.runs.flatMap((run) => Object.keys(run.causes[key])))].map((cause) => [
      `${error}:${cause}`,
      `\u2003${error}: ${cause}`,
    ]);
  return [
    ["", "Right or wrong"],
    ["correct", "Correct"],
    ["error", "Any error"],
    ["FN", "False negatives"],
    ...getCauseOptions("false_negatives", "FN"),
    ["FP", "False positives"],
    ...getCauseOptions("false_positives", "FP"),
  ];
}

/** Returns the options of the difference filter. A run's index means that it has fewer errors. */
function getDifferenceOptions() {
  const runOptions = DATA.runs.map(({ name }, runIndex) => [`${runIndex}`, `Better: ${name}`]);
  return [
    ["differ", "The runs differ"],
    ...(DATA.hasGold ? runOptions : []),
    ["all", "All sentences"],
  ];
}

/** Sets `state` from the URL fragment. An invalid value is replaced by the default. */
function readUrlState() {
  const parameters = new URLSearchParams(location.hash.slice(1));
  for (const name in DEFAULT_STATE) {
    const value = parameters.get(name) ?? DEFAULT_STATE[name];
    const isValid = SELECT_OPTIONS[name]?.some(([option]) => option === value) ?? true;
    state[name] = isValid ? value : DEFAULT_STATE[name];
  }
  if (!DATA.runs[state.run]) state.run = DEFAULT_STATE.run;
  if (!state.cell.split(",").every((type) => DATA.types[type])) state.cell = "";
}

/** Writes the non-default `state` to the URL fragment, as a new history entry if `push`. */
function writeUrlState(push) {
  const entries = Object.entries(state).filter(([name, value]) => value !== DEFAULT_STATE[name]);
  history[push ? "pushState" : "replaceState"](null, "", `#${new URLSearchParams(entries)}`);
}

/** Whether the type, outcome or confusion-cell filter is set. */
const hasEntityFilter = () => Boolean(state.type || state.outcome || state.cell);

/** Whether `entity` passes the type, outcome and confusion-cell filters. */
function matchesEntityFilter(entity) {
  const { type, outcome, cell } = state;
  const outcomeValues = entity.error
    ? ["error", entity.error, `${entity.error}:${entity.outcome}`]
    : ["correct"];
  return (
    (!type || entity.type === Number(type)) &&
    (!outcome || outcomeValues.includes(outcome)) &&
    (!cell || cell === `${entity.gold},${entity.predicted}`)
  );
}

/** Whether a sentence passes the filter `difference`, a value from `getDifferenceOptions`. */
function matchesDifferenceFilter({ differs, views }, difference) {
  if (difference === "all") return true;
  if (difference === "differ") return differs;
  return views[difference].errorCount < views[1 - difference].errorCount;
}

/** Returns the scores of the predicted `entities` that pass the entity filters. */
const getMatchingScores = (entities) =>
  entities
    .filter((entity) => entity.isPredicted && matchesEntityFilter(entity))
    .map((entity) => entity.score);

/** Returns `text` in lower case and without diacritics. */
const normalizeText = (text) =>
  text
    .normalize("NFKD")
    .replace(/[\u0300-\u036f]/g, "")
    .toLowerCase();

/** Returns the normalised `text` of `sentence` and each word's end offset in it. Cached. */
function getSearchIndex(sentence) {
  if (!sentence.searchIndex) {
    const unspacedIndices = new Set(sentence.unspacedIndices);
    let text = "";
    const wordEnds = sentence.words.map((word, index) => {
      text += (unspacedIndices.has(index) ? "" : " ") + normalizeText(word);
      return text.length;
    });
    sentence.searchIndex = { text, wordEnds };
  }
  return sentence.searchIndex;
}

/** Returns a RegExp for `state.query`, or null. Spaces are optional: "do n't" matches "don't". */
function compileQuery() {
  const terms = normalizeText(state.query).split(/\s+/).filter(Boolean);
  const escapeRegExp = (term) => term.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  return terms.length ? new RegExp(terms.map(escapeRegExp).join("\\s?"), "g") : null;
}

/** Returns the set of indices of the words of `sentence` that overlap a match of `pattern`. */
function findMatchingWords(sentence, pattern) {
  const indices = new Set();
  if (!pattern) return indices;
  const { text, wordEnds } = getSearchIndex(sentence);
  let index = 0;
  for (const match of text.matchAll(pattern)) {
    while (wordEnds[index] <= match.index) index += 1;
    indices.add(index);
    while (wordEnds[index] < match.index + match[0].length) indices.add((index += 1));
  }
  return indices;
}

/** Returns the sentences that pass every filter, sorted by `state.order`. */
function selectSentences() {
  const pattern = compileQuery();
  const matchesQuery = (sentence) =>
    `#${sentence.index}` === state.query.trim() ||
    getSearchIndex(sentence).text.search(pattern) >= 0 ||
    sentence.document === state.query.trim();
  const sentences = SENTENCES.filter(
    (sentence) =>
      matchesDifferenceFilter(sentence, state.difference) &&
      (!hasEntityFilter() || sentence.views[state.run].entities.some(matchesEntityFilter)) &&
      (!pattern || matchesQuery(sentence)),
  );
  const getSortKey = SORT_KEYS[state.order];
  if (!getSortKey) return sentences;
  return sentences
    .map((sentence) => [getSortKey(sentence.views[state.run], sentence), sentence])
    .sort((a, b) => b[0] - a[0])
    .map(([, sentence]) => sentence);
}
