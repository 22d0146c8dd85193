// The shopper's location and its dialog: geolocation (requested only on a click), town autocomplete and units.

import { postForm } from "./api.js";
import { getSessionItem, setSessionItem } from "./browser-storage.js";
import { createButton, createElement, getElement, openDialog, setNotice } from "./dom.js";
import { formatDistance } from "./format.js";
import { getDistanceUnit, setDistanceUnit } from "./units.js";

const STORAGE_KEY = "place";
const AUTOCOMPLETE_DEBOUNCE_MS = 150;
const GEOLOCATION_OPTIONS = { timeout: 15_000, maximumAge: 60_000 };
/** A town further than this from every store is labelled with its area and that distance. */
const REMOTE_TOWN_KM = 30;
/** Shorter input is probably incomplete, so an empty suggestion list is not reported. */
const MIN_NOT_FOUND_LENGTH = 3;
const COORDINATE_PAIR_PATTERN = /^([-+]?\d+(?:\.\d+)?)\s*[,;\s]\s*([-+]?\d+(?:\.\d+)?)$/;

const locationButton = getElement("#location-button");
const clearButton = getElement("#clear-location");
const dialog = getElement("#location-dialog");
const townInput = getElement("#town-input");
const townStatus = getElement("#town-status");
const suggestionList = getElement("#town-suggestions");
const presetItems = [...suggestionList.children];

let autocompleteController = null;
let debounceTimer = null;
let locationListener = () => {};
let preferencesAtPageHide = null;

/** @returns {?{name: string, lat: (number | string), lon: (number | string)}} */
export function getUserLocation() {
  return getSessionItem(STORAGE_KEY);
}

export function hasUserLocation() {
  return Boolean(getUserLocation());
}

/** Returns the `lat` and `lon` request fields, which are undefined if no location is set. */
export function getPositionFields() {
  const userLocation = getUserLocation();
  return { lat: userLocation?.lat, lon: userLocation?.lon };
}

/** Sets the callback that runs when the location or the distance unit changes. */
export function onLocationChange(listener) {
  locationListener = listener;
}

export function openLocationDialog(errorMessage = "") {
  openDialog(dialog);
  setNotice(getElement("#location-error"), errorMessage);
}

function renderLocationControls() {
  const userLocation = getUserLocation();
  locationButton.querySelector("span").textContent = userLocation?.name ?? "Where are you?";
  locationButton.classList.toggle("has-location", Boolean(userLocation));
  clearButton.hidden = !userLocation;
  getElement(`#distance-units [value=${getDistanceUnit()}]`).checked = true;
}

function setUserLocation(userLocation) {
  setSessionItem(STORAGE_KEY, userLocation);
  dialog.close();
  renderLocationControls();
  locationListener();
}

function requestGeolocation({ currentTarget: button }) {
  const showError = (reason) => {
    button.ariaBusy = null;
    openLocationDialog(`${reason} Type a town instead.`);
    townInput.focus();
  };
  if (!isSecureContext) {
    showError("Browsers give a position only to sites on HTTPS, which this one isn’t.");
    return;
  }
  button.ariaBusy = true;
  navigator.geolocation.getCurrentPosition(
    ({ coords }) => {
      button.ariaBusy = null;
      setUserLocation({ name: "Near you", lat: coords.latitude, lon: coords.longitude });
    },
    (error) => {
      const isDenied = error.code === error.PERMISSION_DENIED;
      showError(isDenied ? "Your browser isn’t allowed to share your position." : "Your position couldn’t be found.");
    },
    GEOLOCATION_OPTIONS,
  );
}

/** Resolves to the towns matching `query`. A valid "latitude, longitude" pair is resolved without a request. */
async function searchTowns(query, signal) {
  const [, latitude, longitude] = (query.match(COORDINATE_PAIR_PATTERN) ?? []).map(Number);
  if (Math.abs(latitude) <= 90 && Math.abs(longitude) <= 180) {
    return [{ name: query, area: "Latitude and longitude", latitude, longitude }];
  }
  const { towns } = await postForm("towns", { name: query }, signal);
  return towns;
}

function createSuggestionItem({ name, area, latitude, longitude, km_to_shops: nearestStoreKm }) {
  const isRemote = nearestStoreKm > REMOTE_TOWN_KM;
  const userLocation = { name: isRemote ? `${name}, ${area}` : name, lat: latitude, lon: longitude };
  const caption = isRemote ? `${area} · ${formatDistance(nearestStoreKm)} from the nearest shop` : area;
  const button = createButton(createElement("b", {}, name), () => setUserLocation(userLocation));
  button.append(createElement("small", {}, caption));
  return createElement("li", {}, button);
}

/** Refreshes the suggestions, and resolves to whether any town matches the input. */
async function updateSuggestions() {
  clearTimeout(debounceTimer);
  autocompleteController?.abort();
  autocompleteController = new AbortController();
  const { signal } = autocompleteController;
  const query = townInput.value.trim();
  townStatus.textContent = query && !suggestionList.children.length ? "Looking…" : "";
  try {
    const towns = query ? await searchTowns(query, signal) : [];
    suggestionList.replaceChildren(...(query ? towns.map(createSuggestionItem) : presetItems));
    const isNotFound = query.length >= MIN_NOT_FOUND_LENGTH && !towns.length;
    townStatus.textContent = isNotFound ? "No town of that name is known. Try a larger one nearby." : "";
    return towns.length > 0;
  } catch (error) {
    if (!signal.aborted) townStatus.textContent = error.message;
    return false;
  }
}

function serializePreferences() {
  return JSON.stringify([getUserLocation(), getDistanceUnit()]);
}

townInput.oninput = () => {
  clearTimeout(debounceTimer);
  debounceTimer = setTimeout(updateSuggestions, AUTOCOMPLETE_DEBOUNCE_MS);
};
getElement("#town-form").onsubmit = async (event) => {
  event.preventDefault();
  if (await updateSuggestions()) suggestionList.querySelector("button").click();
};
getElement("#distance-units").onchange = ({ target }) => {
  setDistanceUnit(target.value);
  locationListener();
};
clearButton.onclick = () => setUserLocation(null);
for (const button of suggestionList.querySelectorAll("button")) {
  const { name, lat, lon } = button.dataset;
  button.onclick = () => setUserLocation({ name, lat, lon });
}
for (const button of document.querySelectorAll("[data-geolocate]")) button.onclick = requestGeolocation;
for (const button of document.querySelectorAll("[data-open-location]")) button.onclick = () => openLocationDialog();

// A page restored from the back/forward cache has missed any change made on another page.
addEventListener("pagehide", () => (preferencesAtPageHide = serializePreferences()));
addEventListener("pageshow", ({ persisted }) => {
  if (persisted && preferencesAtPageHide !== serializePreferences()) setUserLocation(getUserLocation());
});

renderLocationControls();
