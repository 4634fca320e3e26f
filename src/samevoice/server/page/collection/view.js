// Collection: waits for the server's map, and sets it beside its panel.
import { api, follow } from "../lib/api.js";
import { el, fill } from "../lib/dom.js";
import { counted } from "../lib/format.js";
import { emptyState } from "../widgets/empty.js";
import { progressLine } from "../widgets/progress.js";
import { Atlas } from "./atlas.js";
import { clipMap } from "./map.js";
import { Panel } from "./panel.js";

export function collectionView({ limits }) {
  const heading = el("h1.unseen", "Collection");
  const progress = progressLine("Starting");
  const text = "Its clips are embedded, clustered and ranked first. The other views work meanwhile.";
  const view = el("section.collection", heading, emptyState("map", "Mapping the collection", text, progress));

  async function load() {
    await follow("collection", progress.report);
    const atlas = new Atlas(await api("collection/map"));
    const map = clipMap(atlas, (row) => panel.pick(row));
    const panel = new Panel(atlas, map, limits);
    map.append(el("p.caption", el("strong", counted(atlas.rows.length, "clip")), ` in ${counted(atlas.sizes.length, "cluster")}`));
    fill(view, heading, map, panel.node);
    return panel;
  }
  const loading = load().catch((error) => void fill(view, heading, emptyState("alert", "The collection could not be mapped", error.message)));
  view.show = async (parameters) => (await loading)?.show(parameters);
  return view;
}
