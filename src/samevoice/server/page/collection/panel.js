// Beside the map: the clusters, one cluster, one clip with its neighbours, or what a search found.
import { address, go } from "../lib/address.js";
import { api, blob } from "../lib/api.js";
import { backLink, button, el, icon, refill } from "../lib/dom.js";
import { capitalised, colour, counted, nameOf } from "../lib/format.js";
import { nameVoice } from "../lib/library.js";
import { playButton, playInTurn } from "../lib/player.js";
import { keepQuery, keptQuery } from "../lib/queries.js";
import { latestOnly } from "../lib/work.js";
import { audioInput, chosenFile } from "../widgets/audio-input.js";
import { guessTag } from "../widgets/avatar.js";

const LISTED_CLUSTERS = 100;

export class Panel {
  body = el("div.stack");
  load = latestOnly();
  picked = null;

  constructor(atlas, map, limits) {
    Object.assign(this, { atlas, map });
    const onFiles = async ([file]) => go("collection", { query: await keepQuery(file) });
    const search = atlas.searchable
      ? audioInput({ title: "Drop a clip to find its voice", onFiles, limits }).acceptDropsOn(map)
      : el("p.muted", "These vectors are not from the server's model, so they cannot be searched with a clip.");
    this.node = el("aside.panel", search, this.body);
  }

  // Opens a clip, and plays it.
  pick(row) {
    this.picked = row;
    go("collection", { clip: row });
  }

  async show({ cluster, clip, query }) {
    const content = await this.load(query ? "Searching" : "Loading", async (watch) => {
      const names = await api("collection/names", watch);
      this.atlas.names = new Map(names.map((each) => [each.cluster, each]));
      this.map.mark(null, []);
      if (query) return this.found(keptQuery(query), watch);
      if (clip) return this.clip(Number(clip), watch);
      return cluster ? this.cluster(Number(cluster), watch) : this.clusters();
    });
    if (content || !this.body.hasChildNodes()) refill(this.body, content ?? this.clusters());
    if (!content || this.picked === null) return;
    this.picked = null;
    this.body.querySelector(".chosen .play")?.play();
  }

  clusters() {
    const { sizes, names, unusable } = this.atlas;
    const listed = new Set([...names.keys(), ...[...sizes.keys()].slice(0, LISTED_CLUSTERS)]);
    const clusterRow = (cluster) => {
      const title = el("span.grow.name", this.atlas.title(cluster));
      const parts = [dot(cluster), title, guessTag(this.atlas.voice(cluster)), el("small", counted(sizes[cluster], "clip"))];
      return el("li", el("a.item", { href: address("collection", { cluster }), focusKey: `Cluster ${cluster}` }, parts));
    };
    const causes = el("ul", unusable.slice(0, 100).map((cause) => el("li", cause)));
    return [
      el("h2", sizes.length > listed.size ? "The named and the largest clusters" : "Clusters"),
      el("p.muted", `Each is likely one person. Pick a dot to ${this.atlas.has_audio ? "hear it and " : ""}see its neighbours.`),
      unusable.length && el("details", el("summary", `${counted(unusable.length, "input")} skipped`), causes),
      el("ul.items", [...listed].map(clusterRow)),
    ];
  }

  async cluster(cluster, { signal }) {
    const { clips } = await api(`collection/clusters/${cluster}`, { signal });
    this.map.reveal(cluster);
    return [back(), this.clusterHead(cluster), this.clipList("Most typical clips", clips, "Typicality")];
  }

  async clip(row, { signal }) {
    const { clip, neighbours } = await api(`collection/clips/${row}`, { signal });
    this.map.mark(row, neighbours.map((each) => each.row));
    this.map.reveal(clip.cluster, { zoom: false });
    const chosen = el("div.chosen", this.player(clip), el("span.name", { title: clip.name }, clip.name));
    return [back(), this.clusterHead(clip.cluster), chosen, this.clipList("Neighbours", neighbours, "Likeness")];
  }

  async found(audio, watch) {
    const hits = await api("search", { form: { audio, within: "collection" }, ...watch });
    const query = [back(), chosenFile(audio)];
    if (!hits.length) return [...query, el("h2", "Not in this collection"), el("p.muted", "No voice here is near enough to be this person's.")];
    const [{ cluster, words }] = hits;
    this.map.mark(null, hits.map((each) => each.row));
    this.map.reveal(cluster);
    const howSure = words ? capitalised(words) : "The nearest voice. This model cannot tell whether it is the same person.";
    return [...query, this.clusterHead(cluster), el("p.note", howSure), this.clipList("Matching clips", hits, "Score")];
  }

  clusterHead(cluster) {
    const voice = this.atlas.voice(cluster);
    const label = !nameOf(voice) ? "Name this voice" : voice.guessed ? "Confirm or change" : "Change name";
    const name = button([icon("pencil"), label], () => nameVoice(voice, `collection/clusters/${cluster}`), "plain", { focusKey: "name" });
    const facts = el("small", `${counted(this.atlas.sizes[cluster], "clip")} `, guessTag(voice));
    const canBeNamed = this.atlas.has_audio || this.atlas.searchable;
    return el("div.row.wrap", dot(cluster), el("div.grow", el("h2.name", this.atlas.title(cluster)), facts), canBeNamed && name);
  }

  clipList(heading, clips, measure) {
    const players = clips.map((clip) => this.player(clip));
    const clipRow = ({ row, name, cluster, score }, index) => {
      const parts = [el("span.grow.name", { title: name }, name), dot(cluster, this.atlas.title(cluster)), el("small.figure", score.toFixed(2))];
      return el("li", players[index], button(parts, () => this.pick(row), "item"));
    };
    const playAll = players[0] && button("Play all", () => playInTurn(players), "link");
    return el("div", el("div.row.columns", el("h3", heading), playAll, el("h3", measure)), el("ul.items.clips", clips.map(clipRow)));
  }

  player({ row, name }) {
    return this.atlas.has_audio ? playButton(name, () => blob(`collection/clips/${row}/audio`)) : null;
  }
}

const dot = (cluster, title = "") => el("span.dot", { "--colour": colour(cluster), title });
const back = () => backLink("All clusters", address("collection"));
