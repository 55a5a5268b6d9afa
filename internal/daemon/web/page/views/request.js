// An approval request, in the words of the terminal's prompt.

import { caller, mayOperate, path, send } from "../api.js";
import { h } from "../dom.js";
import { capital } from "../format.js";
import { button, field, form, given, input } from "../forms.js";
import { badge, meta, taskLink, when } from "../parts.js";

const scopeNames = { once: "Approve once", session: "Approve for this task", workspace: "Approve for this workspace" };
const emphasis = { command: "command", input: "command", warning: "bad", changed: "warn", reserved: "warn", "extra hosts": "warn", "extra writes": "warn", "extra reads": "warn" };

export function sheet(fields) {
  return h("dl.sheet", fields.map(({ label, lines }) =>
    h("div", { class: emphasis[label] }, h("dt", capital(label)), h("dd", lines.map((line) => h("div", line))))));
}

// The scopes come last. An earlier field is called session too.
const fieldOf = (request, label) => request.sheet.findLast((part) => part.label === label);
export const linesOf = (request, label) => fieldOf(request, label)?.lines ?? [];

// requestCard names the task if it is given.
export function requestCard(request, task) {
  const mayApprove = mayOperate() && (!request.admin_only || caller().role === "administrator");
  const scopes = mayApprove ? request.scopes : [];
  const onButtons = scopes.map((scope) => fieldOf(request, scope));
  return h("article.card.request", { key: request.id },
    h("header",
      h("div",
        h("h3", task ? taskLink(task.id, task.title) : "This task waits for an approval"),
        meta(task?.agent, ["asked ", when(request.created)], request.expires && ["lapses ", when(request.expires)], h("code", request.id))),
      badge("pending", "Needs approval")),
    sheet(request.sheet.filter((part) => !onButtons.includes(part))),
    mayOperate() && answers(request, scopes));
}

// Refusing is a form of its own, so that Enter in the note never approves.
function answers(request, scopes) {
  const answer = (verb) => (values) => send("POST", path`approvals/${request.id}/${verb}`, given(values));
  return h("footer",
    scopes.length > 0 && form(`approve ${request.id}`, answer("approve"), h("div.scopes", scopes.map((scope) =>
      button([h("strong", scopeNames[scope] ?? `Approve: ${scope}`), h("small", capital(linesOf(request, scope).join(" ")))],
        { name: "scope", value: scope, class: scope === "once" && "primary" })))),
    form(`refuse ${request.id}`, answer("refuse"), h("div.inline",
      field("Or refuse, with a note for the agent", input("note", { maxlength: 2000, placeholder: "Optional" })),
      button("Refuse", { class: "danger" }))));
}
