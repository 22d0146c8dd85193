// The crop box on the photo: drawn by dragging, and resized by its corner handles with a pointer or the arrow keys.
// A box is `[left, top, right, bottom]` and a point is `[x, y]`, in fractions of the photo's width and height.

import { getElement } from "./dom.js";

const MIN_BOX_SIZE = 0.04;
const DRAG_THRESHOLD_PX = 8;
const KEYBOARD_STEP = 0.02;
const KEYBOARD_DEBOUNCE_MS = 600;
const CENTRE_BOX = [0.25, 0.25, 0.75, 0.75];
const PRIMARY_MOUSE_BUTTON = 0;
const ARROW_KEY_DIRECTIONS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const [LEFT, TOP, RIGHT, BOTTOM] = [0, 1, 2, 3];
const OPPOSITE_EDGES = { [LEFT]: RIGHT, [TOP]: BOTTOM, [RIGHT]: LEFT, [BOTTOM]: TOP };
/** The x and y edges that each handle moves, in the handles' DOM order. */
const HANDLE_EDGES = [
  [LEFT, TOP],
  [RIGHT, TOP],
  [LEFT, BOTTOM],
  [RIGHT, BOTTOM],
];

const photoContainer = getElement("#photo");
const boxElement = getElement("#crop-box");
const handles = [...boxElement.children];

let currentBox = null;
let keyboardTimer = null;

/** Clamps to [0, 1] and rounds to three decimals. */
function normalizeCoordinate(coordinate) {
  return Math.round(Math.min(1, Math.max(0, coordinate)) * 1000) / 1000;
}

function createBoxFromCorners([x1, y1], [x2, y2]) {
  return [Math.min(x1, x2), Math.min(y1, y2), Math.max(x1, x2), Math.max(y1, y2)];
}

function isLargeEnough([left, top, right, bottom]) {
  return right - left >= MIN_BOX_SIZE && bottom - top >= MIN_BOX_SIZE;
}

function getPointerPosition({ clientX, clientY }) {
  const { left, top, width, height } = photoContainer.getBoundingClientRect();
  return [normalizeCoordinate((clientX - left) / width), normalizeCoordinate((clientY - top) / height)];
}

/** Returns the edges that `element` moves, or undefined if it is not a handle. */
function getHandleEdges(element) {
  return HANDLE_EDGES[handles.indexOf(element)];
}

/** Shows the crop box at `box`, or hides it if `box` is null. */
export function renderCropBox(box) {
  currentBox = box;
  boxElement.hidden = !box;
  if (!box) return;
  const [left, top, right, bottom] = box;
  // The minimum inset prevents the photo's edge from clipping a handle.
  const insets = [top, 1 - right, 1 - bottom, left].map((inset) => `max(${100 * inset}%, .5rem)`);
  boxElement.style.inset = insets.join(" ");
}

/** Shows a box in the middle of the photo and focuses a handle. No search starts until the shopper moves one. */
export function startCropping() {
  renderCropBox(CENTRE_BOX);
  photoContainer.scrollIntoView({ block: "nearest" });
  handles[0].focus({ preventScroll: true });
}

function handlePointerDown(downEvent, onTap, onCrop) {
  if (downEvent.button !== PRIMARY_MOUSE_BUTTON) return;
  const initialBox = currentBox;
  const edges = getHandleEdges(downEvent.target);
  const anchor = edges ? edges.map((edge) => initialBox[OPPOSITE_EDGES[edge]]) : getPointerPosition(downEvent);

  const handleMove = (moveEvent) => {
    const distancePx = Math.hypot(moveEvent.clientX - downEvent.clientX, moveEvent.clientY - downEvent.clientY);
    if (currentBox === initialBox && distancePx < DRAG_THRESHOLD_PX) return;
    photoContainer.classList.add("is-dragging");
    renderCropBox(createBoxFromCorners(anchor, getPointerPosition(moveEvent)));
  };
  const handleEnd = ({ type, clientX, clientY }) => {
    Object.assign(photoContainer, { onpointermove: null, onpointerup: null, onpointercancel: null });
    photoContainer.classList.remove("is-dragging");
    const isReleased = type === "pointerup";
    if (isReleased && currentBox === initialBox) onTap(document.elementsFromPoint(clientX, clientY));
    else if (isReleased && isLargeEnough(currentBox)) onCrop(currentBox);
    else renderCropBox(initialBox);
  };
  photoContainer.setPointerCapture(downEvent.pointerId);
  Object.assign(photoContainer, { onpointermove: handleMove, onpointerup: handleEnd, onpointercancel: handleEnd });
}

function handleKeyDown(event, onCrop) {
  const direction = ARROW_KEY_DIRECTIONS[event.key];
  if (!direction) return;
  event.preventDefault();
  const resizedBox = [...currentBox];
  getHandleEdges(event.target).forEach((edge, axis) => {
    resizedBox[edge] = normalizeCoordinate(currentBox[edge] + KEYBOARD_STEP * direction[axis]);
  });
  if (!isLargeEnough(resizedBox)) return;
  renderCropBox(resizedBox);
  clearTimeout(keyboardTimer);
  keyboardTimer = setTimeout(() => onCrop(resizedBox), KEYBOARD_DEBOUNCE_MS);
}

/**
 * Attaches the pointer and keyboard handlers.
 * @param {object} callbacks
 * @param {function(Element[])} callbacks.onTap Receives the elements under a press that did not become a drag.
 * @param {function(number[])} callbacks.onCrop Receives the box when a drag or a run of key presses ends.
 */
export function initCropBox({ onTap, onCrop }) {
  photoContainer.onpointerdown = (event) => handlePointerDown(event, onTap, onCrop);
  boxElement.onkeydown = (event) => handleKeyDown(event, onCrop);
}
