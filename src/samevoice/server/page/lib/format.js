// Numbers, times and colours as the page shows them.
export const COLOURS = [
  "#5b6ee8", "#f08a3c", "#1fae96", "#e0558f", "#9a63dc", "#d6ab1f",
  "#38a3dc", "#e2574c", "#6cb33f", "#b57d55", "#d37fd6", "#7d8fa9",
];

export const colour = (number) => COLOURS[number % COLOURS.length];

export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

export function clock(seconds) {
  const whole = Math.floor(seconds);
  const two = (number) => String(number).padStart(2, "0");
  const [hours, minutes] = [Math.floor(whole / 3600), Math.floor(whole / 60) % 60];
  return `${hours ? `${hours}:${two(minutes)}` : minutes}:${two(whole % 60)}`;
}

export const duration = (seconds) => (seconds < 60 ? `${seconds.toFixed(1)} s` : clock(seconds));
