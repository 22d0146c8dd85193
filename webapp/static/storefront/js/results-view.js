// The results panel: result cards, loading and error states, and the store map toggle.

import { createButton, createElement, getElement, setNotice } from "./dom.js";
import { createErrorPanel, createNoClothesPanel, createNoMatchPanel } from "./empty-states.js";
import { createOutfitView } from "./outfit-view.js";
import { createCardGrid, createResultCard } from "./result-card.js";
import { focusResultsHeading, renderResultsHeading, setResultsHeading } from "./results-heading.js";
import { getAllResults, getStoreKey, isGoodMatch, isLooseMatch } from "./search-response.js";
import { loadMoreResults, state, updateState } from "./search-state.js";

const SKELETON_CARD_COUNT = 8;
const MAX_RESULT_COUNT = 240;

const resultsContainer = getElement("#results");
const filterNotice = getElement("#filter-notice");
const storePanel = getElement("#store-panel");
const mapToggle = getElement("#map-toggle");

let currentResponse = null;

function replaceContent(children) {
  const hadFocus = resultsContainer.contains(document.activeElement);
  resultsContainer.replaceChildren(...children.filter(Boolean));
  if (hadFocus) focusResultsHeading();
}

/** If a store is selected on the map, creates cards only for its offers, with its own prices. */
function createCards(results) {
  if (!state.selectedStoreKey) return results.map((result) => createResultCard(result));
  return results.flatMap((result) =>
    result.offers
      .filter((offer) => getStoreKey(result, offer) === state.selectedStoreKey)
      .map((offer) => createResultCard(result, offer)),
  );
}

function createSingleGarmentView(response) {
  const { results, nothing_close: hasNoGoodMatch } = response;
  // Loose matches go last regardless of distance, so that a nearby shoe never outranks a dress in a dress search.
  const looseMatches = results.filter(isLooseMatch);
  const cards = createCards([...results.filter(isGoodMatch), ...looseMatches]);
  const hasNextPage = results.length >= state.limit && state.limit < MAX_RESULT_COUNT;
  const canLoadMore = hasNextPage && (hasNoGoodMatch || !looseMatches.length);
  return [
    hasNoGoodMatch ? createNoMatchPanel(response) : createElement("h2", { className: "visually-hidden" }, "Matches"),
    cards.length > 0 && createCardGrid(cards),
    canLoadMore && createButton("Show more", loadMoreResults, { id: "show-more" }),
  ];
}

/** Returns the results whose stores appear on the map: the good matches, or all results if there is none. */
function getMapResults() {
  const results = currentResponse ? getAllResults(currentResponse) : [];
  return results.some(isGoodMatch) ? results.filter(isGoodMatch) : results;
}

async function renderStorePanel() {
  const results = getMapResults().filter(({ offers }) => offers.length);
  const isOpen = state.isMapOpen && results.length > 0;
  mapToggle.ariaExpanded = isOpen;
  mapToggle.hidden = !results.length;
  storePanel.hidden = !isOpen;
  if (!isOpen) return;
  getElement("#map").hidden = false; // Reserves the map's space now, to avoid a layout shift when it loads.
  const { renderStoreMap } = await import("./store-map.js");
  renderStoreMap(results, (selectedStoreKey) => {
    updateState({ selectedStoreKey });
    renderResults(currentResponse);
  });
}

function clearStaleStoreSelection() {
  const storeKeys = getMapResults().flatMap((result) => result.offers.map((offer) => getStoreKey(result, offer)));
  if (state.selectedStoreKey && !storeKeys.includes(state.selectedStoreKey)) updateState({ selectedStoreKey: null });
}

export function renderResults(response) {
  if (response.no_clothes) {
    renderPlaceholder("No clothes found", "Nothing in the photo looks like a garment.", createNoClothesPanel());
    return;
  }
  currentResponse = response;
  clearStaleStoreSelection();
  const isLoadingMore = document.activeElement.id === "show-more";
  const previousCardCount = resultsContainer.querySelectorAll(".result-card").length;

  renderResultsHeading(response);
  setNotice(filterNotice, response.filter_notes.join(" "));
  replaceContent(response.outfit ? createOutfitView(response, createCards) : createSingleGarmentView(response));
  if (isLoadingMore && previousCardCount) {
    const firstNewLink = resultsContainer.querySelectorAll(".result-card a")[previousCardCount];
    firstNewLink?.focus({ preventScroll: true });
  }
  renderStorePanel();
}

function renderPlaceholder(title, summary, content) {
  currentResponse = null;
  setResultsHeading(title, summary);
  setNotice(filterNotice, "");
  replaceContent([content]);
  renderStorePanel();
}

export function renderLoadingState() {
  const skeletons = Array.from({ length: SKELETON_CARD_COUNT }, () => createElement("li", { className: "skeleton" }));
  const skeletonGrid = createCardGrid(skeletons);
  skeletonGrid.ariaHidden = true;
  const title = state.photoKey ? "Looking at your photo…" : `“${state.text}”`;
  renderPlaceholder(title, "Searching the shops…", skeletonGrid);
}

export function renderErrorState(error) {
  renderPlaceholder("The search didn’t finish", "", createErrorPanel(error));
}

mapToggle.onclick = () => {
  updateState({ isMapOpen: !state.isMapOpen, selectedStoreKey: null });
  renderResults(currentResponse);
  if (state.isMapOpen) storePanel.scrollIntoView({ block: "nearest" });
};
