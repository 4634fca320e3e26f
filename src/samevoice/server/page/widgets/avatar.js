// A person's initial on their colour, or a figure for someone without a name.
import { el, icon } from "../lib/dom.js";
import { colour } from "../lib/format.js";

export const avatar = (name, number) =>
  el("span.avatar", { "--colour": colour(number), ariaHidden: "true" }, name ? [...name][0] : icon("person"));

export const guessTag = ({ guessed }) => guessed && el("span.tag", { title: "Nobody has confirmed this name" }, "guess");
