// Compare: two clips, and the verdict in plain words.
import { api } from "./lib/api.js";
import { el, fill } from "./lib/dom.js";
import { playButton } from "./lib/player.js";
import { audioInput } from "./widgets/audio-input.js";
import { statusLine } from "./widgets/status.js";

const SCALE = 12; // the scores at the meter's ends

export function compareView({ limits }) {
  const files = [null, null];
  const status = statusLine();
  const result = el("div", { ariaLive: "polite" });

  async function compare() {
    fill(result);
    status.reset();
    if (files.includes(null)) return;
    const verify = ({ signal }) => api("verify", { form: { audio: files }, signal });
    const verdict = await status.run("Comparing", verify, { cancellable: true });
    if (verdict) fill(result, verdictCard(verdict)).scrollIntoView({ block: "nearest" });
  }

  function side(heading, index) {
    const chosen = el("div.chosen.muted", "No clip yet");
    function onFiles([file]) {
      files[index] = file;
      fill(chosen, playButton(file.name, () => file, status), el("span.name", file.name)).classList.remove("muted");
      compare();
    }
    const input = audioInput({ title: `Drop the ${heading.toLowerCase()} here`, onFiles, status, limits });
    return el("div.card", el("h2", heading), chosen, input);
  }

  return el(
    "section.view",
    el("h1", "Is it the same person?"),
    el("p.lead", "Give two clips of one speaker each. A few seconds will do; more speech gives a surer answer."),
    el("div.pair", side("First clip", 0), side("Second clip", 1)),
    status,
    result,
  );
}

function verdictCard({ same, score, cosine }) {
  const figures = el("p.muted", `${score === null ? "" : `Score ${score.toFixed(1)} · `}Cosine ${cosine.toFixed(2)}`);
  if (score === null) {
    const why = "This model has no calibration, so there is only the cosine: the nearer to 1, the more alike. `samevoice calibrate` fits one.";
    return el("div.card.verdict", el("h2", "No verdict"), el("p", why), figures);
  }
  const [kind, headline] = inWords(same, score);
  const place = 50 + 50 * Math.max(-1, Math.min(1, score / SCALE));
  return el(
    `div.card.verdict.${kind}`,
    el("h2", headline),
    el("p", `If the odds were even beforehand, ${odds(score)}.`),
    el("div.meter", { "--place": `${place}%`, ariaHidden: "true" }, el("span", "Different"), el("span", "Unsure"), el("span", "Same")),
    figures,
    el("p.muted", "This is evidence, not proof. It does not detect imitated or synthesised voices."),
  );
}

function inWords(same, score) {
  if (same && score > 0) return ["same", score > Math.log(100) ? "Very likely the same person" : "Probably the same person"];
  if (same || score > -Math.log(10)) return ["unsure", "Too close to call"];
  return ["different", score < -Math.log(100) ? "Very likely different people" : "Probably different people"];
}

function odds(score) {
  const ratio = Math.exp(Math.abs(score));
  if (ratio < 1.5) return "they still are";
  const figure = ratio > 1000 ? "over 1,000" : `about ${Number(ratio.toPrecision(1))}`;
  return `they are now ${figure} to 1 that ${score > 0 ? "one person speaks in both" : "these are two people"}`;
}
