// Store form: sets the latitude and longitude from geolocation, a map marker or pasted coordinates.

import { createMap } from "../map.js";

const STREET_ZOOM = 17;
const WORLD_ZOOM = 2;
const WORLD_CENTRE = [30, 0];
const COORDINATE_DECIMALS = 6;
const GEOLOCATION_TIMEOUT_MS = 15_000;
const COORDINATE_PAIR_PATTERN = /^\s*(-?\d+\.\d+)[,\s]+(-?\d+\.\d+)\s*$/;

const geolocateButton = document.querySelector("#geolocate-button");
const openMapButton = document.querySelector("#open-map-button");
const statusMessage = document.querySelector("#position-status");
const { latitude: latitudeInput, longitude: longitudeInput, time_zone: timeZoneInput } = geolocateButton.form.elements;

let picker = null; // `{ map, marker }` once the map is open.

function setStatus(message) {
  statusMessage.textContent = message;
}

/** Returns `[latitude, longitude]` from the inputs, or null if either is not a number. */
function readPosition() {
  const position = [latitudeInput, longitudeInput].map((input) => parseFloat(input.value.replace(",", ".")));
  return position.every(Number.isFinite) ? position : null;
}

function updateMarker() {
  const position = readPosition();
  if (!picker || !position) return;
  const { map, marker } = picker;
  marker.setLatLng(position).addTo(map);
  if (!map.getBounds().contains(position)) map.panTo(position);
}

function handlePositionChange() {
  // The server derives an empty time zone from the new position.
  if (timeZoneInput.value === timeZoneInput.defaultValue) timeZoneInput.value = "";
  updateMarker();
}

function setPosition(latitude, longitude) {
  latitudeInput.value = latitude.toFixed(COORDINATE_DECIMALS);
  longitudeInput.value = longitude.toFixed(COORDINATE_DECIMALS);
  handlePositionChange();
}

function setPositionFromLatLng(latLng) {
  setPosition(latLng.lat, latLng.wrap().lng);
}

function requestGeolocation() {
  setStatus("Finding your position…");
  navigator.geolocation.getCurrentPosition(
    ({ coords }) => {
      setPosition(coords.latitude, coords.longitude);
      setStatus(`Position set, to within ${Math.max(1, Math.round(coords.accuracy))} m.`);
    },
    () => {
      const reason = isSecureContext ? "Your browser gave no position" : "Browsers give a position only over HTTPS";
      setStatus(`${reason}. Put a pin on the map instead.`);
    },
    { enableHighAccuracy: true, timeout: GEOLOCATION_TIMEOUT_MS },
  );
}

async function openMapPicker() {
  openMapButton.hidden = true;
  const { L, map, tileLayer } = await createMap(document.querySelector("#map"));
  const marker = L.marker([0, 0], { draggable: true, alt: "Your store" });
  picker = { map, marker };

  const position = readPosition();
  map.setView(position ?? WORLD_CENTRE, position ? STREET_ZOOM : WORLD_ZOOM);
  updateMarker();
  setStatus("Zoom in, and tap your door.");

  map.on("click", (event) => setPositionFromLatLng(event.latlng));
  map.on("keypress", (event) => {
    if (event.originalEvent.key === "Enter") setPositionFromLatLng(map.getCenter());
  });
  marker.on("dragend", () => setPositionFromLatLng(marker.getLatLng()));
  tileLayer.once("tileerror", () => setStatus("The map didn’t load. Use your own position, or type the numbers."));
}

/** Splits a pasted "latitude, longitude" pair, the format that map apps copy, across both inputs. */
function handlePaste(event) {
  const match = event.clipboardData.getData("text").match(COORDINATE_PAIR_PATTERN);
  if (!match) return;
  event.preventDefault();
  const [, latitude, longitude] = match;
  setPosition(Number(latitude), Number(longitude));
}

geolocateButton.addEventListener("click", requestGeolocation);
openMapButton.addEventListener("click", openMapPicker);
for (const input of [latitudeInput, longitudeInput]) {
  input.addEventListener("change", handlePositionChange);
  input.addEventListener("paste", handlePaste);
}
