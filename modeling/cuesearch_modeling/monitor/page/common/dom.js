// Builds and updates elements. Strings only ever become text nodes, so users' text is never markup.

import { isolatePhrases } from "./direction.js";

export function byId(id) {
  return document.getElementById(id);
}

// Returns a new element, as in element("span.quiet", { title }, "text", child).
// A child that is null, undefined, false, 0 or "" is left out, so `condition && child` is an optional child.
export function element(tagAndClasses, properties, ...children) {
  const [tag, ...classes] = tagAndClasses.split(".");
  const node = Object.assign(document.createElement(tag), properties);
  node.classList.add(...classes);
  node.append(...toNodes(node, children));
  return node;
}

// Returns an element for one whole text of a user's, such as an ID, a label or a note. It runs in its own direction.
export function userText(text) {
  return element("bdi", {}, text);
}

// Returns the children as nodes for `parent`, without the empty ones.
function toNodes(parent, children) {
  return children.filter(Boolean).map((child) => {
    if (child instanceof Node) return child;
    // Outside a <bdi>, a string is the page's own sentence, which may quote several of a user's names.
    const text = String(child);
    return new Text(parent.localName === "bdi" ? text : isolatePhrases(text));
  });
}

// Gives `parent` these children, and keeps every element that need not change.
// One that is replaced would lose the focus, a selection, and a click between press and release.
export function updateChildren(parent, ...children) {
  const newNodes = toNodes(parent, children);
  const oldNodes = [...parent.childNodes];
  for (const [index, newNode] of newNodes.entries()) {
    const oldNode = oldNodes[index];
    if (!oldNode) parent.append(newNode);
    else if (oldNode.isEqualNode(newNode)) continue;
    else if (haveSameTagAndAttributes(oldNode, newNode)) updateChildren(oldNode, ...newNode.childNodes);
    else oldNode.replaceWith(newNode);
  }
  for (const oldNode of oldNodes.slice(newNodes.length)) oldNode.remove();
}

// Returns whether two nodes are elements that differ at most in their children.
function haveSameTagAndAttributes(oldNode, newNode) {
  if (!(oldNode instanceof Element) || oldNode.tagName !== newNode.tagName) return false;
  if (oldNode.attributes.length !== newNode.attributes.length) return false;
  return [...newNode.attributes].every(({ name, value }) => oldNode.getAttribute(name) === value);
}

// Shows items that have an `id` as the children of an element. Each item keeps its element for as long as it is shown.
export class KeyedList {
  #parent;
  #tag;
  #fill;
  #entries = new Map(); // by ID, in the order shown: { node, fillArguments }

  // `fill(node, item, ...context)` draws an item into its element, which has this `tag`.
  constructor(parent, tag, fill) {
    this.#parent = parent;
    this.#tag = tag;
    this.#fill = fill;
  }

  // Shows these items in this order. One is drawn again only if it is a new object, or the context has changed.
  show(items, ...context) {
    const previousEntries = this.#entries;
    this.#entries = new Map();
    for (const item of items) {
      const previous = previousEntries.get(item.id);
      const node = previous?.node ?? element(this.#tag);
      const fillArguments = [item, ...context];
      const isUnchanged = previous?.fillArguments.every((value, index) => value === fillArguments[index]);
      if (!isUnchanged) this.#fill(node, ...fillArguments);
      this.#entries.set(item.id, { node, fillArguments });
    }
    for (const [id, { node }] of previousEntries) {
      if (!this.#entries.has(id)) node.remove();
    }
    this.#putInOrder();
  }

  // Inserts the new elements, and moves those that are out of order.
  #putInOrder() {
    let next = this.#parent.firstChild;
    for (const { node } of this.#entries.values()) {
      if (node === next) next = next.nextSibling;
      else this.#parent.insertBefore(node, next);
    }
  }
}
