// The tree of one sentence for one run. The layout follows that of the figures; see layout.py.

const LINE_HEIGHT = 14;
const ROW_GAP = 9;

/** Returns the type and probability of `proposal`. */
const formatProposal = (proposal) =>
  `${getTypeName(proposal.type)} ${formatProbability(proposal.score)}`;

/** Sets the `halfWidth` and `height` of the label box of `node`, and its `width` with margins. */
function measureNode(node) {
  const widths = node.proposals.map(formatProposal).map((text) => measureText(text, FONTS.entity));
  node.halfWidth = Math.max(measureText(node.label, FONTS.node), ...widths) / 2 + 6;
  node.width = 2 * node.halfWidth + 6;
  node.height = LINE_HEIGHT * (1 + node.proposals.length) + 6;
}

/**
 * Sets the centre `x`, `y` of each node, and returns the height of the tree in pixels.
 * @param {Object[]} nodes Measured nodes, in pre-order.
 * @param {number[]} columnOffsets The left edge of each word's column, then the last right edge.
 */
function positionNodes(nodes, columnOffsets) {
  const rowHeights = [];
  for (const node of [...nodes].reverse()) {
    const { children, halfWidth } = node;
    const [left, right] = [columnOffsets[node.start] + 3, columnOffsets[node.end] - 3];
    const [firstX, lastX] = children.length ? [children[0].x, children.at(-1).x] : [left, right];
    node.x = Math.min(Math.max((firstX + lastX) / 2, left + halfWidth), right - halfWidth);
    const maxDistance = Math.max(node.x - firstX, lastX - node.x);
    const hasBorder = node.proposals.length || node.isAdded;
    if (children.length && hasBorder && maxDistance < halfWidth + 6) {
      const maxHalfWidth = Math.min(node.x - left, right - node.x);
      node.halfWidth = Math.min(Math.max(halfWidth, maxDistance + 8), maxHalfWidth);
    }
    node.row = getMax(children.map((child) => child.row + 1));
    rowHeights[node.row] = Math.max(rowHeights[node.row] ?? 0, node.height);
  }
  const rowBottoms = [];
  for (let row = rowHeights.length - 1; row >= 0; row--) {
    rowBottoms[row] = (rowBottoms[row + 1] ?? 0) + ROW_GAP + rowHeights[row];
  }
  for (const node of nodes) {
    node.y = rowBottoms[node.row] - (node.row ? rowHeights[node.row] : node.height) / 2;
  }
  return rowBottoms[0] ?? 0;
}

/** Returns the SVG path data of the branch from a node's parent to the node. */
function formatBranchPath({ parent, x, y, height }) {
  const direction = Math.sign(x - parent.x);
  const horizontalLength = Math.abs(x - parent.x) - parent.halfWidth;
  const verticalSegment = `V${y - height / 2}`;
  if (horizontalLength < 0) return `M${x} ${parent.y + parent.height / 2}${verticalSegment}`;
  const radius = Math.min(6, horizontalLength);
  const corner = `H${x - direction * radius}Q${x} ${parent.y} ${x} ${parent.y + radius}`;
  return `M${parent.x + direction * parent.halfWidth} ${parent.y}${corner}${verticalSegment}`;
}

/** Creates the label box of a positioned `node`, styled by its first proposal. */
function createNodeElement(node) {
  const { proposals, x, y, halfWidth, height } = node;
  const [firstProposal] = proposals;
  const className = joinClasses(
    "node",
    !node.children.length && "leaf",
    node.isAdded && "added",
    firstProposal && (firstProposal.isDropped ? "dropped" : "predicted"),
  );
  const style = {
    ...toPixels({ left: x - halfWidth, top: y - height / 2, width: 2 * halfWidth, height }),
    ...(firstProposal && getTypeStyle(firstProposal.type)),
  };
  const createProposalElement = (proposal) =>
    createHtml(
      "b",
      { class: proposal.isDropped ? "strikethrough" : "", style: getTypeStyle(proposal.type) },
      formatProposal(proposal),
    );
  return createHtml(
    "span",
    { class: className, style },
    node.label,
    proposals.map(createProposalElement),
  );
}

/** Returns the entity bars of each track below the words of a view, by the track's caption. */
function buildTracks({ entities }) {
  const nonEmpty = entities.filter((entity) => entity.start < entity.end);
  const predicted = nonEmpty
    .filter((entity) => entity.isPredicted)
    .map((entity) => createEntityBar(entity, { showScore: entity.node < 0 }));
  const gold = nonEmpty.filter((entity) => entity.isGold).map((entity) => createEntityBar(entity));
  return DATA.hasGold ? { gold, predicted } : { "": predicted };
}

/**
 * Creates the tree, words and entity tracks of a sentence.
 * @param {Object} sentence
 * @param {Object} view One of `sentence.views`.
 * @param {Function} attachHandlers Called as `(element, {node, entity})` for each node and bar.
 * @returns {Object} The `element`, its `width` and `height` in pixels, `hasNodes`, and the
 *   `highlightLayer` behind the words, for elements from `createHighlight(span, className)`.
 */
function createTree(sentence, view, attachHandlers) {
  const nodes = decodeNodes(view);
  nodes.forEach(measureNode);
  const tracks = buildTracks(view);
  const spans = nodes.concat(...Object.values(tracks));
  const columnOffsets = [DATA.hasGold ? 64 : 0];
  for (const columnWidth of computeColumnWidths(sentence.words, spans, 10)) {
    columnOffsets.push(columnOffsets.at(-1) + columnWidth);
  }
  const width = columnOffsets.at(-1);
  const getSpanStyle = ({ start, end }, top, inset = 0) =>
    toPixels({
      left: columnOffsets[start] + inset,
      width: columnOffsets[end] - columnOffsets[start] - 2 * inset,
      top,
    });
  const wordsTop = positionNodes(nodes, columnOffsets) + 2;
  const children = sentence.words.map((word, start) => {
    const style = getSpanStyle({ start, end: start + 1 }, wordsTop);
    return createHtml("span", { class: "word", dir: "auto", style }, word);
  });
  for (const node of nodes) {
    node.element = createNodeElement(node);
    attachHandlers(node.element, { node });
    children.push(node.element);
  }

  // A gold entity is linked to the node with its extent, so its tooltip has that node's scores.
  const nodeByExtent = new Map(nodes.map((node) => [`${node.start} ${node.end}`, node]));
  let height = wordsTop + 30;
  for (const [name, bars] of Object.entries(tracks)) {
    if (name) {
      const style = toPixels({ top: height, width });
      children.push(createHtml("span", { class: "track", style }, name));
    }
    const stackedBars = stackBars(bars, columnOffsets.length, (bar) => (bar.note ? 34 : 22));
    for (const bar of stackedBars) {
      const { entity, start, end } = bar;
      const style = getSpanStyle(bar, height + 5 + bar.top, 3);
      const element = createBarElement(bar, style, name === "gold" && "gold");
      const extentNode = entity.isUnaligned ? undefined : nodeByExtent.get(`${start} ${end}`);
      attachHandlers(element, { entity, node: nodes[entity.node] ?? extentNode });
      children.push(element);
    }
    height += Math.max(getMax(stackedBars.map((bar) => bar.bottom)), 22) + 6;
  }
  const highlightLayer = createHtml("div", { class: "highlights" });
  const branches = createSvg(
    "svg",
    { width, height: wordsTop },
    createSvg("path", { d: nodes.slice(1).map(formatBranchPath).join("") }),
  );
  const element = createHtml(
    "div",
    { class: "tree", style: toPixels({ width, height }) },
    highlightLayer,
    branches,
    children,
  );
  const createHighlight = (span, className) =>
    createHtml("span", { class: className, style: getSpanStyle(span, wordsTop, 1) });
  return { element, width, height, highlightLayer, createHighlight, hasNodes: nodes.length > 0 };
}
