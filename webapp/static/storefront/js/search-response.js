// Accessors for the search API's JSON response.

/** Returns the results of a single-garment search, or the concatenated results of an outfit search. */
export function getAllResults(response) {
  return (response.outfit ?? [response]).flatMap(({ results }) => results);
}

export function isLooseMatch(result) {
  return result.match === "loose";
}

export function isGoodMatch(result) {
  return !isLooseMatch(result);
}

/** Returns a site-wide identifier for an offer's store. Store codes are unique only within a retailer. */
export function getStoreKey(result, offer) {
  return JSON.stringify([result.retailer, offer.store_code]);
}
