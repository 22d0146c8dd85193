// DOM construction. Strings are only ever inserted as text nodes, so retailer or shopper input cannot inject markup.

export function getElement(selector) {
  return document.querySelector(selector);
}

/** Creates an element with the given DOM properties. Falsy children are skipped. */
export function createElement(tagName, properties, ...children) {
  const element = Object.assign(document.createElement(tagName), properties);
  element.append(...children.filter(Boolean));
  return element;
}

export function createButton(label, onClick, properties) {
  return createElement("button", { type: "button", onclick: onClick, ...properties }, label);
}

/**
 * Clones a `<template>` and fills its slots. A slot whose content is falsy or empty is removed.
 * @param {string} templateSelector
 * @param {Object<string, *>} slots Maps a selector to a string, a node or an array of them.
 */
export function cloneTemplate(templateSelector, slots = {}) {
  const root = getElement(templateSelector).content.firstElementChild.cloneNode(true);
  for (const [selector, content] of Object.entries(slots)) {
    const slot = root.querySelector(selector);
    const children = [content].flat().filter(Boolean);
    if (children.length) slot.append(...children);
    else slot.remove();
  }
  return root;
}

/** Reuses equal nodes, because a click is lost if its target is replaced between pointerdown and pointerup. */
function reconcileChildren(parent, newChildren) {
  const staleChildren = new Set(parent.children);
  const children = newChildren.map((newChild) => {
    const equalChild = [...staleChildren].find((staleChild) => staleChild.isEqualNode(newChild));
    if (!equalChild) return newChild;
    staleChildren.delete(equalChild);
    equalChild.onclick = newChild.onclick;
    return equalChild;
  });
  for (const staleChild of staleChildren) staleChild.remove();
  children.forEach((child, index) => {
    if (child !== parent.children[index]) parent.insertBefore(child, parent.children[index] ?? null);
  });
}

/** Replaces the children of `parent`, skipping falsy ones, and restores focus to the control with the same `name`. */
export function updateChildren(parent, children) {
  const focusedName = parent.contains(document.activeElement) ? document.activeElement.name : undefined;
  reconcileChildren(parent, children.filter(Boolean));
  if (focusedName === undefined) return;
  const controls = [...parent.querySelectorAll("button, a, select")];
  const focusTarget = controls.find((control) => control.name === focusedName) ?? controls[0];
  focusTarget?.focus({ preventScroll: true });
}

/** Shows `message` in `notice`, or hides `notice` if `message` is empty. */
export function setNotice(notice, message) {
  notice.textContent = message;
  notice.hidden = !message;
}

/** Opens a modal dialog that closes on a click on its backdrop or on a `[data-close]` element. */
export function openDialog(dialog) {
  dialog.onclick = ({ target }) => {
    if (target === dialog || target.closest("[data-close]")) dialog.close();
  };
  if (!dialog.open) dialog.showModal();
}
