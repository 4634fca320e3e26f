// Requests to the server. A refusal becomes an Error with the server's sentence and a `status`.
import { queryString } from "./address.js";

export const STOPPED = "The server stopped, or cannot be reached.";
export const RESTARTED = 412;
const UNREACHABLE = [0, 502, 503, 504];

let run = null;
let askForToken = null;

export const token = () => sessionStorage.getItem("token");
export const setToken = (given) => sessionStorage.setItem("token", given);
export const onTokenRefused = (handler) => (askForToken = handler);

// Later requests name this run of the server, since another may mean other people by the same numbers.
export async function connect() {
  run = null;
  const info = await api("info");
  run = info.run;
  return info;
}

// XMLHttpRequest, because fetch cannot `report` an upload's progress.
export function api(path, { query = {}, form, json, method, type = "json", signal, report } = {}) {
  const body = json ? JSON.stringify(json) : form && formData(form);
  const request = new XMLHttpRequest();
  request.open(method ?? (body ? "POST" : "GET"), `v1/${path}${queryString(query)}`);
  request.responseType = type;
  const headers = { Authorization: token() && `Bearer ${token()}`, "Content-Type": json && "application/json", "Samevoice-Run": run };
  for (const [name, value] of Object.entries(headers)) if (value) request.setRequestHeader(name, value);
  if (form && report) request.upload.onprogress = ({ loaded, total }) => report(undefined, loaded < total && loaded / total);
  signal?.addEventListener("abort", () => request.abort());
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    request.onloadend = async () => (request.status >= 200 && request.status < 300 ? resolve(request.response) : reject(await refusal(request)));
    request.send(body);
  });
}

export const blob = (path, options) => api(path, { ...options, type: "blob" });

// Follows a job to its end, also across a break in the network, and gives its last status.
export async function follow(path, report, signal) {
  for (let pause = 50; ; pause = Math.min(2 * pause, 500)) {
    const job = await api(path, { signal }).catch((error) => {
      if (signal?.aborted || !UNREACHABLE.includes(error.status)) throw error;
      return { step: `${STOPPED} Trying again` };
    });
    if (job.state === "done") return job;
    if (job.state === "failed" || job.state === "cancelled") throw new Error(job.detail ?? "The work was cancelled.");
    report(stepOf(job), job.progress);
    await new Promise((resolve) => setTimeout(resolve, pause));
  }
}

export const stepOf = ({ state, step }) => (state === "waiting" ? "Waiting for its turn" : (step ?? "Starting"));

async function refusal({ status, response }) {
  if (status === 401) askForToken();
  const answer = response instanceof Blob ? await new Response(response).json().catch(() => null) : response;
  const message = answer?.detail ?? (UNREACHABLE.includes(status) ? STOPPED : "Something went wrong on the server.");
  return Object.assign(new Error(message), { status });
}

function formData(fields) {
  const data = new FormData();
  for (const [name, values] of Object.entries(fields)) {
    for (const value of [values].flat()) if ((value ?? "") !== "") data.append(name, value);
  }
  return data;
}
