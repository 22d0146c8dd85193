// The filter chip row: the department, active filters, two common toggles, and the query garment's attributes.

import { createButton, getElement, updateChildren } from "./dom.js";
import { capitalize, formatPrice } from "./format.js";
import { ATTRIBUTE_FILTERS, state, toggleFilter, updateFilters } from "./search-state.js";

const chipRow = getElement("#filter-chips");
const openFiltersButton = getElement("#open-filters");
const departmentSelector = chipRow.querySelector(".department-selector");
const ATTRIBUTE_LABELS = { solid: "plain", ...JSON.parse(chipRow.dataset.attributeLabels) };

function formatAttributeLabel(value) {
  return capitalize((ATTRIBUTE_LABELS[value] ?? value).replace(/^with /, ""));
}

function createFilterChip(name, value, label) {
  const isActive = state.filters[name] === value;
  return createButton(label, () => toggleFilter(name, value), { name: `${name} ${value}`, ariaPressed: isActive });
}

function formatPriceRange(minPrice, maxPrice, currency) {
  const [minText, maxText] = [minPrice, maxPrice].map((price) => price && formatPrice(Number(price), currency));
  if (minText && maxText) return `${minText} to ${maxText}`;
  return minText ? `From ${minText}` : `Up to ${maxText}`;
}

function createPriceChip({ min_price: minPrice, max_price: maxPrice, currency }) {
  if (!minPrice && !maxPrice) return null;
  const clearPrice = () => updateFilters({ min_price: null, max_price: null, currency: null });
  return createButton(formatPriceRange(minPrice, maxPrice, currency), clearPrice, { name: "price", ariaPressed: true });
}

function createAttributeChips(queryGarment) {
  const detectedAttributes = queryGarment?.region ? { ...queryGarment, colour: queryGarment.colours[0].name } : {};
  return ["colour", ...ATTRIBUTE_FILTERS].flatMap((name) => {
    const values = new Set([state.filters[name], detectedAttributes[name]].filter(Boolean));
    return [...values].map((value) => createFilterChip(name, value, formatAttributeLabel(value)));
  });
}

/** @param {?object} queryGarment The garment that was searched for; absent for an outfit or text-only search. */
export function renderFilterChips(queryGarment) {
  const { filters } = state;
  updateChildren(chipRow, [
    openFiltersButton,
    departmentSelector,
    filters.size && createFilterChip("size", filters.size, `Size ${filters.size}`),
    createPriceChip(filters),
    createFilterChip("open_now", true, "Open now"),
    createFilterChip("in_stock", true, "In stock"),
    ...createAttributeChips(queryGarment),
  ]);
  openFiltersButton.dataset.count = chipRow.querySelectorAll("[aria-pressed=true]").length || "";
}
