// Reads the file again as soon as another encoding is selected. Otherwise "Import it" would ignore the selection.

const form = document.querySelector("#encoding-form");
form.addEventListener("change", () => form.requestSubmit());
