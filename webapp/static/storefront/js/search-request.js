// Builds and sends search requests. A photo is uploaded once per selection; later requests send its token instead.

import { ApiError, ErrorCode, postForm } from "./api.js";
import { getDepartment } from "./department.js";
import { getDistanceFields } from "./distance-controls.js";
import { getPhotoBlob, getSearchToken, saveSearchToken } from "./photo-store.js";
import { getPositionFields } from "./user-location.js";

const MAX_STORES_PER_RESULT = 12;
const RESULTS_PER_OUTFIT_GARMENT = 8;
const HTTP_GONE = 410;

const pendingUploads = new Map();

/** Returns the key under which a selection's token is stored. */
function getSelectionKey({ garment, outfit, box }) {
  if (box) return `box ${box}`;
  return outfit ? `outfit ${garment}` : `garment ${garment}`;
}

async function uploadPhoto(photoKey, selection, fields) {
  const photo = getPhotoBlob(photoKey);
  if (!photo) throw new ApiError("This tab no longer holds that photo. Choose it again.", { status: HTTP_GONE });
  const response = await postForm("search", { ...fields, photo, box: selection.box?.join(",") });
  // An outfit's token is also valid for each of its garments.
  const garmentSelections = (response.outfit ?? []).map(({ chosen }) => ({ garment: chosen }));
  saveSearchToken(photoKey, [selection, ...garmentSelections].map(getSelectionKey), response.token);
  return response;
}

async function searchByPhoto(photoKey, selection, fields, signal) {
  const selectionKey = getSelectionKey(selection);
  const uploadKey = `${photoKey} ${selectionKey}`;
  // Uploads are never aborted: a request for the same selection waits for the pending upload and reuses its token.
  await pendingUploads.get(uploadKey)?.catch(() => {});
  signal.throwIfAborted();

  const token = getSearchToken(photoKey, selectionKey);
  if (token) {
    try {
      return await postForm("search", { ...fields, token }, signal);
    } catch (error) {
      // A token becomes stale when the site's encoder or secret key changes. Fall back to an upload.
      if (error.code !== ErrorCode.STALE_TOKEN) throw error;
    }
  }
  const upload = uploadPhoto(photoKey, selection, fields);
  pendingUploads.set(uploadKey, upload);
  return upload.finally(() => pendingUploads.delete(uploadKey));
}

/**
 * Executes the search described by a search state and resolves to the API's response.
 * `isRefinement` marks a search that retailers' analytics have already counted.
 * @throws {ApiError}
 */
export async function fetchSearchResults({ photoKey, selection, text, filters, limit }, { isRefinement, signal }) {
  const fields = {
    ...filters,
    ...getPositionFields(),
    ...getDistanceFields(),
    department: getDepartment(),
    text,
    limit: selection.outfit ? RESULTS_PER_OUTFIT_GARMENT : limit,
    stores: MAX_STORES_PER_RESULT,
  };
  if (!photoKey) return postForm("search", { ...fields, again: isRefinement }, signal);
  const photoFields = { ...fields, garment: selection.garment, outfit: selection.outfit };
  return searchByPhoto(photoKey, selection, photoFields, signal);
}
