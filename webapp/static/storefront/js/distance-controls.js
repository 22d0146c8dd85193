// The search radius selector, and the slider that weights distance against similarity.

import { createElement, getElement } from "./dom.js";
import { formatDistance } from "./format.js";
import { refineSearch, state } from "./search-state.js";
import { getDistanceUnit, getKmPerUnit } from "./units.js";
import { hasUserLocation } from "./user-location.js";

const RADIUS_PRESETS_BY_UNIT = { km: [1, 2, 5, 10, 25, 50, 100], miles: [0.5, 1, 3, 5, 15, 30, 60] };
const DEFAULT_RADIUS_INDEX = 4;
/** Beyond the largest preset, a radius is a multiple of this many distance units. */
const LARGE_RADIUS_STEP = 50;
const DISTANCE_WEIGHTS = [
  { weight: 0.6, label: "Closest first" },
  { weight: 0.3, label: "Much closer" },
  { weight: 0.1, label: "A little closer" },
  { weight: 0.03, label: "Balanced" },
  { weight: 0.015, label: "A little more alike" },
  { weight: 0.005, label: "Much more alike" },
  { weight: 0, label: "Most alike first" },
];
const DEFAULT_WEIGHT_INDEX = 3;
const MAX_WEIGHT_INDEX = DISTANCE_WEIGHTS.length - 1;

const radiusSelect = getElement("#radius");
const weightSlider = getElement("#distance-weight");

function getRadiusPresetsKm() {
  return RADIUS_PRESETS_BY_UNIT[getDistanceUnit()].map((radius) => radius * getKmPerUnit());
}

function getWeightIndex() {
  return state.distanceWeightIndex ?? DEFAULT_WEIGHT_INDEX;
}

export function getRadiusKm() {
  return state.radiusKm ?? getRadiusPresetsKm()[DEFAULT_RADIUS_INDEX];
}

/** Returns the `radius_km` and `distance_weight` request fields, which mean nothing without a position. */
export function getDistanceFields() {
  if (!hasUserLocation()) return {};
  return { radius_km: getRadiusKm(), distance_weight: DISTANCE_WEIGHTS[getWeightIndex()].weight };
}

/** Returns " within 25 km" for the current radius, or "" if the shopper has no location. */
export function formatRadiusSuffix() {
  return hasUserLocation() ? ` within ${formatDistance(getRadiusKm())}` : "";
}

export function rankBySimilarityOnly() {
  refineSearch({ distanceWeightIndex: MAX_WEIGHT_INDEX });
}

/** Returns the smallest round radius, in km, that exceeds `distanceKm`. */
export function findEnclosingRadiusKm(distanceKm) {
  const presetKm = getRadiusPresetsKm().find((radiusKm) => radiusKm > distanceKm);
  const stepKm = LARGE_RADIUS_STEP * getKmPerUnit();
  return presetKm ?? (Math.floor(distanceKm / stepKm) + 1) * stepKm;
}

export function renderDistanceControls() {
  getElement("#location-prompt").hidden = hasUserLocation();
  getElement("#distance-controls").hidden = !hasUserLocation();

  const radiiKm = [...new Set([...getRadiusPresetsKm(), getRadiusKm()])].sort((a, b) => a - b);
  radiusSelect.replaceChildren(
    ...radiiKm.map((radiusKm) => createElement("option", { value: radiusKm }, `Within ${formatDistance(radiusKm)}`)),
  );
  radiusSelect.value = getRadiusKm();

  weightSlider.value = getWeightIndex();
  weightSlider.ariaValueText = DISTANCE_WEIGHTS[getWeightIndex()].label;
}

weightSlider.max = MAX_WEIGHT_INDEX;
weightSlider.oninput = () => refineSearch({ distanceWeightIndex: Number(weightSlider.value) });
radiusSelect.onchange = () => refineSearch({ radiusKm: Number(radiusSelect.value) });
