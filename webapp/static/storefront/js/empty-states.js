// Panels for a search that found no clothes, no good match or no results, or that failed, with their recovery actions.

import { ErrorCode } from "./api.js";
import { startCropping } from "./crop-box.js";
import { getDepartment } from "./department.js";
import { changeDepartment } from "./department-controls.js";
import { findEnclosingRadiusKm, formatRadiusSuffix, getRadiusKm, rankBySimilarityOnly } from "./distance-controls.js";
import { cloneTemplate, createButton, createElement } from "./dom.js";
import { formatDistance } from "./format.js";
import { getPhotoUrl } from "./photo-store.js";
import { focusTextInput, MAX_TEXT_LENGTH, openPhotoPicker } from "./query-input.js";
import { clearFilters, refineSearch, state } from "./search-state.js";
import { hasUserLocation, openLocationDialog } from "./user-location.js";

const HTTP_TOO_MANY_REQUESTS = 429;
const HTTP_INTERNAL_SERVER_ERROR = 500;
const HTTP_SERVICE_UNAVAILABLE = 503;
const THUMBNAIL_SIZE_PX = 160;

const RETRY_ACTION = { label: "Try again", run: refineSearch };
const CLEAR_FILTERS_ACTION = { label: "Clear the filters", run: clearFilters };
const CLEAR_DEPARTMENT_ACTION = { label: "Search all departments", run: () => changeDepartment(null) };
const DRAW_BOX_ACTION = { label: "Draw a box", run: startCropping };
const CHANGE_LOCATION_ACTION = { label: "Change the place", run: openLocationDialog };
const CHANGE_TEXT_ACTION = { label: "Change the words", run: focusTextInput };
const CHANGE_PHOTO_ACTION = { label: "Choose another photo", run: openPhotoPicker };
const RANK_BY_SIMILARITY_ACTION = { label: "Put the most alike first", run: rankBySimilarityOnly };

/** @param {{label: string, run: function()}[]} actions The first is the primary action. */
function createPanel(title, message, actions) {
  const buttons = actions.map(({ label, run }, index) =>
    createButton(label, () => run(), { className: index === 0 ? "primary" : "" }),
  );
  return cloneTemplate("#empty-state-template", { h2: title, p: message, ".button-group": buttons });
}

function createWidenRadiusAction(distanceKm) {
  const radiusKm = findEnclosingRadiusKm(distanceKm);
  return { label: `Look within ${formatDistance(radiusKm)}`, run: () => refineSearch({ radiusKm }) };
}

/** Points to a good match that lies outside the radius, or that the distance penalty ranked out of the results. */
function createNearestMatchPanel(result, secondaryActions) {
  const { distance_km: distanceKm, store_name: storeName } = result.offers[0];
  const isOutsideRadius = distanceKm > getRadiusKm();
  const title = `Nothing close${isOutsideRadius ? formatRadiusSuffix() : " among the nearest"}`;
  const distanceText = createElement("b", {}, `${formatDistance(distanceKm)} away`);
  const message = ["The nearest good match is ", distanceText, `, at ${storeName}.`];
  const primaryAction = isOutsideRadius ? createWidenRadiusAction(distanceKm) : RANK_BY_SIMILARITY_ACTION;

  const panel = createPanel(title, message, [primaryAction, ...secondaryActions]);
  const thumbnail = createElement("img", { src: `${result.picture}?side=${THUMBNAIL_SIZE_PX}`, alt: result.title });
  panel.querySelector(".icon").replaceWith(thumbnail);
  return panel;
}

/** Creates the panel for a response whose results are empty or all loose matches. */
export function createNoMatchPanel({ results, nearest_match: nearestMatch }) {
  const hasFilters = Object.keys(state.filters).length > 0;
  const department = getDepartment();
  const departmentSuffix = department ? ` for ${department}` : "";
  const filterActions = [hasFilters && CLEAR_FILTERS_ACTION, department && CLEAR_DEPARTMENT_ACTION].filter(Boolean);
  if (nearestMatch) return createNearestMatchPanel(nearestMatch, filterActions);
  if (results.length) {
    const qualifier = hasFilters ? " that passes these filters" : "";
    const message = `No shop has a good match${departmentSuffix}${qualifier}. These are the most alike.`;
    return createPanel("Nothing close", message, filterActions);
  }
  if (hasFilters) {
    const title = `Nothing${departmentSuffix}${formatRadiusSuffix()} passes these filters`;
    return createPanel(title, "Take one away, or clear them all.", filterActions);
  }
  if (department) {
    const title = `Nothing${departmentSuffix}${formatRadiusSuffix()}`;
    return createPanel(title, "Other departments may have a match.", filterActions);
  }
  if (hasUserLocation()) {
    const title = `No shops${formatRadiusSuffix()}`;
    return createPanel(title, "And none further away has a good match.", [CHANGE_LOCATION_ACTION]);
  }
  return createPanel("Nothing on offer", "The shops have listed nothing yet.", []);
}

/** Creates the panel for a photo in which no clothes were found. A box can be drawn only on a preview. */
export function createNoClothesPanel() {
  const title = "Is there a garment?";
  if (!getPhotoUrl(state.photoKey)) return createPanel(title, "Try a photo that shows it whole.", [CHANGE_PHOTO_ACTION]);
  const message = "Drag a box’s corners around it, or try another photo.";
  return createPanel(title, message, [DRAW_BOX_ACTION, CHANGE_PHOTO_ACTION]);
}

/** Returns a shopper-facing replacement for an error about the query text, whose API message names parameters. */
function getTextErrorMessage(code) {
  if (code === ErrorCode.TEXT_SEARCH_UNSUPPORTED) return "This site can’t search by words. Use a photo instead.";
  if (code !== ErrorCode.INVALID_TEXT) return null;
  if (state.text.length > MAX_TEXT_LENGTH) return `The text is too long: keep it to ${MAX_TEXT_LENGTH} characters.`;
  return 'Use words for what you do want, such as "blue" rather than "not red".';
}

function describeError({ status, code, message, retryAfterSeconds }) {
  const retryHint = retryAfterSeconds > 1 ? `Try again in ${retryAfterSeconds} seconds.` : "Try again in a moment.";
  if (status === HTTP_TOO_MANY_REQUESTS) {
    return { title: "Too many searches", message: `A lot have come from your address. ${retryHint}` };
  }
  if (status === HTTP_SERVICE_UNAVAILABLE && retryAfterSeconds) {
    return { title: "It’s busy here", message: `Many people are searching just now. ${retryHint}` };
  }
  if (status === HTTP_SERVICE_UNAVAILABLE) {
    return {
      title: "The shops aren’t ready yet",
      message: "This site can’t search just now. Try again in a few minutes.",
    };
  }
  const title = "That didn’t work";
  const textErrorMessage = getTextErrorMessage(code);
  if (textErrorMessage) return { title, message: textErrorMessage, action: CHANGE_TEXT_ACTION };
  if (status < HTTP_INTERNAL_SERVER_ERROR) return { title, message, action: CHANGE_PHOTO_ACTION };
  return { title, message };
}

export function createErrorPanel(error) {
  const { title, message, action = RETRY_ACTION } = describeError(error);
  const panel = createPanel(title, message, [action]);
  panel.role = "alert";
  return panel;
}
