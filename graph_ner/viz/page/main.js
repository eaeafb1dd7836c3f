// The entry point: event handlers, state updates and top-level rendering.

const form = getById("filters");
let selectedSentences = [];

/** Renders the counts of matching sentences and entities, and the chips that clear filters. */
function renderStatus() {
  const getMatches = (sentence) => sentence.views[state.run].entities.filter(matchesEntityFilter);
  // The false negative and false positive of a wrong type count once in the confusion matrix.
  const isCounted = (entity) => !state.cell || entity.isGold || entity.gold === NO_ENTITY;
  const entityCount =
    hasEntityFilter() && selectedSentences.flatMap(getMatches).filter(isCounted).length;
  const noun = entityCount === 1 ? "entity" : "entities";
  setChildren(
    getById("count"),
    selectedSentences.length < SENTENCES.length && `${formatInteger(selectedSentences.length)} of `,
    formatCount(SENTENCES.length, "sentence"),
    entityCount && `, ${formatInteger(entityCount)} matching ${noun}`,
    entityCount && IS_COMPARISON && ` of ${DATA.runs[state.run].name}`,
  );
  const createChip = (label, changes) =>
    createHtml("button", { type: "button", onclick: () => updateState(changes) }, label);
  setChildren(
    getById("chips"),
    state.cell && createChip(`${formatCellName(...state.cell.split(","))} ×`, { cell: "" }),
    (state.query || hasEntityFilter()) && createChip("Clear filters", EMPTY_FILTERS),
  );
}

/** Renders everything that depends on `state`. */
function renderPage() {
  for (const control of form.querySelectorAll("[name]")) {
    if (control.value !== state[control.name]) control.value = state[control.name];
  }
  selectedSentences = selectSentences();
  renderPanels();
  renderStatus();
  renderList(selectedSentences);
  renderViewer(selectedSentences);
}

/** Applies `changes` to `state`, on page 0 by default. Typing a query adds no history entry. */
function updateState(changes) {
  Object.assign(state, { page: "0" }, changes);
  writeUrlState(!("query" in changes) || "type" in changes);
  renderPage();
  document.querySelector("main").scrollIntoView();
}

/** Opens the viewer on `sentence` and moves the list to its page. Null closes the viewer. */
function setOpenSentence(sentence) {
  const wasOpen = Boolean(state.open);
  const page = sentence
    ? `${Math.floor(selectedSentences.indexOf(sentence) / PAGE_SIZE)}`
    : state.page;
  const hasPageChanged = page !== state.page;
  Object.assign(state, { open: sentence ? `${sentence.index}` : "", page });
  writeUrlState(!wasOpen);
  if (hasPageChanged) renderList(selectedSentences);
  if (sentence && wasOpen) {
    document.querySelector(`[data-index="${sentence.index}"]`).scrollIntoView({ block: "center" });
  }
  renderViewer(selectedSentences);
}

/** Handles the keyboard shortcuts: ← and → in the viewer, and / outside it. */
function onKeyDown(event) {
  if (event.altKey || event.ctrlKey || event.metaKey) return;
  const buttonId = state.open && { ArrowLeft: "previous", ArrowRight: "next" }[event.key];
  const isSearchShortcut = !state.open && event.key === "/" && event.target !== form.elements.query;
  if (buttonId) getById(buttonId).click();
  if (isSearchShortcut) form.elements.query.focus();
  if (buttonId || isSearchShortcut) event.preventDefault();
}

/** Populates the menus and the legends, and attaches the event handlers. */
function initializeControls() {
  for (const [name, options] of Object.entries(SELECT_OPTIONS)) {
    const elements = options.map(([value, label]) => createHtml("option", { value }, label));
    setChildren(form.elements[name], elements).hidden = options.length < 2;
  }
  const createLegendItem = (className, text) =>
    createHtml("span", { class: `bar ${className}` }, createHtml("b", {}, text));
  setChildren(
    getById("key"),
    DATA.hasGold && [
      createLegendItem("", "✓ correct"),
      createLegendItem("gold", "✗ gold only: FN"),
      createLegendItem("", "✗ predicted only: FP"),
    ],
  );
  renderTreeLegend();
  const viewer = getById("viewer");
  form.oninput = ({ target }) => updateState({ [target.name]: target.value });
  form.onsubmit = (event) => event.preventDefault();
  getById("fit").onchange = () => renderViewer(selectedSentences);
  getById("close").onclick = () => setOpenSentence(null);
  viewer.onclose = () => state.open && !viewer.open && setOpenSentence(null);
  viewer.onclick = ({ target }) => target === viewer && setOpenSentence(null);
  document.onkeydown = onKeyDown;
}

/** Renders the state that the URL fragment encodes. */
function renderFromUrl() {
  readUrlState();
  renderPage();
}

initializeControls();
renderFromUrl();
addEventListener("popstate", renderFromUrl);
addEventListener("resize", () => {
  renderList(selectedSentences);
  renderViewer(selectedSentences);
});
