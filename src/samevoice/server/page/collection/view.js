// Collection: waits for the server's map, and sets it beside its panel.
import { api, follow } from "../lib/api.js";
import { el } from "../lib/dom.js";
import { counted } from "../lib/format.js";
import { emptyState } from "../widgets/empty.js";
import { statusLine } from "../widgets/status.js";
import { Atlas } from "./atlas.js";
import { clipMap } from "./map.js";
import { Panel } from "./panel.js";

export function collectionView(info) {
  const view = el("section.collection", el("h1.unseen", "Collection"));
  if (info.collection) load(view, info);
  else {
    const text = "Start the server with a folder or a list of clips, and they appear here as a map of voices.";
    view.append(emptyState("map", "No collection", text, el("code", "samevoice serve --collection FOLDER")));
  }
  return view;
}

async function load(view, { limits }) {
  const status = statusLine();
  const text = "Its clips are embedded, clustered and ranked first. The other views work meanwhile.";
  const waiting = view.appendChild(emptyState("map", "Mapping the collection", text, status));
  const atlas = await status.run("Starting", async ({ report }) => {
    await follow("collection", report);
    return new Atlas(await api("collection/map"));
  });
  if (!atlas) return waiting.replaceWith(emptyState("alert", "The collection could not be mapped", "", status));

  const map = clipMap(atlas, (row) => panel.showClip(row));
  const panel = new Panel(atlas, map, limits);
  map.append(el("p.caption", el("strong", counted(atlas.rows.length, "clip")), ` in ${counted(atlas.sizes.length, "cluster")}`));
  waiting.replaceWith(map, panel.node);
  view.addEventListener("shown", () => panel.refreshNames());
}
