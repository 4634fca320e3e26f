// The server's map, with what the page looks up in it. A point is a clip's place in `rows`.
import { titleOf } from "../lib/format.js";

export class Atlas {
  names = new Map();
  starts = [0];

  constructor(map) {
    Object.assign(this, map, { points: Float32Array.from(map.points), discs: Float32Array.from(map.discs) });
    for (const size of this.sizes) this.starts.push(this.starts.at(-1) + size);
    this.pointOfRow = new Map(this.rows.map((row, point) => [row, point]));
  }

  voice(cluster) {
    const id = `Cluster ${cluster}`;
    return { id, label: id, ...this.names.get(cluster) };
  }

  title(cluster) {
    return titleOf(this.voice(cluster));
  }

  // The box around some clusters, by default all.
  bounds(clusters = this.sizes.keys()) {
    const box = { left: Infinity, top: Infinity, right: -Infinity, bottom: -Infinity };
    for (const cluster of clusters) {
      const [x, y, radius] = this.discs.subarray(3 * cluster);
      [box.left, box.right] = [Math.min(box.left, x - radius), Math.max(box.right, x + radius)];
      [box.top, box.bottom] = [Math.min(box.top, y - radius), Math.max(box.bottom, y + radius)];
    }
    return box;
  }

  // The nearest point within reach, or null.
  nearest(x, y, reach) {
    const { points } = this;
    let [best, least] = [null, reach ** 2];
    for (let point = 0; 2 * point < points.length; point++) {
      const distance = (points[2 * point] - x) ** 2 + (points[2 * point + 1] - y) ** 2;
      if (distance < least) [best, least] = [point, distance];
    }
    return best;
  }
}
