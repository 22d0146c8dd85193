// Map and list of the stores that have matches, loaded on demand. Selecting a store filters the result cards;
// hovering or focusing a card highlights its store's marker.

import { createMap } from "../../map.js";
import { createButton, createElement, getElement, updateChildren } from "./dom.js";
import { formatCount, formatDistance } from "./format.js";
import { createOpenStatusNodes } from "./offer-details.js";
import { getStoreKey } from "./search-response.js";
import { state } from "./search-state.js";
import { getUserLocation } from "./user-location.js";

const MAX_FIT_ZOOM = 16;
const MARKER_SIZE_PX = 32;
const Z_INDEX_OFFSETS = { user: -1000, collapsed: 0, normal: 1000, highlighted: 2000 };

const mapContainer = getElement("#map");
const storeList = getElement("#store-panel ul");
const loadErrorNotice = getElement("#store-panel .notice");
const markersByStoreKey = new Map();

let mapPromise = null;
let fittedPositionsKey = null;

/** Returns one entry per store, with its `key` and `matchCount`, ordered by distance and then by match count. */
function groupOffersByStore(results) {
  const storesByKey = new Map();
  for (const result of results) {
    for (const offer of result.offers) {
      const key = getStoreKey(result, offer);
      const matchCount = (storesByKey.get(key)?.matchCount ?? 0) + 1;
      storesByKey.set(key, { ...offer, key, matchCount });
    }
  }
  return [...storesByKey.values()].sort((a, b) => a.distance_km - b.distance_km || b.matchCount - a.matchCount);
}

/** Highlights the markers of the selected store and of `activeStoreKey`, which may be null. */
function highlightMarkers(activeStoreKey) {
  for (const [storeKey, marker] of markersByStoreKey) {
    const { classList } = marker.getElement();
    const isHighlighted = storeKey === activeStoreKey || storeKey === state.selectedStoreKey;
    classList.toggle("highlighted", isHighlighted);
    const baseOffset = classList.contains("collapsed") ? Z_INDEX_OFFSETS.collapsed : Z_INDEX_OFFSETS.normal;
    marker.setZIndexOffset(isHighlighted ? Z_INDEX_OFFSETS.highlighted : baseOffset);
  }
}

/** Collapses to a dot each marker that would overlap the marker of a store earlier in the list. */
function declutterMarkers(map) {
  const occupiedPoints = [];
  for (const marker of markersByStoreKey.values()) {
    const point = map.latLngToLayerPoint(marker.getLatLng());
    const isOverlapping = occupiedPoints.some((occupiedPoint) => occupiedPoint.distanceTo(point) < MARKER_SIZE_PX);
    marker.getElement().classList.toggle("collapsed", isOverlapping);
    if (!isOverlapping) occupiedPoints.push(point);
  }
  highlightMarkers(null);
}

function createStoreItem(store, toggleStore) {
  const storeLine = createElement(
    "span",
    { className: "store-line" },
    createElement("b", {}, store.store_name),
    createElement("b", {}, formatDistance(store.distance_km)),
  );
  const button = createButton(storeLine, () => toggleStore(store), {
    name: store.key,
    ariaPressed: store.key === state.selectedStoreKey,
  });
  const matchCountText = formatCount(store.matchCount, "match", "matches");
  const openStatusNodes = createOpenStatusNodes(store);
  button.append(createElement("small", {}, matchCountText, openStatusNodes.length > 0 && " · ", ...openStatusNodes));
  button.dataset.storeKey = store.key;
  return createElement("li", {}, button);
}

async function initMap() {
  const { L, map, tileLayer } = await createMap(mapContainer);
  tileLayer.on("tileerror tileload", ({ type }) => (loadErrorNotice.hidden = type === "tileload"));
  map.on("zoomend", () => declutterMarkers(map));
  map.scrollWheelZoom.disable();
  return { L, map, markerLayer: L.layerGroup().addTo(map) };
}

/** The viewport depends only on the stores, so that tile requests do not reveal the shopper's position. */
function fitViewport(map, stores) {
  const positions = stores.map(({ latitude, longitude }) => [latitude, longitude]);
  const positionsKey = String(positions);
  map.invalidateSize();
  if (positionsKey === fittedPositionsKey) return;
  map.fitBounds(positions, { padding: [MARKER_SIZE_PX, MARKER_SIZE_PX], maxZoom: MAX_FIT_ZOOM, animate: false });
  fittedPositionsKey = positionsKey;
}

function renderMarkers({ L, map, markerLayer }, stores, toggleStore) {
  const addMarker = (position, className, html, options) => {
    const icon = L.divIcon({ className, html, iconSize: [MARKER_SIZE_PX, MARKER_SIZE_PX] });
    // Markers are not focusable, because the store list gives keyboard access to the same actions.
    return L.marker(position, { icon, keyboard: false, ...options }).addTo(markerLayer);
  };
  fitViewport(map, stores);
  markerLayer.clearLayers();
  markersByStoreKey.clear();

  const userLocation = getUserLocation();
  if (userLocation) {
    const options = { interactive: false, zIndexOffset: Z_INDEX_OFFSETS.user };
    addMarker([userLocation.lat, userLocation.lon], "user-marker", "", options);
  }
  for (const store of stores) {
    const marker = addMarker([store.latitude, store.longitude], "store-marker", String(store.matchCount));
    marker.on("click", () => toggleStore(store));
    const tooltip = createElement("span", {}, store.store_name); // Leaflet would parse a string as HTML.
    marker.bindTooltip(tooltip, { direction: "top", offset: [0, -MARKER_SIZE_PX / 2] });
    markersByStoreKey.set(store.key, marker);
  }
  declutterMarkers(map);

  const selectedMarker = markersByStoreKey.get(state.selectedStoreKey);
  if (selectedMarker) {
    selectedMarker.openTooltip();
    map.panInside(selectedMarker.getLatLng(), { padding: [3 * MARKER_SIZE_PX, 2 * MARKER_SIZE_PX] });
  }
}

/**
 * Renders the stores of `results` in the list and, if they have a position, on the map.
 * @param {object[]} results
 * @param {function(?string)} onSelect Receives the selected store's key, or null when it is deselected.
 */
export async function renderStoreMap(results, onSelect) {
  const stores = groupOffersByStore(results);
  const toggleStore = ({ key }) => onSelect(key === state.selectedStoreKey ? null : key);
  const storeItems = stores.map((store) => createStoreItem(store, toggleStore));
  updateChildren(storeList, storeItems);
  storeList.querySelector("[aria-pressed=true]")?.scrollIntoView({ block: "nearest", inline: "nearest" });

  const locatedStores = stores.filter(({ latitude }) => latitude !== null);
  mapContainer.hidden = !locatedStores.length;
  if (!locatedStores.length) return;
  mapPromise ??= initMap();
  const mapContext = await mapPromise.catch(() => null);
  if (mapContext) {
    renderMarkers(mapContext, locatedStores, toggleStore);
  } else {
    mapPromise = null; // Lets the next render retry.
    mapContainer.hidden = true;
    loadErrorNotice.hidden = false;
  }
}

function findStoreKey(element) {
  return element.closest("[data-store-key]")?.dataset.storeKey;
}

for (const eventType of ["pointerover", "focusin"]) {
  getElement("#results-panel").addEventListener(eventType, ({ target }) => {
    highlightMarkers(findStoreKey(target) ?? findStoreKey(document.activeElement));
  });
}
