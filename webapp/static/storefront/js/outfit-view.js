// Outfit results: the single store that matches the most garments, then one carousel per garment.

import { createButton, createElement } from "./dom.js";
import { formatDistance, formatGarmentName, formatPrice } from "./format.js";
import { createOpenStatusNodes, createStoreLinks } from "./offer-details.js";
import { selectGarment } from "./photo-preview.js";
import { createCardCarousel, createResultCard } from "./result-card.js";
import { isGoodMatch } from "./search-response.js";
import { state } from "./search-state.js";

/** Returns "" unless every result has a price in the same currency. */
function formatTotalPrice(results) {
  const { currency } = results[0];
  if (!results.every((result) => result.price !== null && result.currency === currency)) return "";
  const totalPrice = results.reduce((sum, result) => sum + result.price, 0);
  return `${formatPrice(totalPrice, currency)} together`;
}

function createSingleStoreSection(results, garmentCount) {
  if (results.length < 2) {
    return createElement("p", { className: "banner" }, "No shop has more than one of the pieces.");
  }
  const { retailer, offers } = results[0];
  const [offer] = offers;
  const coverage = results.length === garmentCount ? "every piece" : `${results.length} of the ${garmentCount} pieces`;
  const details = [formatDistance(offer.distance_km), offer.address, formatTotalPrice(results)];
  const summary = createElement(
    "div",
    {},
    createElement("h2", {}, `${offer.store_name} has a match for ${coverage}`),
    createElement("p", { className: "text-muted" }, details.filter(Boolean).join(" · ")),
    createElement("p", { className: "open-status" }, ...createOpenStatusNodes(offer)),
  );
  const header = createElement("div", { className: "section-header" }, summary, createStoreLinks(retailer, offer));
  const carousel = createCardCarousel(results.map((result) => createResultCard(result)));
  return createElement("section", { className: "single-store" }, header, carousel);
}

function createNoMatchNote(nearestMatch) {
  const distanceHint = nearestMatch
    ? ` The nearest good match is ${formatDistance(nearestMatch.offers[0].distance_km)} away.`
    : "";
  return createElement("p", { className: "text-muted" }, `Nothing close.${distanceHint}`);
}

function createGarmentSection(garments, garmentResults, createCards) {
  const { chosen: garmentIndex, results, nothing_close: hasNoGoodMatch, nearest_match: nearestMatch } = garmentResults;
  const garmentName = formatGarmentName(garments[garmentIndex]);
  const note = hasNoGoodMatch && createNoMatchNote(nearestMatch);
  const summary = createElement("div", {}, createElement("h2", {}, garmentName), note);
  const seeAllButton = createButton("See all", () => selectGarment(garmentIndex), {
    className: "small",
    ariaLabel: `See all: ${garmentName}`,
  });
  const header = createElement("div", { className: "section-header" }, summary, seeAllButton);
  const cards = createCards(hasNoGoodMatch ? results : results.filter(isGoodMatch));
  return createElement("section", {}, header, cards.length > 0 && createCardCarousel(cards));
}

/**
 * Returns the sections that display an outfit search's response.
 * @param {object} response
 * @param {function(object[]): Element[]} createCards Creates the cards for a list of results.
 */
export function createOutfitView({ garments, outfit, one_shop: singleStore }, createCards) {
  const sections = outfit.map((garmentResults) => createGarmentSection(garments, garmentResults, createCards));
  const matchedGarmentCount = outfit.filter((garmentResults) => !garmentResults.nothing_close).length;
  if (!singleStore || state.selectedStoreKey || matchedGarmentCount < 2) return sections;
  return [createSingleStoreSection(singleStore.results, outfit.length), ...sections];
}
