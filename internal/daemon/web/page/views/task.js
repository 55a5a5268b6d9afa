// One task: what it does, what it made, and what a person can do about it.

import { get, mayOperate, orNothing, path, send, sendOnce } from "../api.js";
import { h } from "../dom.js";
import { cost, dollars, duration, oneLine } from "../format.js";
import { action, button, field, form, textarea } from "../forms.js";
import { atRest, facts, longCommand, longText, meta, stateBadge, tabs, taskLink, when } from "../parts.js";
import { terminal } from "../terminal.js";
import { diffOf } from "./diff.js";
import { projectPanel } from "./project.js";
import { requestList } from "./request.js";
import { reviewOf, verdictPanel } from "./review.js";
import { newTimeline } from "./timeline.js";

export function task({ id, draw }) {
  const timeline = newTimeline(id, draw);
  const verdict = verdictPanel(draw);
  const asked = requestList(draw);
  const reports = new Map();
  let diff, diffDigest;

  // The results of earlier attempts are only in their reports.
  async function loadReports({ runs, work }) {
    const earlier = runs.filter((run) => run.kind === "attempt" && run.ended && run.outcome !== "interrupted" && run.attempt < work?.attempt);
    for (const run of earlier.filter(({ number }) => !reports.has(number))) {
      const report = await orNothing(get(path`tasks/${id}/report`, { run: run.number }));
      reports.set(run.number, report && { ...report, attempt: run.attempt });
    }
  }

  async function load() {
    // The digest is read before the diff, so a verdict is never on newer work than was shown.
    const detail = await get(path`tasks/${id}`);
    const version = detail.work && `${detail.work.digest} ${detail.updated}`;
    if (version !== diffDigest) {
      diff = await get(path`tasks/${id}/diff`);
      diffDigest = version;
    }
    const [project, activity] = await Promise.all([
      detail.project && orNothing(get(path`projects/${detail.project}`)),
      isRunning(detail) && get(path`tasks/${id}/activity`),
      timeline.load(), loadReports(detail),
    ]);
    return { ...detail, projectNow: project, commands: activity.commands ?? [] };
  }

  function render(detail, { tab = "timeline" }, { requests }) {
    const choice = (name, label, n) => [label, path`#/tasks/${id}?tab=${name}`, name === tab, n];
    return [
      h("header.heading",
        h("div", h("h1", detail.title), meta(stateBadge(detail), detail.reason)),
        mayOperate() && controls(detail)),
      asked.render(requests.filter((request) => request.task === id)),
      isRemoved(detail) && h("p.notice.warn", "Its project was removed, with the clone and the commits. The timeline and the diff remain."),
      h("div.split",
        h("div.stack",
          tabs("Parts of the task", choice("timeline", "Timeline"), choice("diff", "Diff", diff?.files.length), choice("review", "Result and review", detail.reviews.length)),
          tab === "diff" ? diffOf(diff, detail) : tab === "review" ? reviewOf(detail, [...reports.values()]) : [runningNow(detail.commands), timeline.render(detail)],
          h("div", { key: "comment", hidden: tab !== "timeline" }, mayOperate() && !isRemoved(detail) && commentForm(id))),
        h("aside.stack", verdict(detail, diff), detail.projectNow && projectPanel(detail.projectNow), about(detail), children(detail))),
    ];
  }

  return { title: "Task", load, render, wants: (event) => event.task_id === id, polls: isRunning };
}

const isRunning = ({ runs }) => runs.some((run) => !run.ended);
// A task outlives its project.
const isRemoved = (detail) => detail.project && !detail.projectNow;

function runningNow(commands) {
  return commands.length > 0 && h("section.card.now", h("h2", "Running now"), commands.map(({ command, started, output }) =>
    h("div.record", { key: started },
      h("header", longCommand(command), h("span.muted.cost", duration(Math.max(Date.now() - new Date(started), 1000)))),
      output.trim() ? h("div.tail", h("div.code", terminal(output.trimEnd()))) : h("p.meta", "It has printed nothing yet."))));
}

function controls(detail) {
  const route = path`tasks/${detail.id}`;
  const isOver = ["done", "cancelled"].includes(detail.state);
  return h("div.actions",
    atRest(detail) && !isRemoved(detail) && action("retry", detail.state === "done" ? "Run again" : "Retry", () => sendOnce("PATCH", route, { state: "queued" })),
    !isOver && action("cancel", "Cancel task", () => confirm("Cancel this task, and every task below it?") && send("PATCH", route, { state: "cancelled" }), "danger"));
}

function commentForm(id) {
  return h("div.card", form("comment", (comment) => sendOnce("POST", path`tasks/${id}/comments`, comment),
    field("Comment", textarea("text", { required: true, rows: 2, placeholder: "The task's next attempt gets it." })),
    h("div.actions", button("Add comment"))));
}

function about(detail) {
  return h("section.card", h("h2", "About"), facts(
    ["Agent", [detail.agent, detail.role && detail.role !== detail.agent && ` (${detail.role})`]],
    ["Cost", cost(detail) + (detail.budget_usd ? ` of ${dollars(detail.budget_usd)}` : "")],
    ["Estimated", detail.estimated_usd > 0 && `${dollars(detail.estimated_usd)} of that`],
    ["Attempts", `${detail.attempts} of ${detail.max_attempts}`],
    ["Priority", detail.priority],
    ["Created", [when(detail.created), ` by ${detail.created_by}`]],
    ["Folder", detail.workspace && h("code", oneLine(detail.workspace))],
    ["Parent", detail.parent && taskLink(detail.parent)],
    ["ID", h("code", detail.id)],
    ["Tree", h("a", { href: path`#/tree/${detail.root}` }, "Who works on it")],
  ), h("h2", "Prompt"), longText(detail.prompt), detail.follow_ups?.map(({ by, text }) => [h("h2", `Follow-up by ${by}`), longText(text)]));
}

function children(detail) {
  return detail.children.length > 0 && h("section.card", h("h2", "Tasks below"), h("ul.rows", detail.children.map((child) =>
    h("li", { key: child.id }, taskLink(child.id, child.title), stateBadge(child)))));
}
