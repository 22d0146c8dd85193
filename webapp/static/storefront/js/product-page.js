// Entry point of the product page: stores ordered by distance, similar products, sharing and back navigation.

import { postForm } from "./api.js";
import { getDepartment } from "./department.js";
import { cloneTemplate, createElement, getElement, setNotice } from "./dom.js";
import { formatDistance } from "./format.js";
import {
  createAvailabilityNodes,
  createOpenStatusNodes,
  createPriceNodes,
  createStoreLinks,
  formatConfirmationTime,
} from "./offer-details.js";
import { createCardGrid, createResultCard } from "./result-card.js";
import { getPositionFields, hasUserLocation, onLocationChange } from "./user-location.js";

const SIMILAR_PRODUCT_COUNT = 12;
const UNLIMITED_RADIUS_KM = 20_100; // More than half of the Earth's circumference.

const { id: productId, retailer: retailerName, colour, department: productDepartment } = getElement("#product").dataset;
const storeNotice = getElement("#store-list-notice");

let requestController = null;

function isAvailable(store) {
  return store.availability !== "out_of_stock";
}

function createStoreItem(store, product) {
  const item = cloneTemplate("#store-item-template", {
    h3: store.store_name,
    ".distance": formatDistance(store.distance_km),
    ".address": [store.address, store.unit].filter(Boolean).join(" · "),
    ".availability": createAvailabilityNodes(store),
    ".confirmation-time": formatConfirmationTime(store),
    ".price": store.price !== product.price && createPriceNodes(store),
    ".open-status": store.door === "unknown" ? "Opening hours" : createOpenStatusNodes(store),
    ".opening-hours": store.hours?.replaceAll("; ", "\n"),
  });
  if (!store.hours) item.querySelector("details").remove();
  item.classList.toggle("out-of-stock", !isAvailable(store));
  item.append(createStoreLinks(retailerName, store));
  return item;
}

async function loadStores(signal) {
  const fields = { id: productId, retailer: retailerName, colour, ...getPositionFields() };
  const product = await postForm("product", fields, signal);
  const availableStores = product.branches.filter(isAvailable);
  const soldOutStores = product.branches.filter((store) => !isAvailable(store));
  const storeItems = [...availableStores, ...soldOutStores].map((store) => createStoreItem(store, product));

  getElement("#price").replaceChildren(...createPriceNodes(product));
  getElement("#store-list").replaceChildren(...storeItems);
  getElement("#location-prompt").hidden = hasUserLocation() || !availableStores.length;
  const unavailableMessage = soldOutStores.length
    ? "No branch has it just now."
    : `${retailerName} lists no shop to visit.`;
  setNotice(storeNotice, availableStores.length ? "" : unavailableMessage);
}

/** Returns the shopper's department if the product is for any adult. With null, the API applies the product's own. */
function getSimilarProductsDepartment() {
  const department = getDepartment();
  return ["unisex", ""].includes(productDepartment) && department !== "kids" ? department : null;
}

async function loadSimilarProducts(isRefinement, signal) {
  const department = getSimilarProductsDepartment();
  const fields = {
    like: productId,
    like_retailer: retailerName,
    like_colour: colour,
    department,
    again: isRefinement,
    ...getPositionFields(),
    radius_km: UNLIMITED_RADIUS_KM,
    limit: SIMILAR_PRODUCT_COUNT,
    stores: 1,
  };
  const { results } = await postForm("search", fields, signal);
  const cards = results.map((result) => createResultCard(result));
  const section = getElement("#similar-products");
  const heading = section.querySelector("h2");
  heading.textContent = department ? `More like this for ${department}` : "More like this";
  section.replaceChildren(heading, createCardGrid(cards));
  section.hidden = !cards.length;
}

/** `isRefinement` marks a reload that retailers' analytics have already counted. */
function loadPageData({ isRefinement }) {
  requestController?.abort();
  requestController = new AbortController();
  const { signal } = requestController;
  loadStores(signal).catch((error) => {
    if (!signal.aborted) setNotice(storeNotice, error.message);
  });
  const hasImage = Boolean(getElement(".gallery img"));
  if (hasImage) loadSimilarProducts(isRefinement, signal).catch(() => {}); // The section is optional.
}

/** Uses the Web Share API, or else the clipboard, or else a selected read-only input. */
async function sharePage() {
  if (navigator.share) {
    await navigator.share({ title: document.title, url: location.href }).catch(() => {});
    return;
  }
  const shareStatus = getElement("#share-status");
  try {
    await navigator.clipboard.writeText(location.href);
    shareStatus.textContent = "Link copied";
  } catch {
    const urlInput = createElement("input", { value: location.href, readOnly: true, ariaLabel: "This page’s link" });
    shareStatus.replaceChildren(urlInput);
    urlInput.select();
  }
}

getElement("#share-button").onclick = sharePage;

// Another colourway replaces the current history entry, so that Back still returns to the search results.
for (const link of document.querySelectorAll(".colourways a")) {
  link.onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    location.replace(link.href);
  };
}

const isInternalReferrer = document.referrer.startsWith(`${location.origin}/`);
if (isInternalReferrer && history.length > 1) {
  const backLink = getElement("#back-link");
  backLink.querySelector("span").textContent = "Back";
  backLink.onclick = (event) => {
    event.preventDefault();
    history.back();
  };
}

onLocationChange(() => loadPageData({ isRefinement: true }));
loadPageData({ isRefinement: false });
