// Beside the map: the clusters, one cluster, one clip with its neighbours, or what a search found.
import { api, request } from "../lib/api.js";
import { button, el, fill, icon } from "../lib/dom.js";
import { colour, counted } from "../lib/format.js";
import { playButton, stopPlaying } from "../lib/player.js";
import { audioInput } from "../widgets/audio-input.js";
import { editName, enrolled } from "../widgets/name-editor.js";
import { statusLine } from "../widgets/status.js";

const LISTED_CLUSTERS = 100;
const NAMED_AT_FIRST = 12;

export class Panel {
  status = statusLine();
  body = el("div.stack");

  constructor(atlas, map, limits) {
    Object.assign(this, { atlas, map });
    const onFiles = ([file]) => this.search(file);
    const search = atlas.searchable
      ? audioInput({ title: "Drop a clip to find its voice", onFiles, status: this.status, limits }).acceptDropsOn(map)
      : el("p.muted", "These vectors are not from the server's model, so they cannot be searched with a clip.");
    this.node = el("aside.panel", search, this.status, this.body);
    this.showClusters();
    this.refreshNames();
  }

  showClusters() {
    const { sizes, skipped } = this.atlas;
    const clusterRow = (size, cluster) =>
      el("li", button([this.dot(cluster), this.title("span.grow.name", cluster), el("small", counted(size, "clip"))], () => this.showCluster(cluster), "item"));
    const causes = Object.entries(skipped);
    const cause = ([path, why]) => el("li", `${path}: ${why}`);
    this.status.reset();
    this.map.mark(null, []);
    this.show(
      el("h2", sizes.length > LISTED_CLUSTERS ? `The ${LISTED_CLUSTERS} largest clusters` : "Clusters"),
      el("p.muted", `Each is likely one person. Pick a dot to ${this.atlas.has_audio ? "hear it and " : "see "}its neighbours.`),
      causes.length && el("details", el("summary", `${counted(causes.length, "input")} skipped`), el("ul", causes.slice(0, 100).map(cause))),
      el("ul.items", sizes.slice(0, LISTED_CLUSTERS).map(clusterRow)),
    );
  }

  async showCluster(cluster) {
    const clips = await this.status.run("Loading", ({ signal }) => this.describe(cluster, signal));
    if (!clips) return;
    this.map.mark(null, []);
    this.map.reveal(cluster);
    this.show(this.back(), this.clusterHead(cluster), this.clipList("Most typical clips", clips));
  }

  async showClip(row, { reveal = false } = {}) {
    const found = await this.status.run("Loading", ({ signal }) => api(`collection/clips/${row}`, { signal }));
    if (!found) return;
    const { clip, neighbours } = found;
    this.map.mark(row, neighbours.map((each) => each.row));
    if (reveal) this.map.reveal(clip.cluster);
    const play = this.player(clip);
    const chosen = el("div.chosen", play, el("span.name", { title: clip.filepath }, fileName(clip.filepath)));
    this.show(this.back(), this.clusterHead(clip.cluster), chosen, this.clipList("Neighbours", neighbours));
    play?.play();
    this.learnName(clip.cluster);
  }

  async search(file) {
    const form = { audio: file, within: "collection" };
    const hits = await this.status.run("Searching", ({ signal }) => api("search", { form, signal }), { cancellable: true });
    if (!hits) return;
    const clips = hits.map(({ row, cluster, file: filepath, score: cosine }) => ({ row, cluster, filepath, cosine }));
    this.map.mark(null, clips.map((each) => each.row));
    this.map.reveal(clips[0].cluster);
    this.show(
      this.back(),
      el("h2", "Search"),
      el("div.chosen", playButton(file.name, () => file, this.status), el("span.name", file.name)),
      this.clipList("Nearest clips", clips),
      el("p.muted", "Some clips are always nearest, even if this person is not in the collection. Listen before you trust them."),
    );
  }

  // The library may have changed in another view.
  async refreshNames() {
    const largest = [...this.atlas.sizes.keys()].slice(0, NAMED_AT_FIRST);
    for (const cluster of new Set([...this.atlas.names.keys(), ...largest])) await this.learnName(cluster);
  }

  // A cluster whose audio cannot be read simply keeps its number.
  learnName = (cluster) => this.describe(cluster).catch(() => null);

  async describe(cluster, signal) {
    const { name, clips } = await api(`collection/clusters/${cluster}`, { signal });
    this.setName(cluster, name);
    return clips;
  }

  setName(cluster, name) {
    if (name) this.atlas.names.set(cluster, name);
    else this.atlas.names.delete(cluster);
    for (const title of this.body.querySelectorAll(`[data-cluster="${cluster}"]`)) title.textContent = this.atlas.title(cluster);
    this.map.redraw();
  }

  show(...content) {
    const hadFocus = this.body.contains(document.activeElement);
    stopPlaying();
    fill(this.body, ...content);
    if (hadFocus) this.body.querySelector("button").focus();
  }

  clusterHead(cluster) {
    const save = async (name) => {
      const enrolment = await this.status.run("Enrolling", () => api(`collection/clusters/${cluster}`, { json: { name } }));
      if (!enrolment) return false;
      this.setName(cluster, enrolment.name);
      this.status.say(enrolled(enrolment));
      return true;
    };
    const options = { label: "Name of this voice", action: "Enrol", save };
    const name = this.atlas.has_audio && button([icon("pencil"), "Name this voice"], () => editName(name, options));
    const size = el("small", counted(this.atlas.sizes[cluster], "clip"));
    return el("div.row.wrap", this.dot(cluster), el("div.grow", this.title("h2.name", cluster), size), name);
  }

  clipList(heading, clips) {
    const players = clips.map((clip) => this.player(clip));
    const playAll = async () => {
      for (const player of players) if (!(await player.play())) break;
    };
    const clipRow = (clip, index) => {
      const cosine = el("small.figure", { title: "Cosine similarity" }, clip.cosine.toFixed(2));
      const name = el("span.grow.name", { title: clip.filepath }, fileName(clip.filepath));
      return el("li", players[index], button([name, this.dot(clip.cluster, this.atlas.title(clip.cluster)), cosine], () => this.showClip(clip.row, { reveal: true }), "item"));
    };
    const head = el("div.row.spread", el("h3", heading), players[0] && button("Play all", playAll, "link"));
    return el("div", head, el("ul.items.clips", clips.map(clipRow)));
  }

  player({ row, filepath }) {
    const load = async () => (await request(`collection/clips/${row}/audio`)).blob();
    return this.atlas.has_audio ? playButton(fileName(filepath), load, this.status) : null;
  }

  title(selector, cluster) {
    const node = el(selector, this.atlas.title(cluster));
    node.dataset.cluster = cluster;
    return node;
  }

  dot(cluster, title = "") {
    return el("span.dot", { "--colour": colour(cluster), title });
  }

  back() {
    return button([icon("back"), "All clusters"], () => this.showClusters(), "link");
  }
}

const fileName = (path) => (/^\d+$/.test(path) ? `Row ${path}` : path.split(/[\\/]/).pop());
