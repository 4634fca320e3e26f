// Compare: two clips, and the verdict in the server's words.
import { api } from "./lib/api.js";
import { el, fill } from "./lib/dom.js";
import { capitalised } from "./lib/format.js";
import { latestOnly } from "./lib/work.js";
import { audioInput, chosenFile } from "./widgets/audio-input.js";

export function compareView({ limits }) {
  const files = [null, null];
  const ask = latestOnly();
  const result = el("div", { ariaLive: "polite" });

  async function compare() {
    fill(result);
    if (files.includes(null)) return;
    const verdict = await ask("Comparing", (watch) => api("verify", { form: { audio: files }, ...watch }), { cancellable: true });
    if (verdict) fill(result, verdictCard(verdict)).scrollIntoView({ block: "nearest" });
  }

  function side(heading, index) {
    const chosen = el("div", el("div.chosen.muted", "No clip yet"));
    function onFiles([file]) {
      files[index] = file;
      fill(chosen, chosenFile(file));
      compare();
    }
    return el("div.card", el("h2", heading), chosen, audioInput({ title: `Drop the ${heading.toLowerCase()} here`, onFiles, limits }));
  }

  return el(
    "section.view",
    el("h1", "Is it the same person?"),
    el("p.lead", "Give two clips of one speaker each. A few seconds will do; more speech gives a surer answer."),
    el("div.pair", side("First clip", 0), side("Second clip", 1)),
    result,
  );
}

function verdictCard({ answer, words, score, probability, cosine }) {
  const figures = el("p.muted", `${score === null ? "" : `Score ${score.toFixed(1)} · `}Cosine ${cosine.toFixed(2)}`);
  if (score === null) {
    const why = "This model has no calibration, so there is only the cosine: the nearer to 1, the more alike.";
    return el("div.card.verdict", el("h2", "No verdict"), el("p", why), figures);
  }
  const [headline, remark] = words.split(": ");
  const percent = Math.round(100 * probability);
  const chance = percent > 99 ? "over 99" : percent < 1 ? "under 1" : percent;
  return el(
    `div.card.verdict.${answer}`,
    el("h2", capitalised(headline)),
    remark && el("p", `${capitalised(remark)}.`),
    el("p", `If the odds were even beforehand, the chance that one person speaks in both is now ${chance}%.`),
    el("div.meter", { "--place": `${percent}%`, ariaHidden: "true" }, el("span", "Different"), el("span", "Unsure"), el("span", "Same")),
    figures,
    el("p.muted", "This is evidence, not proof. It does not detect imitated or synthesised voices."),
  );
}
