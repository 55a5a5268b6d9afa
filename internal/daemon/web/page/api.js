// The token, and calls of the API. The token is never a cookie, so no other site can make use of it.

const tokenKey = "remit.token";

// session tells of "signout" when the token is gone, of an "offer" of one from another tab, and of "change" after each attempt to write.
export const session = new EventTarget();

let me;
export const caller = () => me;
export const mayOperate = () => me?.role === "operator" || me?.role === "administrator";
export const savedToken = () => sessionStorage.getItem(tokenKey);

// A new tab gets the token from one that has it. Only this origin's pages hear the channel.
const tabs = new BroadcastChannel("remit");
let asking = false;

tabs.onmessage = ({ data }) => {
  if (data.asks && savedToken()) tabs.postMessage({ token: savedToken() });
  if (data.token && asking && !savedToken()) session.dispatchEvent(new CustomEvent("offer", { detail: data.token }));
  if (data.signedOut && data.signedOut === savedToken()) signOut();
};

export function askOtherTabs() {
  asking = true;
  tabs.postMessage({ asks: true });
}

export async function signIn(token) {
  if (!/^[!-~]+$/.test(token)) throw new Error("That is no token: paste it whole, without spaces.");
  const holder = await (await request("me", {}, token)).json();
  if (holder.role === "submitter") throw new Error("That token is a submitter's, for remit and the API. The page needs at least a viewer's.");
  me = holder;
  sessionStorage.setItem(tokenKey, token);
}

export function signOut(reason) {
  tabs.postMessage({ signedOut: savedToken() });
  me = undefined;
  asking = false;
  sessionStorage.clear();
  session.dispatchEvent(new CustomEvent("signout", { detail: reason }));
}

// path`tasks/${id}` escapes what is put in it.
export function path(parts, ...values) {
  return String.raw(parts, ...values.map(encodeURIComponent));
}

export function query(parameters) {
  const text = new URLSearchParams(Object.entries(parameters).filter(([, value]) => value)).toString();
  return text && `?${text}`;
}

// request returns a good response, or throws an error with the problem's detail and status.
export async function request(route, options = {}, token = savedToken()) {
  let response;
  try {
    response = await fetch(`v1/${route}`, { ...options, headers: { ...options.headers, Authorization: `Bearer ${token}` } });
  } catch {
    throw new Error("remitd does not answer: check that it is running.");
  }
  if (response.ok) return response;
  if (response.status === 401 && token && token === savedToken()) signOut("Your token is no longer valid. Sign in with another.");
  if (response.status === 401) throw new Error("That token is unknown or revoked: ask an administrator for another.");
  const problem = await response.json().catch(() => ({}));
  throw Object.assign(new Error(problem.detail ?? `The answer was status ${response.status}.`), { status: response.status });
}

export async function get(route, parameters = {}) {
  return (await request(route + query(parameters), { signal: AbortSignal.timeout(30_000) })).json();
}

// getAll gathers every page of a list.
export async function getAll(route, field, parameters = {}) {
  const all = [];
  let cursor;
  do {
    const page = await get(route, { ...parameters, limit: 500, cursor });
    all.push(...page[field]);
    cursor = page.next;
  } while (cursor);
  return all;
}

export async function send(method, route, body, headers = {}) {
  try {
    const response = await request(route, { method, body: JSON.stringify(body), headers: { ...headers, "Content-Type": "application/json" } });
    return response.status === 204 ? undefined : await response.json();
  } finally {
    session.dispatchEvent(new Event("change"));
  }
}

// After so long, the same request is meant as a new one.
const keyLife = 15 * 60_000;

// sendOnce keeps a request's key until it has an answer, even across a reload. So trying again after a lost one does nothing twice.
export async function sendOnce(method, route, body) {
  const name = `remit.key ${method} ${route}`;
  const asked = JSON.stringify(body ?? null);
  const earlier = JSON.parse(sessionStorage.getItem(name));
  const key = earlier?.asked === asked && Date.now() - earlier.time < keyLife ? earlier.key : crypto.getRandomValues(new Uint32Array(4)).join("-");
  sessionStorage.setItem(name, JSON.stringify({ asked, key, time: Date.now() }));
  const answer = await send(method, route, body, { "Idempotency-Key": key });
  sessionStorage.removeItem(name);
  return answer;
}

// orNothing takes what does not exist for undefined.
export function orNothing(answer) {
  return answer.catch((error) => {
    if (error.status !== 404) throw error;
  });
}

export async function download(route, name) {
  const url = URL.createObjectURL(new Blob([await (await request(route)).blob()], { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href: url, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}
