// The size, colour and price filter dialog. Each change is applied immediately, while the dialog stays open.

import { createButton, createElement, getElement, openDialog, updateChildren } from "./dom.js";
import { formatCount } from "./format.js";
import { getAllResults } from "./search-response.js";
import { clearFilters, state, toggleFilter, updateFilters } from "./search-state.js";

const dialog = getElement("#filter-dialog");
const form = getElement("#filter-form");
const colourSwatches = getElement("#colours").children;
const { size: sizeInput, min_price: minPriceInput, max_price: maxPriceInput, currency: currencySelect } = form.elements;

let sizeChoices = [];
const currencyFacet = new Set();

function createSizeChip(size) {
  return createButton(size, () => toggleFilter("size", size), { name: size, ariaPressed: state.filters.size === size });
}

export function renderFilterDialog() {
  const { filters } = state;
  for (const input of [sizeInput, minPriceInput, maxPriceInput]) input.value = filters[input.name] ?? "";
  updateChildren(getElement("#sizes"), sizeChoices.map(createSizeChip));
  for (const swatch of colourSwatches) swatch.ariaPressed = filters.colour === swatch.value;

  if (filters.currency) currencyFacet.add(filters.currency);
  currencySelect.replaceChildren(
    ...[...currencyFacet].map((code) => createElement("option", { selected: code === filters.currency }, code)),
  );
  currencySelect.hidden = !currencyFacet.size;
}

function formatApplyLabel(resultCount) {
  const isTotalUnknown = resultCount >= state.limit || state.selection.outfit;
  if (isTotalUnknown) return "Show results";
  return resultCount ? `Show ${formatCount(resultCount, "result")}` : "No results";
}

/** Updates the size and currency options, and the result count on the submit button, from a search response. */
export function updateFacets(response, { isRefinement }) {
  // Choosing a size narrows the results, and the other sizes must remain on offer.
  if (!(isRefinement && state.filters.size && sizeChoices.length)) sizeChoices = response.size_choices;
  const results = getAllResults(response);
  const currencies = [response.price_currency, ...results.map(({ currency }) => currency)];
  for (const currency of [...currencies, ...response.excluded_currencies]) {
    if (currency) currencyFacet.add(currency);
  }
  getElement("#apply-filters").textContent = formatApplyLabel(results.length);
  const isEditing = form.contains(document.activeElement) && document.activeElement.tagName !== "BUTTON";
  if (!isEditing) renderFilterDialog();
}

function applyFormValues() {
  const prices = [minPriceInput, maxPriceInput].map((input) =>
    input.validity.valid ? input.value.replace(",", ".") : "",
  );
  if (prices.every(Boolean)) prices.sort((a, b) => a - b);
  const [minPrice, maxPrice] = prices;
  updateFilters({
    size: sizeInput.value.trim(),
    min_price: minPrice,
    max_price: maxPrice,
    currency: prices.some(Boolean) && currencySelect.value,
  });
}

form.onchange = applyFormValues;
form.onsubmit = (event) => {
  event.preventDefault();
  dialog.close();
};
for (const swatch of colourSwatches) swatch.onclick = () => toggleFilter("colour", swatch.value);
getElement("#clear-filters").onclick = clearFilters;
getElement("#open-filters").onclick = () => openDialog(dialog);
