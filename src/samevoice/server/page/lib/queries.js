// Clips that were searched for, under keys that fit in an address. They stay in this tab; the latest outlasts a reload.
const MOST_STORED_BYTES = 2_000_000; // sessionStorage holds 5 MB
const queries = new Map();

export async function keepQuery(file) {
  const key = Date.now().toString(36);
  queries.set(key, file);
  if (file.size <= MOST_STORED_BYTES) {
    const bytes = Array.from(new Uint8Array(await file.arrayBuffer()), (byte) => String.fromCharCode(byte)).join("");
    sessionStorage.setItem("query", JSON.stringify({ key, name: file.name, base64: btoa(bytes) }));
  }
  return key;
}

export function keptQuery(key) {
  if (queries.has(key)) return queries.get(key);
  const latest = JSON.parse(sessionStorage.getItem("query"));
  if (latest?.key !== key) throw new Error("The page no longer has the clip that was searched for. Give it again.");
  return new File([Uint8Array.from(atob(latest.base64), (letter) => letter.charCodeAt(0))], latest.name);
}
