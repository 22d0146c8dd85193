// HTTP client for the API. All parameters travel in a POST body, so that no access log records a position.

const API_ROOT = "/api/v1";
const OMITTED_VALUES = [undefined, null, false, ""];
const NETWORK_ERROR_MESSAGE = "The site can’t be reached. Check your connection and try again.";
const DEFAULT_ERROR_MESSAGE = "Something went wrong. Try again.";
/** For error responses without a JSON body, such as a reverse proxy's. */
const FALLBACK_MESSAGES_BY_STATUS = { 413: "The photo is too large. Choose a smaller one." };

/** The values of an error response's `code` that the storefront handles. */
export const ErrorCode = Object.freeze({
  STALE_TOKEN: "stale_token",
  INVALID_TEXT: "invalid_text",
  TEXT_SEARCH_UNSUPPORTED: "text_search_unsupported",
});

/** A failed request. `status` and `code` are undefined after a network error. */
export class ApiError extends Error {
  constructor(message, { status, code, retryAfterSeconds = 0 } = {}) {
    super(message);
    this.status = status;
    this.code = code;
    this.retryAfterSeconds = retryAfterSeconds;
  }
}

/**
 * Posts `fields` as a multipart form, omitting blank and false values, and resolves to the JSON response.
 * @throws {ApiError}
 */
export async function postForm(path, fields, signal) {
  const formData = new FormData();
  for (const [name, value] of Object.entries(fields)) {
    if (!OMITTED_VALUES.includes(value)) formData.set(name, value);
  }
  const response = await fetch(`${API_ROOT}/${path}`, { method: "POST", body: formData, signal }).catch(() => {
    throw new ApiError(NETWORK_ERROR_MESSAGE);
  });
  const payload = await response.json().catch(() => ({}));
  if (response.ok && Object.keys(payload).length) return payload;
  throw new ApiError(payload.error ?? FALLBACK_MESSAGES_BY_STATUS[response.status] ?? DEFAULT_ERROR_MESSAGE, {
    status: response.status,
    code: payload.code,
    retryAfterSeconds: Number(response.headers.get("Retry-After")),
  });
}

/**
 * Increments a store's counter on the retailer's dashboard. The request contains no data about the shopper.
 * @param {"opened" | "navigated"} event
 */
export function trackStoreEvent(event, retailerName, storeCode) {
  fetch(`${API_ROOT}/counts`, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ event, retailer: retailerName, store_code: storeCode }),
    keepalive: true,
  }).catch(() => {}); // Analytics are best-effort.
}
