// Requests to the server. A refusal becomes an Error with the server's sentence and a `status`.
export function setToken(token) {
  sessionStorage.setItem("token", token);
}

export async function request(path, { form, json, ...options } = {}) {
  const token = sessionStorage.getItem("token");
  const headers = new Headers(token ? { Authorization: `Bearer ${token}` } : {});
  if (json) headers.set("Content-Type", "application/json");
  const body = json ? JSON.stringify(json) : form && formData(form);
  let response;
  try {
    response = await fetch(`v1/${path}`, { method: body ? "POST" : "GET", headers, body, ...options });
  } catch (error) {
    throw error.name === "AbortError" ? error : new Error("The server cannot be reached. Is it still running?");
  }
  if (response.ok) return response;
  const { detail } = await response.json().catch(() => ({}));
  throw Object.assign(new Error(detail ?? `The server failed with status ${response.status}.`), { status: response.status });
}

export const api = async (path, options) => (await request(path, options)).json();

// Follows a job to its end, reporting each step.
export async function follow(path, report, signal) {
  for (let pause = 50; ; pause = Math.min(2 * pause, 500)) {
    const job = await api(path, { signal });
    if (job.state === "done") return;
    if (job.state === "failed" || job.state === "cancelled") throw new Error(job.detail ?? "The work was cancelled.");
    report(job.state === "waiting" ? "Waiting for its turn" : (job.step ?? "Starting"), job.progress);
    await new Promise((resolve) => setTimeout(resolve, pause));
  }
}

function formData(fields) {
  const data = new FormData();
  for (const [name, values] of Object.entries(fields)) {
    for (const value of [values].flat()) if (value !== "") data.append(name, value);
  }
  return data;
}
