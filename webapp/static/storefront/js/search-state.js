// Search state store. The state is persisted in `history.state`, so Back, Forward and reload restore it.

const PAGE_SIZE = 24;

export const MAIN_GARMENT_SELECTION = { garment: 0 };
export const ATTRIBUTE_FILTERS = ["category", "pattern", "sleeve_length", "hem_length", "hem_type"];

const INITIAL_STATE = {
  photoKey: null, // The photo's key in photo-store.js.
  selection: MAIN_GARMENT_SELECTION, // The part of the photo: `{ garment }`, `{ garment, outfit }` or `{ box }`.
  garmentCount: null, // Garments detected in the photo; null until a response reports them.
  text: new URLSearchParams(location.search).get("q")?.trim() ?? "",
  filters: {}, // Keyed by API parameter name.
  radiusKm: null, // Null for the default.
  distanceWeightIndex: null, // The slider's position; null for the default.
  limit: PAGE_SIZE,
  isMapOpen: false,
  selectedStoreKey: null, // The store selected on the map.
  scrollY: 0,
};

/** Each state field's key in `history.state`. History entries outlive a deployment, so the keys must be stable. */
const HISTORY_KEYS = {
  photoKey: "photo",
  selection: "focus",
  garmentCount: "found",
  text: "text",
  filters: "filters",
  radiusKm: "radius",
  distanceWeightIndex: "balance",
  limit: "limit",
  isMapOpen: "map",
  selectedStoreKey: "shop",
  scrollY: "scroll",
};

/** The current state. Change it only through this module's functions. */
export let state = deserializeState(history.state);

let searchListener = () => {};

function serializeState() {
  return Object.fromEntries(Object.entries(HISTORY_KEYS).map(([field, key]) => [key, state[field]]));
}

function deserializeState(historyState) {
  if (!historyState) return INITIAL_STATE;
  return Object.fromEntries(Object.entries(HISTORY_KEYS).map(([field, key]) => [field, historyState[key]]));
}

/** Only a text-only search can be shared, so only it appears in the URL. */
function buildUrl() {
  return state.text && !state.photoKey ? `?${new URLSearchParams({ q: state.text })}` : location.pathname;
}

/**
 * Sets the callback that runs whenever the search must be executed.
 * @param {function({isNavigation: boolean})} listener `isNavigation` is false if the current search was refined.
 */
export function onSearchChange(listener) {
  searchListener = listener;
}

export function hasQuery() {
  return Boolean(state.photoKey || state.text);
}

/** Updates the current history entry without executing the search. */
export function updateState(changes) {
  state = { ...state, ...changes };
  history.replaceState(serializeState(), "", buildUrl());
}

/** Updates the current history entry, resets pagination and executes the search. */
export function refineSearch(changes = {}) {
  updateState({ limit: PAGE_SIZE, ...changes });
  searchListener({ isNavigation: false });
}

export function loadMoreResults() {
  refineSearch({ limit: state.limit + PAGE_SIZE });
}

/** Merges `changes` into the filters. A falsy value removes its filter. */
export function updateFilters(changes) {
  const activeFilters = Object.entries({ ...state.filters, ...changes }).filter(([, value]) => value);
  refineSearch({ filters: Object.fromEntries(activeFilters) });
}

export function toggleFilter(name, value) {
  updateFilters({ [name]: state.filters[name] === value ? null : value });
}

export function clearFilters() {
  refineSearch({ filters: {}, selectedStoreKey: null });
}

/** Executes a search in a new history entry, dropping the filters that described the previous garment. */
export function startSearch(changes) {
  saveScrollPosition();
  const retainedFilters = Object.entries(state.filters).filter(
    ([name]) => name !== "colour" && !ATTRIBUTE_FILTERS.includes(name),
  );
  state = {
    ...state,
    text: "",
    filters: Object.fromEntries(retainedFilters),
    limit: PAGE_SIZE,
    selectedStoreKey: null,
    scrollY: 0,
    ...changes,
  };
  history.pushState(serializeState(), "", buildUrl());
  searchListener({ isNavigation: true });
}

function saveScrollPosition() {
  updateState({ scrollY: window.scrollY });
}

history.scrollRestoration = "manual"; // The browser would restore the scroll position before the results have loaded.
addEventListener("scrollend", saveScrollPosition);
addEventListener("click", ({ target }) => {
  if (target.closest("a")) saveScrollPosition();
});
addEventListener("popstate", (event) => {
  if (!event.state && location.hash) {
    updateState({}); // The skip link created an entry without state.
    return;
  }
  state = deserializeState(event.state);
  searchListener({ isNavigation: true });
});
