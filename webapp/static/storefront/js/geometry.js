// Polygon geometry and SVG path data for garment outlines.
// A box is `[left, top, right, bottom]` and a polygon is an array of `[x, y]`, in fractions of the photo's size.

const CORNER_RADIUS = 0.025;

export function computeBoxArea([left, top, right, bottom]) {
  return (right - left) * (bottom - top);
}

export function buildRectanglePath([left, top, right, bottom]) {
  return `M${left} ${top}H${right}V${bottom}H${left}z`;
}

/** Returns the point `CORNER_RADIUS` along an edge from its first vertex, but not past the edge's midpoint. */
function offsetAlongEdge([x, y], [targetX, targetY]) {
  const fraction = Math.min(0.5, CORNER_RADIUS / Math.hypot(targetX - x, targetY - y));
  return [x + fraction * (targetX - x), y + fraction * (targetY - y)];
}

/** Returns the path data of `polygon` with each corner rounded by a quadratic Bézier curve. */
export function buildRoundedPolygonPath(polygon) {
  const corners = polygon.map((vertex, index) => {
    const curveStart = offsetAlongEdge(vertex, polygon.at(index - 1));
    const curveEnd = offsetAlongEdge(vertex, polygon[(index + 1) % polygon.length]);
    return `${curveStart}Q${vertex} ${curveEnd}`;
  });
  return `M${corners.join("L")}z`;
}

/**
 * Returns the midpoint of the widest interior span on the scanline through the vertices' mean y.
 * The centroid would not do: it can lie outside a concave polygon, such as between two trouser legs.
 */
export function findInteriorPoint(polygon) {
  const scanY = polygon.reduce((sum, [, y]) => sum + y, 0) / polygon.length;
  const intersections = polygon
    .map((vertex, index) => [polygon.at(index - 1), vertex])
    .filter(([[, y1], [, y2]]) => y1 < scanY !== y2 < scanY)
    .map(([[x1, y1], [x2, y2]]) => x1 + ((x2 - x1) * (scanY - y1)) / (y2 - y1))
    .sort((a, b) => a - b);

  const spans = [];
  for (let index = 1; index < intersections.length; index += 2) {
    const [left, right] = intersections.slice(index - 1, index + 1);
    spans.push({ centre: (left + right) / 2, width: right - left });
  }
  const [widestSpan] = spans.sort((a, b) => b.width - a.width);
  const [[firstVertexX]] = polygon;
  return [widestSpan?.centre ?? firstVertexX, scanY];
}
