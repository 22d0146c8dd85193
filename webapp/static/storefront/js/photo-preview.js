// The query photo with its garment outlines, and the controls that select a garment, a crop or the whole outfit.

import { initCropBox, renderCropBox } from "./crop-box.js";
import { createButton, createElement, getElement, updateChildren } from "./dom.js";
import { capitalize, formatGarmentName } from "./format.js";
import { buildRectanglePath, buildRoundedPolygonPath, computeBoxArea, findInteriorPoint } from "./geometry.js";
import { getPhotoUrl } from "./photo-store.js";
import { startSearch, state, updateState } from "./search-state.js";

/** Extends far beyond the photo, so that the mask also dims the blurred backdrop. */
const DIM_MASK_BOX = [-9, -9, 9, 9];

const preview = getElement("#photo-preview");
const overlay = getElement("#photo svg");
const garmentMarkers = getElement("#garment-markers");
const garmentChips = getElement("#garment-chips");
const hint = getElement("#photo-hint");

let renderedPhotoKey = null;

function setSelection(selection) {
  if (JSON.stringify(selection) !== JSON.stringify(state.selection)) startSearch({ selection });
}

export function selectGarment(garmentIndex) {
  setSelection({ garment: garmentIndex });
}

/** Shows the current photo and, if it has changed, clears the previous photo's overlays. */
export function renderPhoto() {
  if (renderedPhotoKey === state.photoKey) return;
  renderedPhotoKey = state.photoKey;
  const photoUrl = state.photoKey && getPhotoUrl(state.photoKey);
  preview.hidden = !photoUrl;
  if (photoUrl) {
    for (const image of preview.querySelectorAll("img")) image.src = photoUrl;
  }
  for (const container of [overlay, garmentMarkers, garmentChips]) container.replaceChildren();
  hint.hidden = true;
  renderCropBox(null);
}

/** Returns the garments that can be requested by index. A crop may append an extra garment, which cannot. */
function getSelectableGarments({ garments, chosen: chosenIndex }) {
  const isLastChosen = chosenIndex === garments.length - 1;
  const count = state.garmentCount ?? (isLastChosen ? chosenIndex : garments.length);
  return garments.slice(0, count).map((garment, index) => ({ ...garment, index }));
}

function buildOutlinePath(garment) {
  return garment.outline.map(buildRoundedPolygonPath).join("");
}

function createPathElement(pathData, className) {
  const path = document.createElementNS(overlay.namespaceURI, "path");
  path.setAttribute("d", pathData);
  path.setAttribute("class", className);
  return path;
}

function createOutline(garment, isHighlighted) {
  const outline = createPathElement(buildOutlinePath(garment), "garment-outline");
  outline.classList.toggle("highlighted", isHighlighted);
  outline.dataset.garmentIndex = garment.index;
  return outline;
}

function createMarker(garment) {
  const [x, y] = findInteriorPoint(garment.outline[0]);
  const marker = createElement("span");
  marker.style.left = `${100 * x}%`;
  marker.style.top = `${100 * y}%`;
  marker.dataset.garmentIndex = garment.index;
  return marker;
}

/** Outlines the garments, dims everything but the selection, and puts a marker on each unselected garment. */
function renderOverlay(garments, selectedIndices) {
  const { box } = state.selection;
  const isSelected = (garment) => selectedIndices.includes(garment.index);
  // Smaller garments are drawn last, so that a top can be tapped inside a coat.
  const outlinedGarments = garments
    .filter(({ outline }) => outline.length)
    .sort((a, b) => computeBoxArea(b.box) - computeBoxArea(a.box));

  const cutoutPath = box ? buildRectanglePath(box) : outlinedGarments.filter(isSelected).map(buildOutlinePath).join("");
  const maskPath = cutoutPath && buildRectanglePath(DIM_MASK_BOX) + cutoutPath;
  overlay.replaceChildren(
    createPathElement(maskPath, "dim-mask"),
    ...outlinedGarments.map((garment) => createOutline(garment, !box && isSelected(garment))),
  );
  garmentMarkers.replaceChildren(...outlinedGarments.filter((garment) => !isSelected(garment)).map(createMarker));
}

function createSelectionChip(label, selection, isPressed) {
  return createButton(label, () => setSelection(selection), { name: label, ariaPressed: isPressed });
}

function renderGarmentChips(garments, { chosen: chosenIndex, outfit }) {
  const { box } = state.selection;
  const chips = garments.map((garment) => {
    const isPressed = !outfit && !box && garment.index === chosenIndex;
    return createSelectionChip(formatGarmentName(garment), { garment: garment.index }, isPressed);
  });
  if (garments.length > 1) {
    const outfitSelection = { garment: state.selection.garment ?? 0, outfit: true };
    chips.unshift(createSelectionChip("Whole outfit", outfitSelection, Boolean(outfit)));
  }
  updateChildren(garmentChips, garments.length > 1 || box ? chips : []);
}

function renderHint(chosenGarment, garmentCount) {
  const description = chosenGarment?.region ? `${capitalize(chosenGarment.description)}.` : "";
  const instruction = garmentCount > 1 ? "Pick another garment, or drag" : "Drag";
  getElement("#garment-description").textContent = description;
  getElement("#photo-instructions").textContent = `${instruction} a box around any part of the photo.`;
  hint.hidden = preview.hidden;
}

/** Renders the garments that a search response detected in the photo. */
export function renderGarments(response) {
  if (!state.photoKey) return;
  const { garments, chosen: chosenIndex, outfit } = response;
  const { box } = state.selection;
  if (!box) updateState({ garmentCount: garments.filter(({ region }) => region).length });

  const selectableGarments = getSelectableGarments(response);
  const chosenGarment = outfit ? null : garments[chosenIndex];
  renderOverlay(selectableGarments, outfit?.map(({ chosen }) => chosen) ?? [chosenIndex]);
  renderCropBox(outfit || response.no_clothes ? null : (box ?? chosenGarment.box));
  renderGarmentChips(selectableGarments, response);
  renderHint(chosenGarment, selectableGarments.length);
}

initCropBox({
  onTap(elements) {
    const garmentElement = elements.find((element) => element.dataset.garmentIndex);
    if (garmentElement) selectGarment(Number(garmentElement.dataset.garmentIndex));
  },
  onCrop(box) {
    setSelection({ box });
  },
});
