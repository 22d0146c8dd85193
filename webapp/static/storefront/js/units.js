// The shopper's distance unit preference.

import { getSessionItem, setSessionItem } from "./browser-storage.js";
import { getElement } from "./dom.js";

const STORAGE_KEY = "units";
const KM_PER_MILE = 1.609344;

/** @returns {"km" | "miles"} The shopper's preference, or else the site's default. */
export function getDistanceUnit() {
  return getSessionItem(STORAGE_KEY) ?? getElement("#location-button").dataset.defaultUnit;
}

export function setDistanceUnit(unit) {
  setSessionItem(STORAGE_KEY, unit);
}

export function getKmPerUnit() {
  return getDistanceUnit() === "miles" ? KM_PER_MILE : 1;
}
