// Starts the page, and shows the view that the address names. Views keep their state while hidden.
import { peopleView } from "./archive/people.js";
import { personView } from "./archive/person.js";
import { reviewView } from "./archive/review.js";
import { searchView } from "./archive/search.js";
import { collectionView } from "./collection/view.js";
import { compareView } from "./compare.js";
import { address, here } from "./lib/address.js";
import { connect, onTokenRefused } from "./lib/api.js";
import { button, el, fill } from "./lib/dom.js";
import { stopPlaying } from "./lib/player.js";
import { liveView } from "./live/view.js";
import { recordingsView } from "./recording/list.js";
import { recordingView } from "./recording/view.js";
import { voicesView } from "./voices.js";
import { emptyState } from "./widgets/empty.js";
import { tokenForm } from "./widgets/token.js";

// A view is an element. Its `show(parameters)`, if it has one, is called on each visit and after each change.
// It has a tab of its own or lies `under` another's, and may `need` something of the server.
const VIEWS = {
  people: { make: peopleView, tab: "People", needs: "archive" },
  person: { make: personView, under: "people", needs: "archive" },
  review: { make: reviewView, under: "people", needs: "archive" },
  collection: { make: collectionView, tab: "Collection", needs: "collection" },
  recordings: { make: recordingsView, tab: "Recordings" },
  recording: { make: recordingView, under: "recordings" },
  search: { make: searchView, tab: "Search", needs: "archive" },
  compare: { make: compareView, tab: "Compare" },
  live: { make: liveView, tab: "Live" },
  voices: { make: voicesView, tab: "Voices" },
};
const [main, nav] = ["main", "nav"].map((tag) => document.querySelector(tag));

function showViews(info) {
  const offered = new Map(Object.entries(VIEWS).filter(([, { needs }]) => !needs || info[needs]));
  const opened = new Map();

  function show() {
    const { view: asked, parameters } = here();
    const name = offered.has(asked) ? asked : [...offered.keys()][0];
    const tab = VIEWS[name].under ?? name;
    const hadFocus = main.contains(document.activeElement);
    if (!opened.has(name)) opened.set(name, main.appendChild(offered.get(name).make(info)));
    const view = opened.get(name);
    if (view.hidden || !view.hasAttribute("tabindex")) main.scrollTop = document.documentElement.scrollTop = 0;
    for (const other of opened.values()) Object.assign(other, { hidden: other !== view, tabIndex: -1 });
    for (const link of nav.children) link.ariaCurrent = link.hash === address(tab) ? "page" : null;
    nav.scrollLeft = nav.querySelector("[aria-current]").offsetLeft - nav.clientWidth / 2;
    if (hadFocus && !view.contains(document.activeElement)) view.focus({ preventScroll: true });
    document.title = `${VIEWS[tab].tab} · samevoice`;
    view.show?.(parameters);
  }

  document.querySelector("#model").textContent = info.model.split(" + ").map((name) => name.split(/[\\/]/).pop()).join(" + ");
  fill(nav, [...offered].map(([name, { tab }]) => tab && el("a", { href: address(name) }, tab)));
  fill(main);
  addEventListener("hashchange", () => {
    stopPlaying();
    show();
  });
  addEventListener("changed", show);
  document.addEventListener("visibilitychange", () => document.hidden || show()); // another tab may have changed things
  show();
}

onTokenRefused(() => {
  if (main.querySelector(".token")) return;
  fill(nav);
  fill(main, tokenForm()).querySelector("input").focus();
});
// A file dropped beside its target would otherwise replace the page.
for (const type of ["dragover", "drop"]) addEventListener(type, (event) => event.preventDefault());
connect().then(showViews, (error) => {
  const retry = button("Try again", () => location.reload());
  if (error.status !== 401) fill(main, emptyState("alert", "The server does not answer", error.message, retry));
});
