// Entry point of the search page: executes the search whenever its state changes, and renders the response.

import { renderDepartmentControls } from "./department-controls.js";
import { renderDistanceControls } from "./distance-controls.js";
import { getElement } from "./dom.js";
import { renderFilterChips } from "./filter-chips.js";
import { renderFilterDialog, updateFacets } from "./filter-dialog.js";
import { renderGarments, renderPhoto } from "./photo-preview.js";
import { clearPhotoError, renderTextInput } from "./query-input.js";
import { setResultsHeading } from "./results-heading.js";
import { renderErrorState, renderLoadingState, renderResults } from "./results-view.js";
import { fetchSearchResults } from "./search-request.js";
import { hasQuery, onSearchChange, refineSearch, state } from "./search-state.js";
import { onLocationChange } from "./user-location.js";

const page = getElement("#search-page");

let searchController = null;
let queryGarment = null;

function resetView() {
  queryGarment = null;
  renderPhoto();
  renderTextInput();
  if (hasQuery()) renderLoadingState();
  else setResultsHeading("");
  scrollTo(0, 0);
}

function renderResponse(response, { isRefinement }) {
  queryGarment = response.outfit ? null : response.garments[response.chosen];
  renderGarments(response);
  renderFilterChips(queryGarment);
  updateFacets(response, { isRefinement });
  renderResults(response);
}

/** `isNavigation` is true for a new search or one restored from history, and false for a refinement. */
async function runSearch({ isNavigation }) {
  searchController?.abort();
  searchController = new AbortController();
  const { signal } = searchController;
  const savedScrollY = state.scrollY;

  page.className = hasQuery() ? "results-view" : "landing-view";
  clearPhotoError();
  renderDepartmentControls();
  if (isNavigation) resetView();
  if (!hasQuery()) return;
  renderFilterChips(queryGarment);
  renderFilterDialog();
  renderDistanceControls();

  page.classList.add(isNavigation ? "is-loading" : "is-refining");
  try {
    const response = await fetchSearchResults(state, { isRefinement: !isNavigation, signal });
    if (signal.aborted) return;
    renderResponse(response, { isRefinement: !isNavigation });
    if (isNavigation) scrollTo(0, savedScrollY);
    page.className = response.no_clothes ? "results-view has-no-clothes" : "results-view";
  } catch (error) {
    if (signal.aborted) return;
    renderErrorState(error);
    page.className = "results-view has-error";
  }
}

onSearchChange(runSearch);
onLocationChange(() => refineSearch({ selectedStoreKey: null }));
runSearch({ isNavigation: true });
