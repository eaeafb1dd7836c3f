// The dialog that displays a sentence's trees, with the tooltip and highlights of a node.

const MAX_ZOOM = 1.15;
const MIN_ZOOM = 0.75; // below this the labels are illegible, so the tree scrolls instead

/** Creates a quotation of a span of `words`. One of more than 10 words is elided in the middle. */
function createQuote(words, { start, end }) {
  const quotedWords =
    end - start > 10
      ? [...words.slice(start, start + 6), "…", ...words.slice(end - 3, end)]
      : words.slice(start, end);
  return createHtml("q", { dir: "auto" }, quotedWords.join(" "));
}

/** Creates a bar chart of a node's `topLabels`, which is `[type, percent, type, percent, ...]`. */
function createTopLabelChart(topLabels) {
  const rows = [];
  for (let offset = 0; offset < topLabels.length; offset += 2) {
    const [type, percent] = topLabels.slice(offset, offset + 2);
    const style = { width: `${percent}%`, ...(type !== NO_ENTITY && getTypeStyle(type)) };
    rows.push(
      createHtml(
        "div",
        { class: "count-bar" },
        createHtml("span", {}, getTypeName(type)),
        createHtml("span", {}, createHtml("i", { style })),
        createHtml("b", {}, formatProbability(percent)),
      ),
    );
  }
  return createHtml("div", { class: "top-labels" }, rows);
}

/**
 * Creates the children of the tooltip.
 * @param {Object} sentence
 * @param {Object} view One of `sentence.views`.
 * @param {Object} target The hovered or focused `node`, `entity` or both.
 * @param {Array[]} siblings The `[side, node]` pairs that the node's readout used.
 */
function createTooltipContent({ words }, view, { node, entity }, siblings) {
  const span = node ?? entity;
  const hasSameExtent = ({ start, end }) => start === span.start && end === span.end;
  const createOutcome = (match) =>
    createHtml("p", { class: match.error ? "error" : "success" }, describeEntity(match));
  const createField = (name, ...content) =>
    createHtml("p", {}, createHtml("small", {}, `${name} `), content);
  const label = node && createHtml("span", {}, `${node.label} `);
  return [
    createHtml("h3", {}, label, createQuote(words, span)),
    node?.topLabels && createTopLabelChart(node.topLabels),
    view.entities.filter(hasSameExtent).map(createOutcome),
    node?.proposals
      .filter((proposal) => proposal.isDropped)
      .map(({ type }) => createHtml("p", {}, `Decoding dropped this ${getTypeName(type)}.`)),
    node?.children.length &&
      createField(
        "head",
        words[node.head],
        node.isAdded && createHtml("small", {}, " · added by binarisation"),
      ),
    siblings.map(([side, sibling]) =>
      createField(`${side} sibling`, `${sibling.label} `, createQuote(words, sibling)),
    ),
  ];
}

/**
 * Positions the tooltip below `element` if it is a bar and the tooltip fits, otherwise above
 * `node`, so that the words and the siblings stay visible.
 */
function positionTooltip(element, node) {
  const tooltip = getById("tip");
  const { width, height } = tooltip.getBoundingClientRect();
  const anchor = element.getBoundingClientRect();
  const topIfAbove = (node?.element ?? element).getBoundingClientRect().top - height - 8;
  const isBelow =
    topIfAbove < 8 || (element.matches(".bar") && anchor.bottom + height + 16 < innerHeight);
  const clamp = (value, max) => Math.max(8, Math.min(value, max - 8));
  const left = clamp((anchor.left + anchor.right - width) / 2, innerWidth - width);
  const top = clamp(isBelow ? anchor.bottom + 8 : topIfAbove, innerHeight - height);
  Object.assign(tooltip.style, toPixels({ left, top }));
}

/** Hides the tooltip, and removes the highlights of nodes and words. */
function clearHighlights() {
  getById("tip").hidden = true;
  for (const element of getById("trees").querySelectorAll(".active, .sibling")) {
    element.classList.remove("active", "sibling");
  }
  for (const layer of getById("trees").querySelectorAll(".highlights")) setChildren(layer);
}

/** Returns the `[side, sibling]` pairs that the run at `runIndex` used to classify `node`. */
function getReadoutSiblings(node, runIndex) {
  if (!node?.topLabels || !DATA.runs[runIndex].usesSiblings) return [];
  return [
    ["left", node.leftSibling],
    ["right", node.rightSibling],
  ].filter(([, sibling]) => sibling);
}

/** Creates the interactive tree of `sentence` for `view`, which is of the run at `runIndex`. */
function createTreeFigure(sentence, view, runIndex) {
  const showTooltip = (element, target) => {
    const { node, entity } = target;
    const siblings = getReadoutSiblings(node, runIndex);
    clearHighlights();
    (node?.element ?? element).classList.add("active");
    for (const [, sibling] of siblings) sibling.element.classList.add("sibling");
    setChildren(
      tree.highlightLayer,
      tree.createHighlight(node ?? entity, "active-span"),
      siblings.map(([, sibling]) => tree.createHighlight(sibling, "sibling-span")),
    );
    const content = createTooltipContent(sentence, view, target, siblings);
    setChildren(getById("tip"), content).hidden = false;
    positionTooltip(element, node);
  };
  const tree = createTree(sentence, view, (element, target) => {
    element.tabIndex = 0;
    element.onpointerenter = element.onfocus = () => showTooltip(element, target);
    element.onpointerleave = element.onblur = clearHighlights;
  });
  const fitZoom = Math.min(
    (getById("trees").clientWidth - 42) / tree.width,
    (innerHeight - 200) / tree.height,
  );
  const clampedZoom = Math.max(Math.min(fitZoom, MAX_ZOOM), MIN_ZOOM);
  tree.element.style.zoom = getById("fit").checked ? clampedZoom : MAX_ZOOM;
  const notice = !tree.hasNodes
    ? "There is no tree."
    : !view.topLabels.length && "The model gives this tree's nodes no scores.";
  return createHtml(
    "figure",
    {},
    (IS_COMPARISON || notice) &&
      createHtml(
        "figcaption",
        {},
        IS_COMPARISON && [DATA.runs[runIndex].name, createErrorBadge(view)],
        notice && createHtml("small", {}, notice),
      ),
    tree.element,
  );
}

/** Renders the sentence `state.open`, or closes the dialog. ← and → step through `sentences`. */
function renderViewer(sentences) {
  const sentence = state.open && SENTENCES[state.open - DATA.firstIndex];
  const [viewer, trees] = [getById("viewer"), getById("trees")];
  getById("tip").hidden = true;
  if (!sentence) return viewer.close();
  if (!viewer.open) viewer.showModal();
  const listIndex = sentences.indexOf(sentence);
  for (const [id, neighbor] of [
    ["previous", sentences[listIndex - 1]],
    ["next", sentences[listIndex + 1]],
  ]) {
    getById(id).disabled = !neighbor;
    getById(id).onclick = () => setOpenSentence(neighbor);
  }
  setChildren(
    getById("viewer-title"),
    `Sentence ${sentence.index}`,
    createHtml("small", {}, sentence.document),
  );
  setChildren(
    trees,
    sentence.views.map((view, runIndex) => createTreeFigure(sentence, view, runIndex)),
  );
  trees.scrollTo(0, IS_COMPARISON ? 0 : trees.scrollHeight); // the words are at the bottom
}

/** Renders the legend in the footer of the dialog. */
function renderTreeLegend() {
  const createItem = (className, sample, caption) =>
    createHtml("span", {}, createHtml("span", { class: className }, sample), caption);
  setChildren(
    getById("tree-key"),
    createItem("node added", "NP", "added by binarisation"),
    createItem("node dropped", createHtml("b", {}, "type"), "dropped in decoding"),
    createItem("node active", "NP", "point at a node for its likeliest labels"),
    DATA.runs.some((run) => run.usesSiblings) &&
      createItem("node sibling", "NP", "a sibling that its readout used"),
  );
}
