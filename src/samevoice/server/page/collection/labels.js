// Where the clusters' labels go: clear of one another and of every other cluster.
const HALF_HEIGHT = 8;
const GAP = 4;

// Each label has a `disc` and a `width`, and gets the `x` and `y` of its middle. Earlier ones choose first, and one
// that finds no room is left out until the map is zoomed in.
export function placeLabels(labels, discs, width, height) {
  const placed = [];
  for (const label of labels) {
    const { x, y, radius } = label.disc;
    const half = label.width / 2 + GAP / 2;
    const [across, down] = [radius + half + GAP, radius + HALF_HEIGHT + GAP];
    const isFree = ([x, y]) =>
      x >= half && x <= width - half && y >= HALF_HEIGHT && y <= height - HALF_HEIGHT &&
      placed.every((other) => Math.abs(other.x - x) >= half + other.half || Math.abs(other.y - y) >= 2 * HALF_HEIGHT) &&
      discs.every((disc) => disc === label.disc || !touches(disc, x, y, half));
    const belowOrAbove = [0, half - radius, radius - half].flatMap((shift) => [[x + shift, y + down], [x + shift, y - down]]);
    const place = [...belowOrAbove, [x + across, y], [x - across, y], [x, y]].find(isFree);
    if (place) placed.push({ ...label, x: place[0], y: place[1], half });
  }
  return placed;
}

const touches = (disc, x, y, half) =>
  Math.max(Math.abs(disc.x - x) - half, 0) ** 2 + Math.max(Math.abs(disc.y - y) - HALF_HEIGHT, 0) ** 2 < disc.radius ** 2;
