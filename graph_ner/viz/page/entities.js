// Entity bars, used by both the sentence list and the tree.

// These must match sentence.css.
const FONTS = { word: "15px", entity: "600 11px", note: "10px", node: "12px" };

/** Returns a copy of `spans`, sorted by ascending length. */
const sortByLength = (spans) => [...spans].sort((a, b) => a.end - a.start - (b.end - b.start));

/** Whether `entity` is an error that is paired with one of another type on the same span. */
const isPaired = (entity) =>
  entity.error && entity.gold !== NO_ENTITY && entity.predicted !== NO_ENTITY;

/**
 * Returns the width of each word's column, in pixels.
 * @param {string[]} words
 * @param {Object[]} spans The columns from `start` to `end` are widened to a total of `width`.
 * @param {number} gap The space added to the width of each word.
 */
function computeColumnWidths(words, spans, gap) {
  const widths = words.map((word) => measureText(word, FONTS.word) + gap);
  for (const { start, end, width } of sortByLength(spans)) {
    let overflow = width;
    for (let i = start; i < end && overflow > 0; i++) overflow -= widths[i];
    for (let i = start; i < end && overflow > 0; i++) widths[i] += overflow / (end - start);
  }
  return widths;
}

/**
 * Stacks each bar directly below the shorter bars that it overlaps.
 * @param {Object[]} bars From `createEntityBar`.
 * @param {number} columnCount At least the largest `end` of interest.
 * @param {Function} getHeight Returns the height of a bar in pixels.
 * @returns {Object[]} Copies with `top` and `bottom`, shortest first.
 */
function stackBars(bars, columnCount, getHeight) {
  const columnBottoms = new Float32Array(columnCount);
  return sortByLength(bars).map((bar) => {
    const top = getMax(columnBottoms.subarray(bar.start, bar.end));
    const bottom = top + getHeight(bar);
    columnBottoms.fill(bottom, bar.start, bar.end);
    return { ...bar, top, bottom };
  });
}

/**
 * Returns the span, text and minimum width of the bar for `entity`.
 * @param {Object} entity
 * @param {Object} [options] `showScore` appends the probability to the label. `goldEntity` is the
 *   paired gold entity, if the bar represents both.
 */
function createEntityBar(entity, { showScore = false, goldEntity } = {}) {
  const symbol = entity.error ? "✗ " : DATA.hasGold ? "✓ " : "";
  const score = showScore ? ` ${formatProbability(entity.score)}` : "";
  const label = symbol + getTypeName(entity.type) + score;
  const cause = entity.isUnaligned ? "ends inside a word" : entity.outcome;
  const note = goldEntity
    ? `should be ${getTypeName(goldEntity.type)}`
    : entity.error && `${entity.error} ${cause}`;
  const width = Math.max(measureText(label, FONTS.entity), measureText(note, FONTS.note)) + 14;
  return { entity, goldEntity, start: entity.start, end: entity.end, label, note, width };
}

/** Creates the element of a bar, with an inline `style` and the truthy `classNames`. */
function createBarElement({ entity, label, note }, style, ...classNames) {
  return createHtml(
    "span",
    { class: joinClasses("bar", ...classNames), style: { ...getTypeStyle(entity.type), ...style } },
    createHtml("b", {}, label),
    note && createHtml("i", {}, note),
  );
}

/** Returns the tooltip text for the outcome of `entity`. */
function describeEntity(entity) {
  const score = entity.isPredicted ? ` (${formatProbability(entity.score)})` : "";
  const label = getTypeName(entity.type) + score;
  if (!entity.error) return `${DATA.hasGold ? "Correct" : "Predicted"}: ${label}`;
  const summary = `${entity.isGold ? "Gold" : "Predicted"} ${label}: ${entity.outcome}`;
  const detail = entity.isUnaligned
    ? "it ends inside a word"
    : DATA.causeDescriptions[entity.outcome];
  return isPaired(entity) ? summary : `${summary} (${detail})`;
}
