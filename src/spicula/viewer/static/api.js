// Requests to the server that sent this page. Each carries the token of the page's address.

const TOKEN = new URLSearchParams(location.search).get("token") ?? "";

/** @param {string} path @param {Record<string, string>} [query] */
export const address = (path, query = {}) =>
  `/api/${path}?${new URLSearchParams({ ...query, token: TOKEN })}`;

/** Throws the server's reason for a refusal. @param {string} url @param {RequestInit} [options] */
export async function request(url, options) {
  const response = await fetch(url, options).catch(() => {
    throw new Error(
      "Spicula is no longer running, so this step was not saved. Earlier steps were. " +
        "Start it again and open the address that it prints.",
    );
  });
  if (!response.ok) throw new Error((await response.json()).detail);
  return response;
}

/** @param {string} path */
export const get = async (path) => (await request(address(path))).json();

/** @param {string} path @param {object} [body] */
export async function post(path, body = {}) {
  const headers = { "Content-Type": "application/json" };
  const options = { method: "POST", headers, body: JSON.stringify(body) };
  return (await request(address(path), options)).json();
}
