// A form for a name, in a control's place or `within` another element. Escape goes back to the control.
import { button, el } from "../lib/dom.js";

// `save(name)` resolves to whether it worked.
export function editName(control, { label, value = "", action, save, within }) {
  const input = el("input", { value, required: true, maxLength: 200, placeholder: label, ariaLabel: label });
  const submit = el("button.primary", action);

  function close() {
    if (within) form.remove();
    else form.replaceWith(control);
    (control.matches("button") ? control : control.querySelector("button")).focus();
  }
  async function onsubmit(event) {
    event.preventDefault();
    submit.disabled = true;
    if (await save(input.value)) close();
    submit.disabled = false;
  }
  const onkeydown = (event) => event.key === "Escape" && close();
  const form = el("form.row.name-editor", { onsubmit, onkeydown }, input, submit, button("Cancel", close));
  if (within) within.replaceChildren(form);
  else control.replaceWith(form);
  input.focus();
  input.select();
}

export function enrolled({ name, added, clips, skipped, warnings }) {
  const left = Object.entries(skipped).map(([file, cause]) => `Skipped ${file}: ${cause}.`);
  return [`Enrolled ${name}. Clips: ${added} new, ${clips} in all.`, ...warnings, ...left].join(" ");
}
