// Forms and buttons that call the API, and show its refusal where it was asked for.

import { h } from "./dom.js";
import { draft } from "./drafts.js";

const failures = new Map();
const running = new Set();

// progress tells of "change" when a form starts or ends its work.
export const progress = new EventTarget();
export const forgetFailures = () => failures.clear();

export const hasFailed = (key) => failures.has(key);

// form calls act with the trimmed values of its fields and of the button that was pressed.
// Its key is unique on the page. It is cleared unless act throws, or returns false.
export function form(key, act, ...content) {
  async function onsubmit(event) {
    event.preventDefault();
    if (running.has(key)) return;
    const values = Object.fromEntries([...new FormData(event.target, event.submitter)].map(([name, value]) => [name, value.trim()]));
    failures.delete(key);
    running.add(key);
    progress.dispatchEvent(new Event("change"));
    try {
      if ((await act(values)) !== false) event.target.reset();
    } catch (error) {
      failures.set(key, error.message);
    }
    running.delete(key);
    progress.dispatchEvent(new Event("change"));
  }
  return h("form", { key, onsubmit, ...draft(key), "aria-busy": running.has(key) && "true" },
    content, failures.has(key) && h("p.notice.bad", { role: "alert" }, failures.get(key)));
}

// The second half of a double click could land on whatever has taken the button's place.
function onclick(event) {
  if (event.detail > 1) event.preventDefault();
}

export const button = (label, attributes = {}) => h("button", { ...attributes, onclick }, label);

// action is a form of one button.
export const action = (key, label, act, kind) => form(key, act, button(label, { class: kind }));

export const field = (label, control, hint) => h("label.field", h("span", label), control, hint && h("small", hint));
export const input = (name, attributes = {}) => h("input", { name, autocomplete: "off", ...attributes });
export const textarea = (name, attributes = {}, text) => h("textarea", { name, rows: 3, ...attributes }, text);
export const checkbox = (name, label) => h("label.check", h("input", { name, type: "checkbox" }), label);

// select takes [value, label] pairs.
export function select(name, choices, chosen) {
  return h("select", { name }, choices.map(([value, label]) => h("option", { key: value, value, selected: value === chosen }, label)));
}

// given leaves out the fields that are empty.
export const given = (values) => Object.fromEntries(Object.entries(values).filter(([, value]) => value !== ""));
