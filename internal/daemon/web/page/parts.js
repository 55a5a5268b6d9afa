// The pieces that views share.

import { path, query } from "./api.js";
import { h } from "./dom.js";
import { capital, date, dayAndTime, fromNow, words } from "./format.js";
import { terminal } from "./terminal.js";

const tones = {
  good: ["done", "succeeded", "passed", "approve", "granted", "fixed", "completed", "allow", "created", "active"],
  bad: ["failed", "denied", "refused", "reject", "error", "timed_out", "budget_exhausted", "turns_exhausted", "invalid_output", "incomplete", "deny", "deleted", "open"],
  warn: ["waiting_approval", "needs_human", "blocked", "pending", "ask", "approval_unavailable", "modified", "unexported", "held"],
  busy: ["running", "in_review"],
};

export const tone = (value) => Object.keys(tones).find((name) => tones[name].includes(value)) ?? "plain";
export const badge = (value, label = words(value)) => h("span.badge", { class: tone(value) }, label);

export const stateName = (state) => ({ waiting_approval: "Needs approval", needs_human: "Needs a person" })[state] ?? capital(words(state));
export const stateBadge = ({ state, waiting }) => badge(state, waiting && state === "running" ? "Waiting for tasks" : stateName(state));

export const verdictBadge = ({ decision }) => badge(decision, decision === "approve" ? "Approved" : "Rejected");

export const activeStates = ["waiting_approval", "running", "in_review", "queued"];
export const atRest = (task) => !activeStates.includes(task.state);
export const taskLink = (id, label = id) => h("a", { href: path`#/tasks/${id}` }, label);
export const when = (time) => h("time", { datetime: time, title: date(time) }, fromNow(time));
export const byClock = (time, zone) => h("time", { datetime: time, title: fromNow(time) }, dayAndTime(time, zone));

// meta joins small facts with dots.
export const meta = (...facts) => h("p.meta", facts.filter(Boolean).map((fact) => h("span", fact)));

export function heading(title, summary, ...actions) {
  return h("header.heading", h("div", h("h1", title), summary && h("p.muted", summary)), h("div.actions", actions));
}

export const section = (title, ...content) => h("section", { key: title }, h("h2", title), content);
export const empty = (title, ...advice) => h("div.empty", h("strong", title), h("p", advice));

// facts lists [label, value] pairs, but for those without a value.
export function facts(...pairs) {
  return h("dl.facts", pairs.filter(([, value]) => value).map(([label, value]) => h("div", h("dt", label), h("dd", value))));
}

// table takes columns as [title, cell, class]. On a phone, each row becomes a small card.
export function table(rows, ...columns) {
  columns = columns.filter(Boolean);
  return h("div.card.flush", h("table.list",
    h("thead", h("tr", columns.map(([title, , kind]) => h("th", { scope: "col", class: kind }, title)))),
    h("tbody", rows.map((row) => h("tr", { key: row.id },
      columns.map(([title, cell, kind]) => h("td", { class: kind, "data-label": title }, cell(row))))))));
}

// tabs takes [label, href, isCurrent, count].
export function tabs(label, ...choices) {
  return h("nav.tabs", { "aria-label": label }, choices.map(([name, href, isCurrent, n]) =>
    h("a", { href, "aria-current": isCurrent && "true" }, name, n > 0 && h("span.count", n))));
}

export function pager(view, parameters, next) {
  const link = (cursor, label) => h("a.button", { href: `#/${view}${query({ ...parameters, cursor })}` }, label);
  return h("nav.actions", { "aria-label": "Pages" }, parameters.cursor && link("", "Newest"), next && link(next, "Older"));
}

// folded folds what would push the rest of the page away.
function folded(text, kind, show) {
  const start = /^.{0,500}/su.exec(text.trim())[0].split("\n").slice(0, 6).join("\n");
  if (start === text.trim()) return h("div", { class: kind }, show(start));
  return h("details.long", h("summary", h("div", { class: kind }, show(start), " …")), h("div", { class: kind }, show(text)));
}

// longText is for what people and agents wrote, and longOutput for what a program printed. A command keeps every character.
export const longText = (text, kind = "prose") => folded(text.replaceAll("\r\n", "\n"), kind, (part) => part);
export const longOutput = (text, kind = "code") => folded(text, kind, terminal);
export const longCommand = (text) => folded(text, "code", (part) => part);
