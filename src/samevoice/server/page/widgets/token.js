// Asks for the server's token, at the start or when it has changed.
import { connect, setToken, token } from "../lib/api.js";
import { el } from "../lib/dom.js";
import { emptyState } from "./empty.js";

export function tokenForm() {
  const input = el("input", { type: "password", required: true, ariaLabel: "Token" });
  const fault = el("p.bad", { role: "alert" });
  const wrong = "That is not the token. Try again.";

  function onsubmit(event) {
    event.preventDefault();
    const given = input.value.trim();
    const refuse = (why) => {
      fault.textContent = why;
      input.select();
    };
    if (!/^[!-~]+$/.test(given)) return refuse(wrong); // no header could hold it
    setToken(given);
    connect().then(() => location.reload(), (error) => refuse(error.status === 401 ? wrong : error.message));
  }
  const text = `${token() ? "Its token has changed. " : ""}Ask whoever started it. This tab keeps the token until it is closed.`;
  return emptyState("lock", "This server needs its token", text, el("form.row.token", { onsubmit }, input, el("button.primary", "Open")), fault);
}
