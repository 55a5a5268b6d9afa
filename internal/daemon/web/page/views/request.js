// Approval requests, in the words of the terminal's prompt.

import { caller, get, mayOperate, path, send } from "../api.js";
import { h } from "../dom.js";
import { capital } from "../format.js";
import { button, field, form, given, input } from "../forms.js";
import { badge, byClock, meta, taskLink } from "../parts.js";

const emphasis = { command: "command", input: "command", warning: "bad", changed: "warn", reserved: "warn", "extra hosts": "warn", "extra writes": "warn", "extra reads": "warn" };
// Nobody reads a card in less time. A click that comes sooner was aimed at what was there before.
const shortestRead = 700;

export function sheet(fields) {
  return h("dl.sheet", fields.map(({ label, lines }) =>
    h("div", { class: emphasis[label] }, h("dt", capital(label)), h("dd", lines.map((line) => h("div", line))))));
}

// The scopes come last. An earlier field is called session too.
const fieldOf = (request, label) => request.sheet.findLast((part) => part.label === label);
export const linesOf = (request, label) => fieldOf(request, label)?.lines ?? [];

// reach says where an answer counts.
export function reach({ scope, session }) {
  if (scope === "once") return "once";
  if (scope === "workspace") return "for this workspace";
  return session.startsWith("task-") ? "for this task" : session.startsWith("review-") ? "for this task's reviews" : "for this subagent";
}

// fate says what became of a request that no longer waits.
export function fate(request) {
  const { state, scope, by, note, revoked_by: revoker } = request;
  const answer = by && (scope ? `approved ${reach(request)} by ${by}` : `refused by ${by}`) + (note ? `: ${note}` : "");
  if (revoker) return `revoked by ${revoker}${answer ? `; it was ${answer}` : ""}`;
  return answer || (state === "revoked" ? "withdrawn, as its task no longer waits for it" : "expired without an answer");
}

// requestList keeps each card in its place and at its size for as long as the view is open, and
// adds new ones below. So no other request can move under a pointer that is about to answer.
export function requestList(draw, { namesTasks } = {}) {
  const cards = new Map();
  let isFirst = true;

  async function learnFate(card) {
    card.asking = true;
    card.settled ??= await get(path`approvals/${card.request.id}`).then((now) => (now.state === "pending" ? undefined : now), () => undefined);
    card.asking = false;
    if (card.settled) draw();
  }

  function render(pending) {
    for (const request of pending) {
      if (!cards.has(request.id)) cards.set(request.id, { request, shown: isFirst ? 0 : Date.now() });
    }
    isFirst = false;
    return [...cards.values()].map((card) => {
      if (!card.settled && !card.asking && !pending.some(({ id }) => id === card.request.id)) learnFate(card);
      return requestCard(card, namesTasks);
    });
  }

  return { render };
}

function requestCard(card, namesTask) {
  const { request, settled, lost } = card;
  const mayApprove = mayOperate() && (!request.admin_only || caller().role === "administrator");
  const scopes = mayApprove ? request.scopes : [];
  const onButtons = scopes.map((scope) => fieldOf(request, scope));
  function onclick(event) {
    if (event.isTrusted && Date.now() - card.shown < shortestRead) event.preventDefault();
  }
  return h("article.card.request", { key: request.id, class: settled && "settled", onclick },
    h("header",
      h("div",
        h("h3", namesTask ? taskLink(request.task, request.task_title ?? `Task ${request.task}`) : "Approval request"),
        meta(["asked ", byClock(request.created)], request.expires && ["expires ", byClock(request.expires)], h("code", request.id))),
      h("span.state", settled ? badge(settled.state === "used" ? "granted" : settled.state) : badge("pending", "Needs approval"))),
    sheet(request.sheet.filter((part) => !onButtons.includes(part))),
    h("footer",
      mayOperate() ? h("div.answers", { inert: Boolean(settled) }, answers(card, scopes)) : h("p.answers.muted", "An operator can answer it."),
      settled && h("div.fate", h("p.notice", { role: lost ? "alert" : "status", class: lost ? "bad" : "plain" },
        lost && h("strong", "Your answer came too late, and changed nothing. "), `${capital(fate(settled))}.`))));
}

// Refusing is a form of its own, so that Enter in the note never approves.
function answers(card, scopes) {
  const { request } = card;
  const answer = (verb) => async (values) => {
    try {
      card.settled = await send("POST", path`approvals/${request.id}/${verb}`, given(values));
    } catch (error) {
      const now = error.status === 409 && (await get(path`approvals/${request.id}`));
      if (!now || now.state === "pending") throw error;
      Object.assign(card, { settled: now, lost: true });
    }
  };
  return [
    scopes.length > 0 && form(`approve ${request.id}`, answer("approve"), h("div.scopes", scopes.map((scope) =>
      button([h("strong", `Approve ${reach({ ...request, scope })}`), h("small", capital(linesOf(request, scope).join(" ")))],
        { name: "scope", value: scope, class: scope === "once" && "primary" })))),
    form(`refuse ${request.id}`, answer("refuse"), h("div.inline",
      field("Or refuse, with a note for the agent", input("note", { placeholder: "Optional" })),
      button("Refuse", { class: "danger" }))),
  ];
}
