// DOM construction, text measurement and number formatting.

const SVG_NAMESPACE = "http://www.w3.org/2000/svg";
const FONT_FAMILY = getComputedStyle(document.body).fontFamily;
const measureContext = document.createElement("canvas").getContext("2d");
const textWidthCache = new Map();

/** Returns the element with this `id`. */
const getById = (id) => document.getElementById(id);

/** Returns the maximum of non-negative `numbers`, or 0. Unlike a spread, it has no length limit. */
const getMax = (numbers) => numbers.reduce((a, b) => Math.max(a, b), 0);

/** Formats `value` with thousands separators. */
const formatInteger = (value) => value.toLocaleString("en");

/** Formats `count` followed by `noun`, pluralised if necessary. */
const formatCount = (count, noun) => `${formatInteger(count)} ${noun}${count === 1 ? "" : "s"}`;

/** Formats an integer `percent` as a probability with two decimals. */
const formatProbability = (percent) => (percent / 100).toFixed(2);

/** Joins the truthy `classNames` into the value of a `class` attribute. */
const joinClasses = (...classNames) => classNames.filter(Boolean).join(" ");

/** Appends "px" to each value of `lengths`, which maps CSS properties to numbers. */
const toPixels = (lengths) =>
  Object.fromEntries(Object.entries(lengths).map(([name, value]) => [name, `${value}px`]));

/**
 * Replaces the children of `element`. Strings become text nodes: nothing is parsed as HTML.
 * @param {Element} element
 * @param {...*} children Nodes, strings or nested arrays of them. Falsy values are skipped.
 * @returns {Element} `element`.
 */
function setChildren(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat(Infinity)) if (child) element.append(child);
  return element;
}

/**
 * Sets the attributes and children of a new element, and returns it.
 * @param {Element} element
 * @param {Object} attributes `style` maps CSS properties to values, and a name that starts with
 *   "on" is an event handler. Undefined values are skipped.
 * @param {Array} children As for `setChildren`.
 */
function initializeElement(element, { style = {}, ...attributes }, children) {
  for (const [name, value] of Object.entries(style)) element.style.setProperty(name, value);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element[name] = value;
    else if (value !== undefined) element.setAttribute(name, value);
  }
  return setChildren(element, children);
}

/** Creates the HTML element `tag`, with `attributes` and `children` as in `initializeElement`. */
const createHtml = (tag, attributes, ...children) =>
  initializeElement(document.createElement(tag), attributes, children);

/** Creates the SVG element `tag`, with `attributes` and `children` as in `initializeElement`. */
const createSvg = (tag, attributes, ...children) =>
  initializeElement(document.createElementNS(SVG_NAMESPACE, tag), attributes, children);

/** Returns the width of `text` in pixels. `font` is a CSS font shorthand without the family. */
function measureText(text, font) {
  const key = `${font} ${text}`;
  if (!textWidthCache.has(key)) {
    measureContext.font = `${font} ${FONT_FAMILY}`;
    textWidthCache.set(key, measureContext.measureText(text).width);
  }
  return textWidthCache.get(key);
}
