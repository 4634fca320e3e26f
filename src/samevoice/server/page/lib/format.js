// Numbers, times and colours as the page shows them.
export const COLOURS = [
  "#5b6ee8", "#f08a3c", "#1fae96", "#e0558f", "#9a63dc", "#d6ab1f",
  "#38a3dc", "#e2574c", "#6cb33f", "#b57d55", "#d37fd6", "#7d8fa9",
];

export const colour = (number) => COLOURS[number % COLOURS.length];

export const counted = (count, noun, plural = `${noun}s`) => `${count.toLocaleString("en")} ${count === 1 ? noun : plural}`;

export const capitalised = (text) => text[0].toUpperCase() + text.slice(1);

// A person, a lane or a cluster has an `id`, and a `label` that is its name or else that id. A name may be `guessed`.
export const nameOf = ({ id, label }) => (label === id ? null : label);
export const titleOf = ({ label, guessed }) => (guessed ? `${label}?` : label);

export function clock(seconds) {
  const whole = Math.floor(seconds);
  const two = (number) => String(number).padStart(2, "0");
  const [hours, minutes] = [Math.floor(whole / 3600), Math.floor(whole / 60) % 60];
  return `${hours ? `${hours}:${two(minutes)}` : minutes}:${two(whole % 60)}`;
}

export const preciseClock = (seconds) => `${clock(seconds)}.${String(Math.floor((seconds % 1) * 100 + 1e-6)).padStart(2, "0")}`;

// The seconds of "65.5" or "1:05.5", or NaN.
export const secondsOf = (text) =>
  /^(\d+:){0,2}\d+([.,]\d*)?$/.test(text.trim()) ? text.replace(",", ".").split(":").reduce((sum, part) => 60 * sum + Number(part), 0) : NaN;

export const duration = (seconds) => inUnits(seconds).replaceAll(" ", "\u00a0");

function inUnits(seconds) {
  const minutes = Math.round(seconds / 60);
  if (seconds < 60) return `${seconds.toFixed(1)} s`;
  if (minutes < 10) return `${Math.floor(seconds / 60)} min ${Math.floor(seconds % 60)} s`;
  if (minutes < 60) return `${minutes} min`;
  return minutes < 600 ? `${Math.floor(minutes / 60)} h ${minutes % 60} min` : `${Math.round(minutes / 60).toLocaleString("en")} h`;
}
