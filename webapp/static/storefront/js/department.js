// The department that the shopper has chosen. It applies to every search, and is stored in this browser only.

import { getPersistentItem, setPersistentItem } from "./browser-storage.js";

const STORAGE_KEY = "department";
const DEPARTMENTS = ["women", "men", "kids"];

/** @returns {"women" | "men" | "kids" | null} */
export function getDepartment() {
  const department = getPersistentItem(STORAGE_KEY);
  return DEPARTMENTS.includes(department) ? department : null;
}

/** A falsy `department` clears the setting. */
export function setDepartment(department) {
  setPersistentItem(STORAGE_KEY, department || null);
}
