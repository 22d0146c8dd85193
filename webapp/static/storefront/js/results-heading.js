// The heading above the results, which names the query, and the summary line below it.

import { formatRadiusSuffix } from "./distance-controls.js";
import { getElement } from "./dom.js";
import { formatCount, formatGarmentName } from "./format.js";
import { getAllResults, isGoodMatch } from "./search-response.js";
import { state } from "./search-state.js";

const DEFAULT_DOCUMENT_TITLE = document.title;
const PAGE_NAME_PATTERN = /^[^·]+/; // The part of the document title before the site's name.

const heading = getElement("#results-heading");

/** Also sets the document title, so that searches can be told apart in the browser's history. */
export function setResultsHeading(title, summary = "") {
  heading.textContent = title;
  getElement("#results-summary").textContent = summary;
  // A replacer function prevents "$" in the title from being read as a substitution pattern.
  document.title = title
    ? DEFAULT_DOCUMENT_TITLE.replace(PAGE_NAME_PATTERN, () => `${title} `)
    : DEFAULT_DOCUMENT_TITLE;
}

export function focusResultsHeading() {
  heading.focus({ preventScroll: true });
}

function describeSelection({ garments, chosen: chosenIndex, outfit }) {
  if (outfit) return "The whole outfit";
  const garment = garments[chosenIndex];
  if (garment.region) return formatGarmentName(garment);
  return state.selection.box ? "The part in the box" : "The whole photo";
}

function formatTitle(response) {
  if (response.chosen === null) return `“${state.text}”`;
  const subject = describeSelection(response);
  return state.text ? `${subject}, “${state.text}”` : subject;
}

function formatMatchCount(response) {
  const goodMatchCount = getAllResults(response).filter(isGoodMatch).length;
  if (!goodMatchCount) return "No good matches";
  if (response.outfit) {
    const matchedGarmentCount = response.outfit.filter((garmentResults) => !garmentResults.nothing_close).length;
    return `Matches for ${matchedGarmentCount} of ${formatCount(response.outfit.length, "piece")}`;
  }
  if (goodMatchCount >= state.limit) return `The best ${goodMatchCount} matches`;
  return formatCount(goodMatchCount, "good match", "good matches");
}

function formatSummary(response) {
  const isUnrecognised = response.chosen !== null && !response.garments[response.chosen].region;
  const warning = isUnrecognised ? "No garment was recognised. " : "";
  return `${warning}${formatMatchCount(response)}${formatRadiusSuffix()}`;
}

export function renderResultsHeading(response) {
  setResultsHeading(formatTitle(response), formatSummary(response));
}
