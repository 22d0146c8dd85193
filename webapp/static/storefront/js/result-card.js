// Search result cards, and the grid and carousel that lay them out.

import { trackStoreEvent } from "./api.js";
import { cloneTemplate, createElement } from "./dom.js";
import { capitalize, formatCount, formatDistance } from "./format.js";
import {
  createAvailabilityNodes,
  createOpenStatusNodes,
  createPriceNodes,
  formatConfirmationTime,
} from "./offer-details.js";
import { getStoreKey } from "./search-response.js";

const SECONDARY_MOUSE_BUTTON = 2;
const CARD_ASPECT_RATIO = 4 / 5;
const ASPECT_RATIO_TOLERANCE = 0.07;
const MATCH_LEVEL_LABELS = { "very close": "Very close", similar: "Similar", loose: "Loose match" };

/** Crops an image whose aspect ratio is close to the card's, where letterboxing would leave thin bars. */
function handleImageLoad({ target: image }) {
  const aspectRatio = image.naturalWidth / image.naturalHeight;
  image.classList.toggle("cover", Math.abs(aspectRatio - CARD_ASPECT_RATIO) < ASPECT_RATIO_TOLERANCE);
}

function formatColour({ colour, colour_confirmed: isConfirmed }) {
  return colour && capitalize(colour) + (isConfirmed ? "" : " (colour not confirmed)");
}

/** Creates the card of `result` with the price and store of `offer`, which is undefined if it has no store. */
export function createResultCard(result, offer = result.offers[0]) {
  const otherStoreCount = result.store_count - 1;
  const card = cloneTemplate("#result-card-template", {
    a: result.title,
    ".product-brand": result.brand,
    ".match-badge": MATCH_LEVEL_LABELS[result.match],
    ".colour": formatColour(result),
    ".price": createPriceNodes(offer ?? result),
    ".store-name": offer?.store_name ?? result.retailer,
    ".distance": offer && formatDistance(offer.distance_km),
    ".open-status": offer && createOpenStatusNodes(offer),
    ".availability": offer && createAvailabilityNodes(offer),
    ".confirmation-time": offer && formatConfirmationTime(offer),
    ".other-stores": otherStoreCount > 0 && `Also in ${formatCount(otherStoreCount, "other shop")}`,
  });
  card.dataset.match = result.match;
  Object.assign(card.querySelector("img"), { src: result.picture, onload: handleImageLoad });

  const link = card.querySelector("a");
  link.href = result.page;
  if (offer) {
    card.dataset.storeKey = getStoreKey(result, offer);
    const trackOpen = ({ button }) => {
      if (button !== SECONDARY_MOUSE_BUTTON) trackStoreEvent("opened", result.retailer, offer.store_code);
    };
    link.addEventListener("click", trackOpen);
    link.addEventListener("auxclick", trackOpen);
  }
  return card;
}

export function createCardGrid(cards) {
  return createElement("ul", { className: "card-list" }, ...cards);
}

export function createCardCarousel(cards) {
  return createElement("ul", { className: "card-list carousel" }, ...cards);
}
