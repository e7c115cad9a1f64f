// Requests to the service. The token stays in this tab, and travels only in a header.

const TOKEN = "arbormix-token";

export const token = {
  get: () => sessionStorage.getItem(TOKEN),
  set: (value) => sessionStorage.setItem(TOKEN, value),
  forget: () => sessionStorage.removeItem(TOKEN),
};

/** `status` is 0 if the service did not answer. */
export class Problem extends Error {
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

/** A path whose values are escaped: path`v1/jobs/${id}`. It is relative, to work behind a proxy. */
export function path(parts, ...values) {
  return String.raw(parts, ...values.map(encodeURIComponent));
}

function withQuery(url, query) {
  const pairs = Object.entries(query).flatMap(([name, value]) => [value].flat().map((each) => [name, each]));
  return pairs.length ? `${url}?${new URLSearchParams(pairs)}` : url;
}

/** XMLHttpRequest rather than fetch, which cannot report the progress of an upload. */
export function request(method, url, { query = {}, json, file, signal, onProgress } = {}) {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const call = new XMLHttpRequest();
    const abort = () => call.abort();
    call.open(method, withQuery(url, query));
    call.responseType = "json";
    if (token.get()) call.setRequestHeader("Authorization", `Bearer ${token.get()}`);
    call.setRequestHeader("Content-Type", file ? "application/octet-stream" : "application/json");
    call.upload.onprogress = (event) => onProgress?.(event.loaded / event.total);
    call.onabort = () => reject(signal.reason);
    call.onerror = () => reject(new Problem(0, "The service does not answer."));
    call.onloadend = () => signal?.removeEventListener("abort", abort);
    call.onload = () => {
      if (call.status < 300) return resolve(call.response);
      reject(new Problem(call.status, call.response?.detail ?? `The service answered ${call.status}.`));
    };
    signal?.addEventListener("abort", abort);
    call.send(file ?? (json && JSON.stringify(json)));
  });
}

export const get = (url, options) => request("GET", url, options);
export const post = (url, options) => request("POST", url, options);

/** All the records of a paged list, newest first. */
export async function list(url, signal) {
  const records = [];
  for (let after = 0; after !== null; ) {
    const page = await get(url, { query: { after, limit: 1000 }, signal });
    records.push(...page.items);
    after = page.next;
  }
  return records.reverse();
}
