// New product form: previews the photo and pre-fills fields with the server's suggestions, preserving typed values.

const photoInput = document.querySelector("#photo");
const previewImage = document.querySelector("#photo-preview");
const statusMessage = document.querySelector("#suggestion-status");
const { form } = photoInput;

let previousSuggestions = {};

/** Overwrites only the fields that are empty or still contain the previous photo's suggestion. */
function applySuggestions(suggestions) {
  for (const [name, value] of Object.entries(suggestions)) {
    const input = form.elements[name];
    if (!input.value || input.value === previousSuggestions[name]) input.value = value;
  }
  previousSuggestions = suggestions;
}

function extractErrorMessage(errorPageHtml) {
  const alert = new DOMParser().parseFromString(errorPageHtml, "text/html").querySelector("[role=alert]");
  return alert?.textContent ?? "The photo couldn’t be looked at just now. Fill in the title yourself.";
}

async function handlePhotoChange() {
  const [file] = photoInput.files;
  previewImage.hidden = true;
  if (!file) return;
  URL.revokeObjectURL(previewImage.src);
  previewImage.src = URL.createObjectURL(file);
  statusMessage.textContent = "Looking at the photo…";

  const response = await fetch(form.dataset.suggestUrl, { method: "POST", body: new FormData(form) }).catch(() => null);
  const responseText = (await response?.text()) ?? "";
  if (file !== photoInput.files[0]) return; // Another photo was selected during the request.
  if (!response?.ok || response.redirected) {
    statusMessage.textContent = extractErrorMessage(responseText);
    return;
  }
  applySuggestions(JSON.parse(responseText));
  statusMessage.textContent = "Filled in from the photo. Change what isn’t right.";
}

document.querySelector("#camera-button").addEventListener("click", () => {
  photoInput.setAttribute("capture", "environment");
  photoInput.click();
});
for (const eventType of ["change", "cancel"]) {
  photoInput.addEventListener(eventType, () => photoInput.removeAttribute("capture"));
}
photoInput.addEventListener("change", handlePhotoChange);
previewImage.addEventListener("load", () => (previewImage.hidden = false));
