// Chooses the view that the address names, and keeps it up to date.
//
// A view is a function of the address that returns {title, load, render, wants, polls}. render
// gets what load returned. wants says which events call for another load, beyond
// those of tasks and requests, and polls whether what was loaded changes without any.

import { askOtherTabs, caller, savedToken, session, signIn } from "./api.js";
import { h, patch, visible } from "./dom.js";
import { forgetFailures, progress } from "./forms.js";
import { empty } from "./parts.js";
import { shell } from "./shell.js";
import { follow } from "./stream.js";
import { grants } from "./views/grants.js";
import { changesInbox, inbox, loadInbox } from "./views/inbox.js";
import { editSchedule, newWork } from "./views/new.js";
import { projects } from "./views/projects.js";
import { schedules } from "./views/schedules.js";
import { signInForm } from "./views/signin.js";
import { spend } from "./views/spend.js";
import { task } from "./views/task.js";
import { tasks } from "./views/tasks.js";
import { tree } from "./views/tree.js";

const views = new Map(Object.entries({ inbox, tasks, tree, projects, schedules, grants, spend, new: newWork }));
const viewsOfOne = new Map(Object.entries({ tasks: task, schedules: editSchedule }));
const lost = () => ({ title: "Not found", render: () => empty("There is no such view", "Choose one from the menu.") });

// Schedules send no events, times age, and a hidden tab has no stream.
const reloadEvery = 30_000;
const shortestPause = 250;
const pollPause = 1000;

let page, waiting, link, stream, signedOutBecause;

function navigate() {
  const [place, search] = location.hash.replace(/^#\/?/, "").split("?");
  const [name, id] = (place || "inbox").split("/");
  const parameters = Object.fromEntries(new URLSearchParams(search));
  // The tabs of a task share one view, so that a half-written note survives them.
  if (name === "tasks" && id && page?.place === place) {
    page.parameters = parameters;
    return draw();
  }
  const view = (id && viewsOfOne.get(name)) || (views.get(name) ?? lost);
  page = { name, place, parameters, view: view({ id, parameters, draw }) };
  forgetFailures();
  draw();
  document.querySelector("main")?.focus();
  scrollTo(0, 0);
  reload();
}

function draw() {
  const app = document.getElementById("app");
  if (!caller()) {
    document.title = "Sign in · remit";
    return patch(app, signInForm(signedOutBecause, start));
  }
  const { name, place, parameters, view, data, loaded, error } = page;
  const due = waiting ? waiting.requests.length + waiting.tasks.length : 0;
  document.title = `${due ? `(${due}) ` : ""}${visible(data?.title ?? view.title)} · remit`;
  patch(app, shell({ name, due, link }, h("div.view", { key: place, "aria-busy": !loaded && !error && "true" },
    error && link !== "lost" && h("p.notice.bad", { role: "alert" }, error),
    loaded ? view.render(data, parameters, waiting) : !error && h("p.muted.loading", "Loading…"))));
}

// reload runs one load of a page at a time, and one more if it was asked for meanwhile.
async function reload({ withInbox = true } = {}) {
  const mine = page;
  if (!mine) return;
  mine.stale = true;
  // While the inbox loads, it is not known which tasks it holds.
  mine.inboxStale ||= withInbox || mine.inboxLoading;
  if (mine.loading) return;
  mine.loading = true;
  while (mine.stale && mine === page) {
    mine.inboxLoading = mine.inboxStale;
    mine.stale = mine.inboxStale = false;
    try {
      const [data, inboxNow] = await Promise.all([mine.view.load?.(), mine.inboxLoading ? loadInbox() : waiting]);
      Object.assign(mine, { data, loaded: true, error: undefined });
      if (mine === page) waiting = inboxNow;
      mine.inboxLoading = false;
    } catch (error) {
      mine.error = error.message;
    }
    draw();
    await new Promise((resolve) => setTimeout(resolve, shortestPause));
  }
  mine.loading = false;
  clearTimeout(mine.poll);
  if (mine.loaded && mine.view.polls?.(mine.data)) mine.poll = setTimeout(() => mine === page && !document.hidden && reload({ withInbox: false }), pollPause);
}

// listen holds no stream for a hidden tab, since a browser has only six connections to a server.
function listen() {
  stream?.abort();
  if (!caller() || document.hidden) return;
  stream = new AbortController();
  const onEvent = (event) => (["task", "request"].includes(event.type) || page.view.wants?.(event)) && reload({ withInbox: changesInbox(event, waiting) });
  follow(stream.signal, onEvent, (isUp) => {
    link = isUp ? "live" : "lost";
    draw();
    if (isUp) reload();
  });
}

async function start(token) {
  await signIn(token);
  signedOutBecause = link = undefined;
  navigate();
  listen();
}

function stop(reason) {
  signedOutBecause = reason;
  page = waiting = undefined;
  listen();
  draw();
  document.querySelector("input").focus();
}

session.addEventListener("signout", (event) => stop(event.detail));
session.addEventListener("offer", (event) => start(event.detail).catch(() => {}), { once: true });
session.addEventListener("change", () => reload());
progress.addEventListener("change", draw);
addEventListener("hashchange", () => caller() && navigate());
document.addEventListener("visibilitychange", listen);
setInterval(reload, reloadEvery);

if (savedToken()) {
  start(savedToken()).catch((error) => stop(error.message));
} else {
  stop();
  askOtherTabs();
}
