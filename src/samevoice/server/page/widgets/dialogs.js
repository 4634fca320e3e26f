// Questions. Each resolves to its answer, or to null if it is cancelled.
import { button, el } from "../lib/dom.js";
import { nameOf } from "../lib/format.js";

// `content(answer)` makes what stands under the title; `submit(answer)` is what Enter does.
export function ask({ title, text, content, submit }) {
  return new Promise((resolve) => {
    function answer(value) {
      dialog.close();
      dialog.remove();
      resolve(value);
    }
    function onsubmit(event) {
      event.preventDefault();
      submit(answer);
    }
    const form = el("form.stack", { onsubmit }, el("h2", title), text && el("p.muted", text), content(answer));
    const dialog = document.body.appendChild(el("dialog", { ariaLabel: title, oncancel: () => answer(null) }, form));
    dialog.showModal();
    dialog.querySelector("input")?.select();
  });
}

export const choices = (answer, ...others) => el("div.row.end", button("Cancel", () => answer(null)), others);

// The focus starts on Cancel, so that a stray Enter does no harm.
export const confirmed = ({ title, text, action, kind = "primary" }) =>
  ask({ title, text, content: (answer) => choices(answer, el(`button.${kind}`, action)), submit: (answer) => answer(true) });

// `faultOf(text)` gives a sentence if the text will not do.
export function askText({ title, text, label, value = "", action, faultOf = (given) => !given && "Type a name first." }) {
  const input = el("input", { value, maxLength: 200, ariaLabel: label, placeholder: label, autocomplete: "off" });
  const fault = el("p.bad", { role: "alert" });
  function submit(answer) {
    fault.textContent = faultOf(input.value.trim()) || "";
    if (!fault.textContent) answer(input.value.trim());
  }
  return ask({ title, text, submit, content: (answer) => [input, fault, choices(answer, el("button.primary", action))] });
}

// For a person, a lane or a cluster. A guess is offered, so that Enter confirms it.
export const askName = (voice, text) =>
  askText({ title: `Name ${voice.guessed ? voice.id : voice.label}`, text, label: "Name", value: nameOf(voice) ?? "", action: "Save" });
