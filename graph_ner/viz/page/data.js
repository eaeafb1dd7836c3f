// Decodes the data that `build_report_data` in report.py embeds.

const DATA = JSON.parse(getById("data").textContent);
const IS_COMPARISON = DATA.runs.length > 1;
const NO_ENTITY = 0; // the index of "(none)" in DATA.types
const GOLD_FLAG = 1;
const UNALIGNED_FLAG = 2;
const NODE_COLUMN_COUNT = 4;

/** Returns the name of `type`, an index into `DATA.types`. */
const getTypeName = (type) => DATA.types[type].name;

/** Returns the inline style that gives an element the colour of `type`. */
const getTypeStyle = (type) => ({ "--base-color": DATA.types[type].color });

/**
 * Decodes one row of a view's entities.
 * @returns {Object} `gold` and `predicted` are its cell of the confusion matrix, and `error` is
 *   "FN", "FP" or "". `score` is a percentage and `node` an index; each is -1 if missing.
 */
function decodeEntity([start, end, gold, predicted, outcomeIndex, flags, score, node]) {
  const outcome = DATA.outcomes[outcomeIndex];
  const isGold = Boolean(flags & GOLD_FLAG);
  return {
    start,
    end,
    type: isGold ? gold : predicted,
    gold,
    predicted,
    outcome,
    error: outcome in DATA.causeDescriptions ? (isGold ? "FN" : "FP") : "",
    score,
    node,
    isGold,
    isPredicted: score >= 0,
    isUnaligned: Boolean(flags & UNALIGNED_FLAG),
  };
}

/** Sets `differs` on each entity of `view` to whether `otherView` lacks it. */
function markDifferences(view, otherView) {
  const getKey = (entity) => `${entity.start} ${entity.end} ${entity.type} ${entity.error}`;
  const otherKeys = new Set(otherView.entities.map(getKey));
  for (const entity of view.entities) entity.differs = !otherKeys.has(getKey(entity));
}

/**
 * Decodes the row at `rowIndex` of `DATA.sentences`.
 * @returns {Object} `index` is the sentence's index in its split. `views` has one item per run,
 *   whose nodes stay encoded until `decodeNodes` is called.
 */
function decodeSentence([document, words, unspacedIndices, encodedViews], rowIndex) {
  const views = encodedViews.map(([entityRows, nodeTable, dropped, topLabels]) => {
    const entities = entityRows.map(decodeEntity);
    const errorCount = entities.filter((entity) => entity.error).length;
    return { entities, nodeTable, dropped, topLabels, errorCount };
  });
  if (IS_COMPARISON) views.forEach((view, runIndex) => markDifferences(view, views[1 - runIndex]));
  const differs = views.some((view) => view.entities.some((entity) => entity.differs));
  return { index: DATA.firstIndex + rowIndex, document, words, unspacedIndices, views, differs };
}

/** Returns the nodes of a view in pre-order. Parents and spans are derived from the depths. */
function decodeNodes({ nodeTable, entities, dropped, topLabels }) {
  const nodes = [];
  const ancestors = [];
  let wordIndex = 0;
  for (let offset = 0; offset < nodeTable.length; offset += NODE_COLUMN_COUNT) {
    const nextOffset = offset + NODE_COLUMN_COUNT;
    const [depth, labelIndex, isAdded, headOffset] = nodeTable.slice(offset, nextOffset);
    const parent = ancestors[depth - 1];
    const node = {
      label: DATA.nodeLabels[labelIndex],
      isAdded,
      parent,
      children: [],
      leftSibling: parent?.children.at(-1),
      start: wordIndex,
      end: wordIndex + 1,
      head: wordIndex + headOffset,
      proposals: [],
      topLabels: topLabels[nodes.length],
    };
    if (node.leftSibling) node.leftSibling.rightSibling = node;
    parent?.children.push(node);
    ancestors[depth] = node;
    nodes.push(node);
    const hasChildren = nodeTable[nextOffset] > depth;
    if (!hasChildren) wordIndex += 1;
  }
  for (const node of [...nodes].reverse()) node.end = node.children.at(-1)?.end ?? node.end;
  for (const entity of entities) if (entity.node >= 0) nodes[entity.node].proposals.push(entity);
  for (const [nodeIndex, type, score] of dropped) {
    nodes[nodeIndex].proposals.push({ type, score, isDropped: true });
  }
  return nodes;
}

const SENTENCES = DATA.sentences.map(decodeSentence);
