// Query inputs: camera, file picker, drag and drop, paste, example photos and the text field.

import { getElement, setNotice } from "./dom.js";
import { savePhoto } from "./photo-store.js";
import { focusResultsHeading } from "./results-heading.js";
import { hasQuery, MAIN_GARMENT_SELECTION, startSearch, state } from "./search-state.js";

const textForm = getElement("#text-search");
const textInput = textForm.querySelector("input");
const photoError = getElement("#photo-error");
const homeLink = getElement(".brand");

const TEXT_ONLY_PLACEHOLDER = textInput.placeholder;
const TEXT_WITH_PHOTO_PLACEHOLDER = "Add words: in red";

export const MAX_TEXT_LENGTH = textInput.maxLength;

export function clearPhotoError() {
  setNotice(photoError, "");
}

export function renderTextInput() {
  textInput.value = state.text;
  textInput.placeholder = state.photoKey ? TEXT_WITH_PHOTO_PLACEHOLDER : TEXT_ONLY_PLACEHOLDER;
}

export function focusTextInput() {
  textInput.focus();
}

export function openPhotoPicker() {
  getElement(".choose-photo input").click();
}

/** @param {Blob | Promise<Blob>} file */
async function startPhotoSearch(file) {
  try {
    const photoKey = await savePhoto(await file);
    startSearch({ photoKey, selection: MAIN_GARMENT_SELECTION, garmentCount: null });
    focusResultsHeading();
  } catch (error) {
    setNotice(photoError, error.message);
  }
}

function handleTextSubmit(event) {
  event.preventDefault();
  const text = textInput.value.trim();
  if (text === state.text) return;
  startSearch({ text });
  focusResultsHeading(); // Also dismisses the on-screen keyboard.
}

function handleResetClick(event) {
  if (event.ctrlKey || event.metaKey) return;
  event.preventDefault(); // Following a link to the current URL would reload the current search.
  if (hasQuery()) startSearch({ photoKey: null, selection: MAIN_GARMENT_SELECTION, filters: {}, isMapOpen: false });
  homeLink.focus();
}

function isFileDrag(event) {
  return event.dataTransfer.types.includes("Files");
}

for (const fileInput of document.querySelectorAll("#query-inputs [type=file]")) {
  fileInput.onchange = async () => {
    if (fileInput.files.length) await startPhotoSearch(fileInput.files[0]);
    fileInput.value = "";
  };
}
for (const exampleButton of document.querySelectorAll("#examples button")) {
  exampleButton.onclick = () => startPhotoSearch(fetch(exampleButton.value).then((response) => response.blob()));
}
photoError.onclick = clearPhotoError;
homeLink.onclick = handleResetClick;
getElement("#reset-search").onclick = handleResetClick;
textForm.onsubmit = handleTextSubmit;
textInput.oninput = () => {
  if (state.photoKey && state.text && !textInput.value) startSearch({ text: "" });
};

addEventListener("paste", ({ clipboardData }) => {
  if (clipboardData.files.length) startPhotoSearch(clipboardData.files[0]);
});
addEventListener("dragover", (event) => {
  if (!isFileDrag(event)) return;
  event.preventDefault();
  document.body.classList.add("is-drag-over");
});
addEventListener("dragleave", ({ relatedTarget }) => {
  if (!relatedTarget) document.body.classList.remove("is-drag-over");
});
addEventListener("drop", (event) => {
  document.body.classList.remove("is-drag-over");
  if (!isFileDrag(event)) return;
  event.preventDefault();
  startPhotoSearch(event.dataTransfer.files[0]);
});
