// The learning curves.

const CHART = { width: 400, height: 140, left: 36, right: 10, top: 8, bottom: 20 };

/** Returns round tick values that cover `min` to `max`, at least `minStep` apart. */
function computeTicks(min, max, minStep = 0) {
  const rawStep = Math.max((max - min) / 4 || Math.abs(max) / 4 || 1, minStep);
  const magnitude = 10 ** Math.floor(Math.log10(rawStep));
  const step = magnitude * [1, 2, 5, 10].find((factor) => factor * magnitude >= rawStep);
  const first = Math.floor(min / step);
  const count = Math.max(Math.ceil(max / step) - first, 1) + 1;
  return Array.from({ length: count }, (_, i) => Number(((first + i) * step).toPrecision(6)));
}

/**
 * Creates a linear axis.
 * @param {number[]} values The data on this axis.
 * @param {number[]} range The SVG coordinates of the domain's two ends.
 * @param {Object} options `minStep` as for `computeTicks`; `extendToTicks` rounds the domain.
 * @returns {{scale: Function, ticks: number[]}} `scale` maps a value to its coordinate.
 */
function createAxis(values, [rangeStart, rangeEnd], { minStep, extendToTicks }) {
  const [min, max] = [Math.min(...values), Math.max(...values)];
  const ticks = computeTicks(min, max, minStep);
  const [start, end] = extendToTicks ? [ticks[0], ticks.at(-1)] : [min, max];
  const scale = (value) =>
    rangeStart + (rangeEnd - rangeStart) * (end > start ? (value - start) / (end - start) : 0.5);
  return { scale, ticks: ticks.filter((tick) => start <= tick && tick <= end) };
}

/**
 * Creates a line chart by epoch, or returns null if there are no points.
 * @param {string} title
 * @param {Array[]} sources Up to three `[name, history, metric key]` triples.
 */
function createChart(title, sources) {
  const series = sources
    .map(([name, history, key]) => ({
      name,
      points: history.filter((row) => key in row).map((row) => [row.epoch, row[key]]),
    }))
    .filter(({ points }) => points.length);
  if (!series.length) return null;
  const allPoints = series.flatMap(({ points }) => points);
  const { scale: toX, ticks: xTicks } = createAxis(
    allPoints.map(([epoch]) => epoch),
    [CHART.left + 6, CHART.width - CHART.right],
    { minStep: 1 },
  );
  const { scale: toY, ticks: yTicks } = createAxis(
    allPoints.map(([, value]) => value),
    [CHART.height - CHART.bottom, CHART.top],
    { extendToTicks: true },
  );
  const createCurve = ({ name, points }, index) =>
    createSvg(
      "g",
      { class: `series-${index}` },
      createSvg("polyline", {
        points: points.map(([epoch, value]) => `${toX(epoch)},${toY(value)}`).join(" "),
      }),
      points.map(([epoch, value]) =>
        createSvg(
          "circle",
          { cx: toX(epoch), cy: toY(value), r: points.length > 30 ? 1.2 : 2.5 },
          createSvg("title", {}, `${name}, epoch ${epoch}: ${value.toPrecision(4)}`),
        ),
      ),
    );
  const createLegendItem = ({ name }, index) =>
    createHtml("span", { class: `series-${index}` }, name);
  const createTickLabel = (tick, x, y, anchor) =>
    createSvg("text", { x, y, "text-anchor": anchor }, `${tick}`);
  return createHtml(
    "figure",
    { class: "chart" },
    createHtml("figcaption", {}, title, series.length > 1 && series.map(createLegendItem)),
    createSvg(
      "svg",
      { viewBox: `0 0 ${CHART.width} ${CHART.height}`, role: "img", "aria-label": title },
      yTicks.map((tick) => [
        createSvg("path", { d: `M${CHART.left} ${toY(tick)}H${CHART.width}` }),
        createTickLabel(tick, CHART.left - 5, toY(tick) + 3.5, "end"),
      ]),
      xTicks.map((tick) => createTickLabel(tick, toX(tick), CHART.height - 4, "middle")),
      series.map(createCurve).reverse(),
    ),
  );
}

/** Creates the panel of learning curves for a run, or returns false if there is no history. */
function createCurvePanel({ history }) {
  const getRunSources = (key) => DATA.runs.map((run) => [run.name, run.history, key]);
  const metricSources = [
    ["F1", history, "f1"],
    ["precision", history, "precision"],
    ["recall", history, "recall"],
  ];
  const charts = [
    IS_COMPARISON
      ? createChart("Dev F1", getRunSources("f1"))
      : createChart("Dev scores", metricSources),
    createChart("Training loss", getRunSources("loss")),
  ];
  return charts.some(Boolean) && createPanel("Learning curves", "by epoch", charts);
}
