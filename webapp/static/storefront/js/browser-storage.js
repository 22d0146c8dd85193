// JSON values in the browser's storage, with an in-memory fallback for when storage is full or disabled.

/**
 * Returns the functions that read and write a storage area. A missing item is null, and writing null removes an item.
 * @param {function(): Storage} getStorage Called on each access, since it throws if storage is disabled.
 */
function createAccessors(getStorage) {
  const fallbackItems = new Map();

  function getItem(key) {
    try {
      return fallbackItems.has(key) ? fallbackItems.get(key) : JSON.parse(getStorage().getItem(key));
    } catch {
      return null;
    }
  }

  function setItem(key, value) {
    fallbackItems.delete(key);
    try {
      getStorage().removeItem(key);
      if (value !== null) getStorage().setItem(key, JSON.stringify(value));
    } catch {
      fallbackItems.set(key, value);
    }
  }

  return [getItem, setItem];
}

/** These items last as long as the tab. */
export const [getSessionItem, setSessionItem] = createAccessors(() => sessionStorage);
/** These items are shared by all tabs, and outlast them. */
export const [getPersistentItem, setPersistentItem] = createAccessors(() => localStorage);
