// Fragments that describe an offer and its store, shared by result cards, the store map and the product page.

import { trackStoreEvent } from "./api.js";
import { cloneTemplate, createElement } from "./dom.js";
import { formatNextStatusChange, formatPrice, formatRelativeTime } from "./format.js";

const OPEN_STATUS_LABELS = {
  open: { text: "Open", variant: "success" },
  closed: { text: "Closed", variant: "danger" },
};
const AVAILABILITY_LABELS = {
  in_stock: { text: "In stock", variant: "success" },
  limited_availability: { text: "Few left", variant: "warning" },
  on_display_to_order: { text: "On display, to order", variant: "neutral" },
  unknown: { text: "Ask the shop", variant: "neutral" },
  out_of_stock: { text: "Not in stock here", variant: "neutral" },
};

function createStatusText({ text, variant }) {
  return createElement("b", { className: `status-text status-${variant}` }, text);
}

function createScreenReaderText(text) {
  return createElement("span", { className: "visually-hidden" }, text);
}

/** Returns the nodes of a price, followed by the struck-through regular price during a sale. */
export function createPriceNodes({ price, regular_price: regularPrice, currency }) {
  if (price === null) return [];
  const priceText = formatPrice(price, currency);
  if (regularPrice === null) return [priceText];
  return [
    createStatusText({ text: priceText, variant: "danger" }),
    " ",
    createElement("s", {}, createScreenReaderText("was "), formatPrice(regularPrice, currency)),
  ];
}

/** Returns the nodes of a line such as "Open until 20:00", or none if the opening hours are unknown. */
export function createOpenStatusNodes(offer) {
  const label = OPEN_STATUS_LABELS[offer.door];
  return label ? [createStatusText(label), ` ${formatNextStatusChange(offer)}`] : [];
}

export function createAvailabilityNodes({ availability, sizes }) {
  const statusText = createStatusText(AVAILABILITY_LABELS[availability]);
  if (!sizes.length) return [statusText];
  const sizeTags = sizes.flatMap((size) => [" ", createElement("span", { className: "size-tag" }, size)]);
  const sizeList = createElement("span", { className: "size-list" }, createScreenReaderText(" in sizes"), ...sizeTags);
  return [statusText, sizeList];
}

export function formatConfirmationTime({ availability, confirmed_at: confirmedAt }) {
  if (!confirmedAt) return "";
  return `${availability === "unknown" ? "Last confirmed" : "Confirmed"} ${formatRelativeTime(confirmedAt)}`;
}

/** The URL contains only the destination: the map app supplies the shopper's position. */
function buildDirectionsUrl({ latitude, longitude, address }) {
  if (latitude === null) return address && `https://www.openstreetmap.org/search?query=${encodeURIComponent(address)}`;
  const destination = `${latitude},${longitude}`;
  if (/Android/.test(navigator.userAgent)) return `geo:${destination}?q=${destination}`;
  if (/iPhone|iPad|Macintosh/.test(navigator.userAgent)) return `https://maps.apple.com/?daddr=${destination}`;
  return `https://www.openstreetmap.org/directions?route=%3B${destination}`;
}

/** Builds a `tel:` URL from the first number in `phone`, without separators or a "(0)" trunk prefix. */
function buildPhoneUrl(phone) {
  const firstNumber = phone?.replace("(0)", "").match(/\+?\d[\d\s()./-]{3,}/)?.[0];
  return firstNumber && `tel:${firstNumber.replace(/[^+\d]/g, "")}`;
}

/** Creates the directions, phone and website links of an offer's store, omitting those without a target. */
export function createStoreLinks(retailerName, offer) {
  const links = cloneTemplate("#store-links-template");
  links.querySelector(".directions-link").onclick = () => trackStoreEvent("navigated", retailerName, offer.store_code);
  const urlsBySelector = {
    ".directions-link": buildDirectionsUrl(offer),
    ".phone-link": buildPhoneUrl(offer.phone),
    ".website-link": offer.website,
  };
  for (const [selector, url] of Object.entries(urlsBySelector)) {
    const link = links.querySelector(selector);
    if (url) Object.assign(link, { href: url, ariaLabel: `${link.textContent}: ${offer.store_name}` });
    else link.remove();
  }
  return links;
}
