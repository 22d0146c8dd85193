// Lazy Leaflet map. No other module loads Leaflet or requests tiles, so a page without an open map fetches neither.

const MAX_ZOOM = 19;

let leafletPromise = null;

function loadResource(tagName, properties) {
  return new Promise((resolve, reject) => {
    const element = document.createElement(tagName);
    Object.assign(element, properties, { onload: resolve, onerror: reject });
    document.head.append(element);
  });
}

async function loadLeaflet(scriptUrl, stylesheetUrl) {
  leafletPromise ??= Promise.all([
    loadResource("script", { src: scriptUrl }),
    loadResource("link", { rel: "stylesheet", href: stylesheetUrl }),
  ]);
  try {
    await leafletPromise;
  } catch (error) {
    leafletPromise = null; // Lets the next call retry.
    throw error;
  }
}

/**
 * Loads Leaflet and creates a map with a tile layer.
 * @param {HTMLElement} container An element rendered by the `map_container` template macro.
 */
export async function createMap(container) {
  const { tileUrl, attribution, scriptUrl, stylesheetUrl } = container.dataset;
  await loadLeaflet(scriptUrl, stylesheetUrl);
  container.hidden = false;
  const map = L.map(container);
  const tileLayer = L.tileLayer(tileUrl, { attribution, maxZoom: MAX_ZOOM }).addTo(map);
  return { L, map, tileLayer };
}
