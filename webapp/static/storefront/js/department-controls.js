// The department selectors: one in the landing view, and one among the filter chips.

import { getDepartment, setDepartment } from "./department.js";
import { refineSearch } from "./search-state.js";

const selectors = document.querySelectorAll(".department-selector");

export function renderDepartmentControls() {
  for (const selector of selectors) selector.value = getDepartment() ?? "";
}

export function changeDepartment(department) {
  setDepartment(department);
  refineSearch({ selectedStoreKey: null });
}

for (const selector of selectors) selector.onchange = () => changeDepartment(selector.value);
