// Per-tab store of the most recent photos and their search tokens. Downscaling a photo also strips its metadata.

import { getSessionItem, setSessionItem } from "./browser-storage.js";

const PHOTO_LIST_KEY = "photos";
const MAX_PHOTO_COUNT = 5;
/** The limit on the photos' data URLs together. Browsers allow about 5 million characters, and tokens need some. */
const MAX_STORED_CHARACTERS = 4_000_000;
/** Larger than the server segments, because it crops shoes and bags from the photo's full resolution. */
const MAX_SIDE_PX = 2048;
const JPEG_QUALITY = 0.8;
const SIGNATURE_BYTES = 16;
/** Signatures of files that the server may decode when the browser cannot: HEIC, AVIF, TIFF, JPEG 2000, huge JPEG. */
const SERVER_DECODABLE_SIGNATURE = /^(.{4}ftyp(hei|hev|mif1|msf1|avi)|II\*\0|MM\0\*|\0\0\0\fjP|\xff\x4f\xff|\xff\xd8)/s;

/** Files that the browser could not decode, by photo key. They are uploaded unchanged and lost on reload. */
const originalFiles = new Map();

function getTokenStorageKey(photoKey) {
  return `${photoKey} tokens`;
}

async function downscaleToDataUrl(file) {
  const bitmap = await createImageBitmap(file);
  const scale = Math.min(1, MAX_SIDE_PX / Math.max(bitmap.width, bitmap.height));
  const canvas = document.createElement("canvas");
  canvas.width = Math.ceil(bitmap.width * scale);
  canvas.height = Math.ceil(bitmap.height * scale);
  const context = canvas.getContext("2d");
  context.fillStyle = "white"; // JPEG has no alpha channel.
  context.fillRect(0, 0, canvas.width, canvas.height);
  context.imageSmoothingQuality = "high";
  context.drawImage(bitmap, 0, 0, canvas.width, canvas.height);
  bitmap.close();
  return canvas.toDataURL("image/jpeg", JPEG_QUALITY);
}

function describeInvalidFile(signature) {
  if (!signature) return "That file is empty.";
  if (signature.startsWith("%PDF")) return "That is a PDF, not a photo.";
  return "That file isn’t a photo, or it is damaged.";
}

async function validateFileSignature(file) {
  const leadingBytes = new Uint8Array(await file.slice(0, SIGNATURE_BYTES).arrayBuffer());
  const signature = String.fromCharCode(...leadingBytes);
  if (!SERVER_DECODABLE_SIGNATURE.test(signature)) {
    throw new Error(`${describeInvalidFile(signature)} Choose a JPEG, PNG, WebP or HEIC picture.`);
  }
}

function evictPhoto(photoKey) {
  setSessionItem(photoKey, null);
  setSessionItem(getTokenStorageKey(photoKey), null);
  originalFiles.delete(photoKey);
}

/** Evicts the oldest photos until there is room for one of `newCharacterCount`, and returns the remaining keys. */
function evictOldestPhotos(newCharacterCount) {
  const photoKeys = [...(getSessionItem(PHOTO_LIST_KEY) ?? [])];
  const countCharacters = () =>
    photoKeys.reduce((sum, photoKey) => sum + (getPhotoUrl(photoKey)?.length ?? 0), newCharacterCount);
  while (photoKeys.length && (photoKeys.length >= MAX_PHOTO_COUNT || countCharacters() > MAX_STORED_CHARACTERS)) {
    evictPhoto(photoKeys.pop());
  }
  return photoKeys;
}

/**
 * Downscales and stores a photo, and resolves to its key.
 * @throws {Error} With a message for the shopper, if `file` is not a supported image.
 */
export async function savePhoto(file) {
  const photoKey = `photo ${Date.now()}`;
  const dataUrl = await downscaleToDataUrl(file).catch(() => null);
  if (!dataUrl) await validateFileSignature(file);

  setSessionItem(PHOTO_LIST_KEY, [photoKey, ...evictOldestPhotos(dataUrl?.length ?? 0)]);
  if (dataUrl) setSessionItem(photoKey, dataUrl);
  else originalFiles.set(photoKey, file);
  return photoKey;
}

/** Returns the photo's data URL, or null if it was evicted or the browser cannot decode it. */
export function getPhotoUrl(photoKey) {
  return getSessionItem(photoKey);
}

/** Returns the photo as a Blob to upload, or undefined if it is no longer stored. */
export function getPhotoBlob(photoKey) {
  const dataUrl = getPhotoUrl(photoKey);
  if (!dataUrl) return originalFiles.get(photoKey);
  const [, base64] = dataUrl.split(",");
  const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
  return new Blob([bytes], { type: "image/jpeg" });
}

/** Returns the search token for a selection in the photo, or undefined if that selection has not been searched. */
export function getSearchToken(photoKey, selectionKey) {
  return getSessionItem(getTokenStorageKey(photoKey))?.[selectionKey];
}

export function saveSearchToken(photoKey, selectionKeys, token) {
  const storageKey = getTokenStorageKey(photoKey);
  const newTokens = Object.fromEntries(selectionKeys.map((selectionKey) => [selectionKey, token]));
  setSessionItem(storageKey, { ...getSessionItem(storageKey), ...newTokens });
}
