// Draws the map. A point (x, y) is at (camera.x + x * camera.scale, camera.y + y * camera.scale) on the screen.
import { COLOURS, colour } from "../lib/format.js";
import { placeLabels } from "./labels.js";

const DOT = 0.62;
const LARGEST_DOT = 13;
const SMALLEST_ARC = 2.5;
const SMALLEST_LABELLED_DISC = 30;
const MOST_LABELS = 150;
const LONGEST_LABEL = 30;
const PIXELS = new Uint32Array(
  Uint8Array.from(COLOURS.flatMap((hex) => [...hex.match(/\w\w/g).map((pair) => parseInt(pair, 16)), 255])).buffer,
);

export const dotRadius = (camera) => Math.min(DOT * camera.scale, LARGEST_DOT);

export class Painter {
  constructor(canvas, atlas) {
    Object.assign(this, { canvas, atlas, context: canvas.getContext("2d") });
  }

  paint(camera, { chosen, related, hovered }) {
    const { canvas, context } = this;
    const [width, height] = [canvas.clientWidth, canvas.clientHeight];
    if (!width || !height) return;
    const density = Math.min(devicePixelRatio, 2);
    const size = [Math.round(width * density), Math.round(height * density)];
    if (this.image?.width !== size[0] || this.image.height !== size[1]) {
      [canvas.width, canvas.height] = size;
      this.image = context.createImageData(...size);
    }
    context.setTransform(density, 0, 0, density, 0, 0);
    const discs = this.visibleDiscs(camera, width, height);
    if (dotRadius(camera) < SMALLEST_ARC) this.stamp(discs, camera, density);
    else this.arcs(discs, camera, width, height);
    this.marks(camera, chosen, related, hovered);
    this.labels(discs, width, height);
  }

  visibleDiscs({ x: left, y: top, scale }, width, height) {
    const { discs, sizes } = this.atlas;
    const visible = [];
    for (let cluster = 0; cluster < sizes.length; cluster++) {
      const [x, y] = [left + discs[3 * cluster] * scale, top + discs[3 * cluster + 1] * scale];
      const radius = discs[3 * cluster + 2] * scale + 1.6 * dotRadius({ scale });
      if (x > -radius && y > -radius && x < width + radius && y < height + radius) visible.push({ cluster, x, y, radius });
    }
    return visible;
  }

  // From afar there are too many dots to draw as paths, so they are written straight into the pixels.
  stamp(discs, camera, density) {
    const { image, atlas } = this;
    const { width, height } = image;
    const { points, starts } = atlas;
    const pixels = new Uint32Array(image.data.buffer).fill(0);
    const radius = dotRadius(camera) * density;
    const reach = Math.floor(radius);
    const offsets = [];
    for (let down = -reach; down <= reach; down++) {
      for (let across = -reach; across <= reach; across++) if (Math.hypot(across, down) <= radius) offsets.push(down * width + across);
    }
    const [left, top, scale] = [camera.x * density, camera.y * density, camera.scale * density];
    for (const { cluster } of discs) {
      const pixel = PIXELS[cluster % PIXELS.length];
      for (let point = starts[cluster]; point < starts[cluster + 1]; point++) {
        const x = Math.floor(left + points[2 * point] * scale);
        const y = Math.floor(top + points[2 * point + 1] * scale);
        if (x < reach || y < reach || x >= width - reach || y >= height - reach) continue;
        for (let offset = 0; offset < offsets.length; offset++) pixels[y * width + x + offsets[offset]] = pixel;
      }
    }
    this.context.putImageData(image, 0, 0);
  }

  arcs(discs, camera, width, height) {
    const { context, atlas } = this;
    const dot = dotRadius(camera);
    context.clearRect(0, 0, width, height);
    for (const disc of discs) {
      context.fillStyle = `${colour(disc.cluster)}1c`;
      this.circle(disc.x, disc.y, disc.radius).fill();
      context.fillStyle = colour(disc.cluster);
      for (let point = atlas.starts[disc.cluster]; point < atlas.starts[disc.cluster + 1]; point++) {
        const [x, y] = this.place(point, camera);
        if (x > -dot && y > -dot && x < width + dot && y < height + dot) this.circle(x, y, dot).fill();
      }
    }
  }

  marks(camera, chosen, related, hovered) {
    const { context } = this;
    const ring = Math.max(dotRadius(camera), 2);
    context.strokeStyle = getComputedStyle(this.canvas).color;
    context.save();
    context.globalCompositeOperation = "destination-over";
    context.globalAlpha = 0.3;
    context.lineWidth = 1.25;
    for (const point of chosen === null ? [] : related) {
      context.beginPath();
      context.moveTo(...this.place(chosen, camera));
      context.lineTo(...this.place(point, camera));
      context.stroke();
    }
    context.restore();
    context.lineWidth = 1.5;
    for (const point of [...related, hovered]) if (point !== null) this.circle(...this.place(point, camera), ring).stroke();
    context.lineWidth = 2.5;
    if (chosen !== null) this.circle(...this.place(chosen, camera), ring + 4).stroke();
  }

  labels(discs, width, height) {
    const { context, atlas } = this;
    const style = getComputedStyle(this.canvas);
    Object.assign(context, { fillStyle: style.color, strokeStyle: style.backgroundColor, lineWidth: 4, lineJoin: "round" });
    Object.assign(context, { font: `600 13px ${style.fontFamily}`, textAlign: "center", textBaseline: "middle" });
    const isNamed = ({ cluster }) => atlas.names.has(cluster);
    const wanted = [...discs.filter(isNamed), ...discs.filter((disc) => disc.radius >= SMALLEST_LABELLED_DISC && !isNamed(disc))];
    const labels = wanted.slice(0, MOST_LABELS).map((disc) => {
      const letters = [...atlas.title(disc.cluster)];
      const text = letters.length > LONGEST_LABEL ? `${letters.slice(0, LONGEST_LABEL - 2).join("")}…${letters.at(-1)}` : letters.join("");
      return { disc, text, width: context.measureText(text).width };
    });
    for (const { text, x, y } of placeLabels(labels, discs, width, height)) {
      context.strokeText(text, x, y);
      context.fillText(text, x, y);
    }
  }

  place(point, { x, y, scale }) {
    return [x + this.atlas.points[2 * point] * scale, y + this.atlas.points[2 * point + 1] * scale];
  }

  circle(x, y, radius) {
    this.context.beginPath();
    this.context.arc(x, y, radius, 0, 2 * Math.PI);
    return this.context;
  }
}
