// Display formatting of prices, distances, times and garment names.

import { getDistanceUnit, getKmPerUnit } from "./units.js";

const NO_BREAK_SPACE = "\u00a0";
const MINUTE_MS = 60_000;
const HOUR_MS = 60 * MINUTE_MS;
const DAY_MS = 24 * HOUR_MS;
const TIME_UNITS = [
  { name: "day", durationMs: DAY_MS },
  { name: "hour", durationMs: HOUR_MS },
  { name: "minute", durationMs: MINUTE_MS },
];
/** A closing time within this interval is shown without a day, even if it is after midnight. */
const SAME_NIGHT_MS = 18 * HOUR_MS;
/** Beyond this interval a weekday would be ambiguous, so the date is shown. */
const MAX_WEEKDAY_MS = 6 * DAY_MS;
const ISO_DATE_TIME_LENGTH = "YYYY-MM-DDTHH:MM:SS".length;

/** A distance below `subunitThreshold` units is shown in subunits. */
const DISTANCE_FORMATS = {
  km: { symbol: "km", subunitSymbol: "m", subunitsPerUnit: 1000, subunitThreshold: 0.995 },
  miles: { symbol: "mi", subunitSymbol: "yd", subunitsPerUnit: 1760, subunitThreshold: 0.2 },
};
const SUBUNIT_STEP = 10;
const MAX_FRACTIONAL_DISTANCE = 20;

export function capitalize(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** Formats a count with its noun, such as "1 match" or "3 matches". */
export function formatCount(count, singular, plural = `${singular}s`) {
  return `${count} ${count === 1 ? singular : plural}`;
}

export function formatGarmentName(garment) {
  return capitalize(`${garment.colours[0].name} ${garment.category ?? "item"}`);
}

export function formatPrice(amount, currency) {
  const options = currency ? { style: "currency", currency } : { minimumFractionDigits: 2 };
  return amount.toLocaleString(undefined, { ...options, trailingZeroDisplay: "stripIfInteger" });
}

/** Formats a distance in the shopper's unit. Returns "" if `distanceKm` is null. */
export function formatDistance(distanceKm) {
  if (distanceKm === null) return "";
  const { symbol, subunitSymbol, subunitsPerUnit, subunitThreshold } = DISTANCE_FORMATS[getDistanceUnit()];
  const distance = distanceKm / getKmPerUnit();
  if (distance < subunitThreshold) {
    const subunits = Math.round((distance * subunitsPerUnit) / SUBUNIT_STEP) * SUBUNIT_STEP;
    return `${Math.max(SUBUNIT_STEP, subunits)}${NO_BREAK_SPACE}${subunitSymbol}`;
  }
  const maximumFractionDigits = distance < MAX_FRACTIONAL_DISTANCE ? 1 : 0;
  return `${distance.toLocaleString(undefined, { maximumFractionDigits })}${NO_BREAK_SPACE}${symbol}`;
}

/** Formats a past ISO 8601 timestamp, such as "3 hours ago". */
export function formatRelativeTime(timestamp) {
  const elapsedMs = Date.now() - Date.parse(timestamp);
  const unit = TIME_UNITS.find(({ durationMs }) => elapsedMs >= durationMs);
  return unit ? `${formatCount(Math.floor(elapsedMs / unit.durationMs), unit.name)} ago` : "just now";
}

/** Formats when a store next opens or closes, in the store's time zone: "until 20:00" or "· opens Mon 10:00". */
export function formatNextStatusChange({ door: openStatus, door_until: changeTimestamp }) {
  if (!changeTimestamp) return "";
  const isOpen = openStatus === "open";
  const remainingMs = Date.parse(changeTimestamp) - Date.now();
  // Replacing the UTC offset with "Z" makes the UTC fields equal the store's wall-clock time.
  const localChangeTime = new Date(`${changeTimestamp.slice(0, ISO_DATE_TIME_LENGTH)}Z`);
  const localNow = new Date(localChangeTime - remainingMs);

  const isToday = localNow.getUTCDate() === localChangeTime.getUTCDate();
  const closesTonight = isOpen && remainingMs < SAME_NIGHT_MS;
  const dayOptions = remainingMs < MAX_WEEKDAY_MS ? { weekday: "short" } : { month: "short", day: "numeric" };
  const day = localChangeTime.toLocaleDateString("en", { ...dayOptions, timeZone: "UTC" });
  const dayPrefix = isToday || closesTonight ? "" : `${day} `;
  const time = localChangeTime.toLocaleTimeString(undefined, { timeStyle: "short", timeZone: "UTC" });
  return `${isOpen ? "until" : "· opens"} ${dayPrefix}${time.replace(/\s/g, NO_BREAK_SPACE)}`;
}
