// A task's events, as they happen.

import { get, path } from "../api.js";
import { h } from "../dom.js";
import { capital, clock, command, count, date, dollars, duration, oneLine, words } from "../format.js";
import { checkbox } from "../forms.js";
import { atRest, badge, longCommand, longOutput, longText, meta, stateName, tone } from "../parts.js";
import { terminal } from "../terminal.js";
import { fate } from "./request.js";

const pageSize = 200;
const mostChanges = 8;

export function newTimeline(id, draw) {
  const entries = [];
  let after = 0, shown = pageSize, state;

  async function load() {
    for (let more = true; more; ) {
      const page = await get(path`tasks/${id}/events`, { after, limit: 500 });
      for (const event of page.events) {
        const isNews = !event.task || event.task.state !== state;
        state = event.task?.state ?? state;
        after = event.id;
        const told = isNews && tell(event);
        if (told) entries.push(entry(event, ...told));
      }
      more = Boolean(page.next);
    }
  }

  function showEarlier() {
    shown += pageSize;
    draw();
  }

  const render = (task) => h("div.card", { key: "timeline" },
    checkbox("minor", "Show prompts and tool calls"),
    entries.length > shown && h("button.small", { onclick: showEarlier }, `Show earlier (${entries.length - shown})`),
    h("ol.timeline", entries.slice(-shown)),
    !atRest(task) && h("p.muted", "New steps appear as they happen."));

  return { load, render };
}

function entry({ id, time, step }, kind, ...content) {
  return h("li", { key: id, class: kind },
    h("time", { datetime: time, title: date(time) }, clock(time)),
    step?.depth > 0 ? h("div.told.nested", h("span.badge.plain", "subagent"), h("div", content)) : h("div.told", content));
}

// tell returns an event's tone and content, or nothing for one that another event tells better.
function tell({ task, run, step, request, review, comment }) {
  if (task) return [tone(task.state), h("p", h("strong", stateName(task.state)), task.reason && h("span.muted", ` · ${task.reason}`))];
  if (run) return tellRun(run);
  if (step) return tellStep(step);
  if (request) return tellRequest(request);
  if (review) return [tone(review.decision), h("p", h("strong", review.decision === "approve" ? "Approved" : "Rejected"), ` by ${review.by}`), review.notes && longText(review.notes)];
  if (comment) return ["plain", h("p", h("strong", comment.by), " commented"), longText(comment.text, "prose quoted")];
}

function tellRun(run) {
  const name = run.kind === "review" ? "Review" : `Attempt ${run.attempt}`;
  if (!run.ended) return ["plain", meta(`${name} started`, run.agent)];
  return [tone(run.outcome), meta(`${name} ended: ${words(run.outcome ?? "")}`, dollars(run.cost_usd)), run.error && longText(run.error)];
}

function tellRequest(request) {
  const { state, by, action } = request;
  if (state === "used" || (state === "expired" && by)) return;
  return [tone(state), state === "pending" ? [h("p", "Asked to run"), longCommand(command(action))] : h("p", `Request ${fate(request)}`)];
}

function tellStep(step) {
  if (step.record) return [tone(step.record.outcome), tellRecord(step.record)];
  const text = step.text?.trim() ?? "";
  const folded = (label, body) => h("details", h("summary.muted", label), h("div.code", body));
  switch (step.type) {
    case "text":
      return text && ["plain", longOutput(text, "prose quoted")];
    case "tool_use":
      // Other tools leave a record, which says more.
      return [/^(Agent$|mcp__remit__)/.test(step.tool) ? "plain" : "plain minor", folded(`Calls ${step.tool}`, JSON.stringify(step.input ?? {}, null, 2))];
    case "tool_result":
      return text && [step.is_error ? "bad" : "plain minor", folded(step.is_error ? "The call failed" : "The call's result", terminal(text))];
    case "stderr":
      return text && ["plain", longOutput(text, "code muted")];
    case "start":
      return text && ["plain minor", folded("The prompt it got", text.replaceAll("\r\n", "\n"))];
    case "notice":
      return ["warn", meta(text)];
    case "setup":
      return ["plain", meta("remit runs the setup script")];
    case "verify":
      return ["plain", meta("remit verifies the work")];
    case "retry":
      return ["warn", meta("Trying again", text)];
  }
}

function tellRecord(record) {
  const { decision, approval, blocked, changes } = record;
  // git's own data would crowd out the files. Its hooks and settings can run programs, so they stay in sight.
  const shown = changes.filter(({ path: name }) => !/(^|\/)\.git\/(?!hooks\/|config$)/.test(name)).slice(0, mostChanges);
  const rest = changes.filter((other) => !shown.includes(other));
  const change = ({ change, path: name }) => h("li", h("span.mark", { class: tone(change) }, change), h("code", oneLine(name)));
  return h("div.record",
    h("header", longCommand(command(record.action)), badge(record.outcome)),
    meta([h("span.mark", { class: tone(decision.effect) }, capital(decision.effect)), ` by rule ${decision.rule} (${decision.source})`], decision.reason,
      approval?.scope && `approved by ${approval.by}, scope ${approval.scope}`,
      record.exit_code !== 0 && `status ${record.exit_code}`, duration(record.duration_ms)),
    record.error && h("p.notice.bad", record.error),
    h("ul.effects",
      blocked.map(blockedItem),
      record.blocked_omitted > 0 && h("li.muted", `and ${count(record.blocked_omitted, "more block")}`),
      record.held?.map(({ path: name }) => h("li", h("span.mark.warn", "held"), h("code", oneLine(name)))),
      record.quarantined?.map((moved) => h("li", h("span.mark.bad", "quarantined"), h("code", oneLine(moved.path)))),
      shown.map(change)),
    rest.length > 0 && h("details", h("summary.muted", count(rest.length, shown.length > 0 ? "more change" : "change"), shown.length === 0 && " in .git"),
      h("div.code", rest.map((more) => `${more.change} ${oneLine(more.path)}`).join("\n"))));
}

export function blockedItem({ kind, target, restriction }) {
  return h("li", h("span.mark.bad", "blocked"), h("div", h("code", `${kind} ${oneLine(target)}`), h("p.muted", restriction)));
}
