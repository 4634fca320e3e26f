// The map's camera, moved by pointer, wheel, pinch and keys.
import { el, iconButton } from "../lib/dom.js";
import { Painter, dotRadius } from "./paint.js";

const PADDING = 56;
const LARGEST_SCALE = 80;
const COMFORTABLE_SCALE = 9;
const STEPS = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };
const HELP = "Map of the clips. Arrow keys move it, plus and minus zoom, 0 shows all, and Enter picks the clip in the middle.";

export function clipMap(atlas, onPick) {
  const canvas = el("canvas", { tabIndex: 0, role: "application", ariaLabel: HELP });
  const painter = new Painter(canvas, atlas);
  const camera = { x: 0, y: 0, scale: 0 };
  const marks = { chosen: null, related: [], hovered: null };
  const whole = atlas.bounds();
  const middle = () => [canvas.clientWidth / 2, canvas.clientHeight / 2];
  let [frame, showsAll] = [null, true];

  function redraw() {
    frame ??= requestAnimationFrame(() => {
      frame = null;
      if (camera.scale) painter.paint(camera, marks); // not before the canvas has a size to fit
    });
  }

  function scaleFor({ left, top, right, bottom }) {
    const [width, height] = middle().map((half) => Math.max(2 * (half - PADDING), half));
    return Math.min(width / (right - left), height / (bottom - top), LARGEST_SCALE);
  }

  function frameBox(box, scale = scaleFor(box)) {
    const [x, y] = middle();
    Object.assign(camera, { scale, x: x - (scale * (box.left + box.right)) / 2, y: y - (scale * (box.top + box.bottom)) / 2 });
    showsAll = box === whole;
    redraw();
  }

  function pan(across, down) {
    camera.x += across;
    camera.y += down;
    showsAll = false;
    redraw();
  }

  function zoom(factor, [x, y] = middle()) {
    const change = Math.max(scaleFor(whole) / 2, Math.min(camera.scale * factor, LARGEST_SCALE)) / camera.scale;
    camera.scale *= change;
    pan((x - camera.x) * (1 - change), (y - camera.y) * (1 - change));
  }

  const pointAt = ([x, y], reach = dotRadius(camera) + 10) =>
    atlas.nearest((x - camera.x) / camera.scale, (y - camera.y) / camera.scale, reach / camera.scale);
  const pick = (point) => point !== null && onPick(atlas.rows[point]);

  function hover(place) {
    const point = place && pointAt(place);
    if (point === marks.hovered) return;
    marks.hovered = point;
    canvas.classList.toggle("pointing", point !== null);
    redraw();
  }

  followPointers(canvas, { pan, zoom, hover, tap: (place) => pick(pointAt(place)) });
  canvas.onkeydown = (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const step = Math.max(20, Math.min(1.5 * camera.scale, 80));
    if (event.key in STEPS) pan(...STEPS[event.key].map((sign) => sign * step));
    else if (event.key === "+" || event.key === "=") zoom(1.5);
    else if (event.key === "-") zoom(1 / 1.5);
    else if (event.key === "0") frameBox(whole);
    else if (event.key === "Enter" || event.key === " ") pick(pointAt(middle(), Infinity));
    else return;
    event.preventDefault();
  };
  new ResizeObserver(() => canvas.clientWidth && (showsAll ? frameBox(whole) : redraw())).observe(canvas);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);

  const tools = [
    iconButton("plus", "Zoom in", () => zoom(1.8)),
    iconButton("minus", "Zoom out", () => zoom(1 / 1.8)),
    iconButton("fit", "Show all", () => frameBox(whole)),
  ];
  return Object.assign(el("div.map", canvas, el("span.crosshair"), el("div.tools", tools)), {
    mark(row, relatedRows) {
      marks.chosen = atlas.pointOfRow.get(row) ?? null;
      marks.related = relatedRows.map((each) => atlas.pointOfRow.get(each));
      redraw();
    },
    // Goes to a cluster, unless its clips can be told apart where it is or, without `zoom`, some of it is in sight.
    reveal(cluster, { zoom = true } = {}) {
      if (!camera.scale) frameBox(whole); // an address may name a cluster before the map has been drawn
      const box = atlas.bounds([cluster]);
      const [x, y] = [camera.x + (camera.scale * (box.left + box.right)) / 2, camera.y + (camera.scale * (box.top + box.bottom)) / 2];
      const scale = zoom ? Math.min(scaleFor(box), Math.max(camera.scale, COMFORTABLE_SCALE)) : camera.scale;
      const reach = zoom ? 0 : (camera.scale * (box.right - box.left)) / 2;
      const isOutside = x < -reach || y < -reach || x > canvas.clientWidth + reach || y > canvas.clientHeight + reach;
      if (camera.scale < scale || isOutside) frameBox(box, scale);
    },
  });
}

function followPointers(canvas, { pan, zoom, hover, tap }) {
  const pressed = new Map();
  const placeOf = (event) => [event.offsetX, event.offsetY];
  const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
  let travelled = 0;

  canvas.onpointerdown = (event) => {
    canvas.setPointerCapture(event.pointerId);
    travelled = pressed.size ? Infinity : 0;
    pressed.set(event.pointerId, placeOf(event));
  };
  canvas.onpointermove = (event) => {
    const [before, now] = [pressed.get(event.pointerId), placeOf(event)];
    if (!before) return hover(now);
    pressed.set(event.pointerId, now);
    travelled += distance(before, now);
    const other = [...pressed.values()].find((place) => place !== now);
    if (other) zoom(distance(now, other) / (distance(before, other) || 1), other);
    else if (travelled > 4) pan(now[0] - before[0], now[1] - before[1]);
  };
  canvas.onpointerup = (event) => pressed.delete(event.pointerId) && travelled <= 4 && tap(placeOf(event));
  canvas.onpointercancel = (event) => pressed.delete(event.pointerId);
  canvas.onpointerleave = () => hover(null);
  canvas.addEventListener(
    "wheel",
    (event) => {
      event.preventDefault();
      zoom(Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : 0.002)), placeOf(event));
    },
    { passive: false },
  );
}
