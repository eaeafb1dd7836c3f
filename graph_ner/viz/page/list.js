// The paginated list of sentences. Each entity is a bar that encloses its words.

const PAGE_SIZE = 40;
const NESTING_INSET = 3; // pixels between a bar and the one that encloses it
const MAX_UNBREAKABLE_WORDS = 4;
const RTL_PATTERN = /^\P{L}*[\p{sc=Arabic}\p{sc=Hebrew}\p{sc=Syriac}\p{sc=Thaana}]/u;

/**
 * Wraps a sentence, avoiding breaks inside short entities and before closing punctuation.
 * @param {string[]} words
 * @param {number[]} widths The column width of each word, in pixels.
 * @param {Object[]} bars
 * @param {number} maxWidth The width of a line, in pixels.
 * @returns {number[]} The index of each line's first word, followed by the word count.
 */
function computeLineBreaks(words, widths, bars, maxWidth) {
  const noBreakBefore = words.map((word) => /^[.,;:!?\p{Pe}\p{Pf}]+$/u.test(word));
  for (const { start, end } of bars) {
    if (end - start <= MAX_UNBREAKABLE_WORDS) noBreakBefore.fill(true, start + 1, end);
  }
  const lineStarts = [0];
  let lineWidth = 0;
  for (let index = 0; index < widths.length; index++) {
    const lineStart = lineStarts.at(-1);
    if (lineWidth + widths[index] > maxWidth && index > lineStart) {
      let breakIndex = index;
      while (noBreakBefore[breakIndex] && breakIndex > lineStart) breakIndex -= 1;
      if (breakIndex > lineStart) index = breakIndex;
      lineStarts.push(index);
      lineWidth = 0;
    }
    lineWidth += widths[index];
  }
  return [...lineStarts, widths.length];
}

/** Whether the filters exclude a bar of the run at `runIndex`. */
function isDimmed({ entity, goldEntity = entity }, runIndex) {
  if (hasEntityFilter()) {
    return ![entity, goldEntity].some(matchesEntityFilter) && runIndex === Number(state.run);
  }
  return IS_COMPARISON && state.difference !== "all" && !entity.differs;
}

/** Returns the bars of a view. The false negative and false positive of a wrong type get one. */
function createListBars({ entities }) {
  const getPairKey = ({ start, end, gold, predicted }) => `${start} ${end} ${gold} ${predicted}`;
  const isPairedGold = (entity) => isPaired(entity) && entity.isGold;
  const goldByKey = new Map(entities.filter(isPairedGold).map((gold) => [getPairKey(gold), gold]));
  return entities
    .filter((entity) => entity.start < entity.end && !isPairedGold(entity))
    .map((entity) => {
      const goldEntity = isPaired(entity) ? goldByKey.get(getPairKey(entity)) : undefined;
      return createEntityBar(entity, { goldEntity });
    });
}

/** Returns, for each of `wordCount` words, how many `bars` start at it and how many end at it. */
function countBoundaries(bars, wordCount) {
  const [startCounts, endCounts] = [new Int32Array(wordCount), new Int32Array(wordCount)];
  for (const { start, end } of bars) {
    startCounts[start] += 1;
    endCounts[end - 1] += 1;
  }
  return [startCounts, endCounts];
}

/**
 * Creates the elements of the `bars` that overlap the words from `lineStart` to `lineEnd`.
 * @returns {{element: Element, depth: number}[]} Outermost first. `depth` is the nesting depth.
 */
function createLineBars(bars, lineStart, lineEnd, runIndex) {
  const lineBars = bars.filter((bar) => bar.start < lineEnd && bar.end > lineStart);
  const outermostFirst = stackBars(lineBars, lineEnd, (bar) => (bar.note ? 29 : 17)).reverse();
  const [startLevels, endLevels, depths] = [[], [], new Int32Array(lineEnd)];
  const allocateInset = (levels, index) => {
    levels[index] = (levels[index] ?? -1) + 1;
    return 1 + NESTING_INSET * levels[index];
  };
  return outermostFirst.map((bar) => {
    const [start, end] = [Math.max(bar.start, lineStart), Math.min(bar.end, lineEnd)];
    const [isStartClipped, isEndClipped] = [bar.start < lineStart, bar.end > lineEnd];
    const depth = getMax(depths.subarray(start, end));
    depths.fill(depth + 1, start, end);
    const lengths = toPixels({
      "--height": 25 + bar.bottom - NESTING_INSET * depth,
      "margin-top": NESTING_INSET * depth,
      "margin-inline-start": isStartClipped ? 0 : allocateInset(startLevels, start),
      "margin-inline-end": isEndClipped ? 0 : allocateInset(endLevels, end),
    });
    const element = createBarElement(
      bar,
      { ...lengths, "grid-column": `${start - lineStart + 1} / ${end - lineStart + 1}` },
      !bar.entity.isPredicted && "gold",
      isDimmed(bar, runIndex) && "dimmed",
      isStartClipped && "clipped-start",
      isEndClipped && "clipped-end",
    );
    element.title = describeEntity(bar.entity);
    element.dataset.word = (start + end - 1) >> 1;
    return { element, depth };
  });
}

/** Lays out a sentence in `maxWidth` pixels. All runs get the same columns and line breaks. */
function computeSentenceLayout({ words, views }, maxWidth) {
  const barsByRun = views.map(createListBars);
  const countsByRun = barsByRun.map((bars) => countBoundaries(bars, words.length));
  const getPadding = (side, index) => {
    const boundaryCount = getMax(countsByRun.map((counts) => counts[side][index]));
    return boundaryCount && 2 + NESTING_INSET * boundaryCount;
  };
  const paddings = words.map((_, index) => [getPadding(0, index), getPadding(1, index)]);
  const widths = computeColumnWidths(words, barsByRun.flat(), 5).map(
    (width, index) => width + paddings[index][0] + paddings[index][1],
  );
  const lineBreaks = computeLineBreaks(words, widths, barsByRun.flat(), maxWidth);
  return { barsByRun, paddings, widths, lineBreaks };
}

/**
 * Creates the lines of a sentence, with the entities of one run.
 * @param {Object} sentence
 * @param {Object} layout From `computeSentenceLayout`.
 * @param {number} runIndex
 * @param {Set<number>} matchedIndices The words to mark as search results.
 */
function createSentenceElement({ words }, layout, runIndex, matchedIndices) {
  const { barsByRun, paddings, widths, lineBreaks } = layout;
  const createWord = (word, index, column) => {
    const [before, after] = paddings[index];
    const style = { "grid-column": column, "padding-inline": `${before}px ${after}px` };
    return createHtml(
      "span",
      { class: "word", style },
      createHtml(matchedIndices.has(index) ? "mark" : "bdi", { dir: "auto" }, word),
    );
  };
  const createLine = (start, end) => {
    const bars = createLineBars(barsByRun[runIndex], start, end, runIndex);
    const style = {
      "grid-template-columns": widths
        .slice(start, end)
        .map((width) => `${width.toFixed(1)}px`)
        .join(" "),
      "--nesting": `${NESTING_INSET * getMax(bars.map(({ depth }) => depth))}px`,
    };
    return createHtml(
      "div",
      { class: "line", style },
      bars.map(({ element }) => element),
      words.slice(start, end).map((word, offset) => createWord(word, start + offset, offset + 1)),
    );
  };
  return createHtml(
    "div",
    { dir: RTL_PATTERN.test(words.join("")) ? "rtl" : "ltr" },
    lineBreaks.slice(1).map((end, lineIndex) => createLine(lineBreaks[lineIndex], end)),
  );
}

/** Creates the error count of a view, or returns false if there is no gold annotation. */
const createErrorBadge = ({ errorCount }) =>
  DATA.hasGold &&
  createHtml(
    "span",
    { class: errorCount ? "error" : "success" },
    errorCount ? formatCount(errorCount, "error") : "no errors",
  );

/** Creates the list item for `sentence`, with `maxWidth` pixels per run and `pattern` marked. */
function createCard(sentence, maxWidth, pattern) {
  const matchedIndices = findMatchingWords(sentence, pattern);
  const layout = computeSentenceLayout(sentence, maxWidth);
  const createRunColumn = (view, runIndex) =>
    createHtml(
      "div",
      {},
      IS_COMPARISON && createHtml("h3", {}, DATA.runs[runIndex].name, createErrorBadge(view)),
      createSentenceElement(sentence, layout, runIndex, matchedIndices),
    );
  const onclick = ({ target }) => {
    if (!getSelection().isCollapsed && !target.matches("button")) return; // text is selected
    setOpenSentence(sentence);
    const word = getById("trees").querySelectorAll(".word")[target.closest(".bar")?.dataset.word];
    word?.scrollIntoView({ block: "nearest", inline: "center" });
  };
  const hasTree = sentence.views.some((view) => view.nodeTable.length);
  return createHtml(
    "article",
    { "data-index": sentence.index, onclick },
    createHtml(
      "header",
      {},
      createHtml("b", {}, `#${sentence.index}`),
      createHtml("span", { class: "document" }, sentence.document),
      !IS_COMPARISON && createErrorBadge(sentence.views[0]),
      createHtml("button", {}, hasTree ? "Tree" : "Open"),
    ),
    createHtml("div", { class: "run-columns" }, sentence.views.map(createRunColumn)),
  );
}

/** Renders the navigation for the zero-based `page` of `pageCount`. */
function renderPagination(page, pageCount) {
  const createButton = (label, targetPage) => {
    const onclick = () => updateState({ page: `${targetPage}` });
    const isDisabled = targetPage === page || targetPage < 0 || targetPage >= pageCount;
    return createHtml("button", { onclick, disabled: isDisabled ? "" : undefined }, label);
  };
  setChildren(
    getById("pages"),
    pageCount > 1 && [
      createButton("First", 0),
      createButton("← Previous", page - 1),
      createHtml("span", {}, `Page ${formatInteger(page + 1)} of ${formatInteger(pageCount)}`),
      createButton("Next →", page + 1),
      createButton("Last", pageCount - 1),
    ],
  );
}

/** Renders the page `state.page` of `sentences`. */
function renderList(sentences) {
  const pageCount = Math.ceil(sentences.length / PAGE_SIZE);
  const page = Math.max(Math.min(parseInt(state.page) || 0, pageCount - 1), 0);
  const maxWidth = getById("list").clientWidth / DATA.runs.length - 32;
  const pattern = compileQuery();
  const pageSentences = sentences.slice(page * PAGE_SIZE, (page + 1) * PAGE_SIZE);
  setChildren(
    getById("list"),
    pageSentences.map((sentence) => createCard(sentence, maxWidth, pattern)),
    !pageSentences.length && createHtml("p", { class: "empty" }, "No sentence matches."),
  );
  renderPagination(page, pageCount);
}
