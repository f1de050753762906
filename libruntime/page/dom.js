// Makes elements. All that comes from the job enters the document as text nodes, never as markup.

/** @param {string} namespace */
const maker = (namespace) => (/** @type {string} */ spec, /** @type {Child[]} */ children = [],
    /** @type {Attributes} */ attributes = {}) => {
  const [tag, ...classes] = spec.split(".");
  const element = document.createElementNS(namespace, tag);
  if (classes.length) element.setAttribute("class", classes.join(" "));
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...children);
  return element;
};
export const html = maker("http://www.w3.org/1999/xhtml");
export const svg = maker("http://www.w3.org/2000/svg");
export const byId = (/** @type {string} */ id) => /** @type {HTMLElement} */ (document.getElementById(id));

/**
 * Changes only what differs, so that focus, selection and scrolling survive a poll.
 * @param {Element} parent @param {Child[]} children
 */
function patch(parent, children) {
  children.forEach((child, index) => {
    const wanted = typeof child === "string" ? new Text(child) : child;
    const present = parent.childNodes[index];
    if (!present) parent.append(wanted);
    else if (present.isEqualNode(wanted)) return;
    else if (present instanceof Element && wanted instanceof Element && present.tagName === wanted.tagName) {
      for (const name of present.getAttributeNames()) if (!wanted.hasAttribute(name)) present.removeAttribute(name);
      for (const {name, value} of wanted.attributes) present.setAttribute(name, value);
      patch(present, [...wanted.childNodes]);
    } else present.replaceWith(wanted);
  });
  while (parent.childNodes.length > children.length) parent.lastChild?.remove();
}

export const show = (/** @type {string} */ id, /** @type {Child[]} */ ...children) => patch(byId(id), children);
export const empty = (/** @type {string} */ text) => html("p.empty", [text]);

/** @param {number} share @param {string} tone @param {string} text */
export const meter = (share, tone, text) => html("span.meter", [
  svg("svg", [svg("rect.track", [], {width: 44, height: 6}), svg(`rect.${tone}`, [], {width: 44 * share, height: 6})],
      {width: 44, height: 6}), text]);
