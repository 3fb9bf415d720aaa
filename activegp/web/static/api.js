// Requests to the server, as one tab among several.

const token = new URLSearchParams(location.search).get("token");

// A reload retains the tab's name, and so its lease and undo stack. A duplicated tab finds none.
const tabName = sessionStorage.getItem("tabName") ?? crypto.randomUUID();
addEventListener("pageshow", () => sessionStorage.removeItem("tabName"));
addEventListener("pagehide", () => {
  sessionStorage.setItem("tabName", tabName);
  request("expire-lease", {}, { keepalive: true }).catch(() => {}); // the lease also times out
});

export async function request(route, body = {}, options = {}) {
  const headers = { "Content-Type": "application/json", "X-Token": token, "X-Tab": tabName };
  const response = await fetch(`/api/${route}`, { method: "POST", headers, body: JSON.stringify(body), ...options })
    .catch(() => { throw new Error("the server does not answer. Is `activegp label` still running?"); });
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({}));
  throw new Error(error ?? response.statusText);
}

export const call = async (route, body) => (await request(route, body)).json();
