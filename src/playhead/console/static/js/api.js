// Calls to the server, with the token if it wants one.

export const token = () => sessionStorage.getItem("token") ?? "";
export const rememberToken = (value) =>
  sessionStorage.setItem("token", value.replace(/[^!-~]/g, ""));

class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export async function request(method, path, body) {
  const headers = { "content-type": "application/json" };
  if (token()) headers.authorization = `Bearer ${token()}`;
  const response = await fetch(`api/v1${path}`, {
    method,
    headers,
    body: JSON.stringify(body),
  }).catch(() => {
    throw new Refusal(0, "Playhead does not answer.");
  });
  if (response.ok) return response;
  const { detail } = await response.json().catch(() => ({}));
  throw new Refusal(response.status, detail ?? `Playhead answered ${response.status}.`);
}

export const get = async (path) => (await request("GET", path)).json();
export const post = async (path, body) => (await request("POST", path, body)).json();
export const patch = async (path, body) => (await request("PATCH", path, body)).json();
export const part = encodeURIComponent;

/** A `get` for one view. An answer that a later question has overtaken never arrives. */
export function latestOnly(ask = get) {
  let turn = 0;
  return (path) =>
    new Promise((resolve, reject) => {
      const mine = ++turn;
      ask(path).then(
        (answer) => mine === turn && resolve(answer),
        (error) => mine === turn && reject(error),
      );
    });
}

export function openSocket() {
  const hex = [...new TextEncoder().encode(token())].map((byte) =>
    byte.toString(16).padStart(2, "0"),
  );
  const url = new URL("ws", location.href.split("#")[0]).href.replace(/^http/, "ws");
  return new WebSocket(url, ["playhead", ...(token() ? [`token.${hex.join("")}`] : [])]);
}
