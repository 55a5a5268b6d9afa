// One task: what it does, what it made, and what a person can do about it.

import { get, mayOperate, path, send } from "../api.js";
import { h } from "../dom.js";
import { dollars, oneLine } from "../format.js";
import { action, button, field, form, textarea } from "../forms.js";
import { atRest, facts, longText, meta, stateBadge, tabs, taskLink, when } from "../parts.js";
import { diffOf } from "./diff.js";
import { projectPanel } from "./project.js";
import { requestCard } from "./request.js";
import { reviewOf, verdictPanel } from "./review.js";
import { newTimeline } from "./timeline.js";

export function task({ id, draw }) {
  const timeline = newTimeline(id, draw);
  const verdict = verdictPanel(draw);
  let diff, diffDigest;

  async function load() {
    // The digest is read before the diff, so a verdict is never on newer work than was shown.
    const detail = await get(path`tasks/${id}`);
    if (detail.work && detail.work.digest !== diffDigest) {
      diff = await get(path`tasks/${id}/diff`);
      diffDigest = detail.work.digest;
    }
    const [project] = await Promise.all([detail.project && loadProject(detail.project), timeline.load()]);
    return { ...detail, projectNow: project };
  }

  function render(detail, { tab = "timeline" }, { requests }) {
    const choice = (name, label, n) => [label, path`#/tasks/${id}?tab=${name}`, name === tab, n];
    return [
      h("header.heading",
        h("div", h("h1", detail.title), meta(stateBadge(detail), detail.reason)),
        mayOperate() && controls(detail)),
      requests.filter((request) => request.task === id).map((request) => requestCard(request)),
      h("div.split",
        h("div.stack",
          tabs("Parts of the task", choice("timeline", "Timeline"), choice("diff", "Diff", diff?.files.length), choice("review", "Result and review", detail.reviews.length)),
          tab === "diff" ? diffOf(diff) : tab === "review" ? reviewOf(detail) : timeline.render(detail),
          h("div", { key: "comment", hidden: tab !== "timeline" }, mayOperate() && commentForm(id))),
        h("aside.stack", verdict(detail), detail.projectNow && projectPanel(detail.projectNow), about(detail), children(detail))),
    ];
  }

  return { title: "Task", load, render, wants: (event) => event.task_id === id };
}

// A task outlives its project.
function loadProject(id) {
  return get(path`projects/${id}`).catch((error) => {
    if (error.status !== 404) throw error;
  });
}

function controls(detail) {
  const setState = (state) => send("PATCH", path`tasks/${detail.id}`, { state });
  const isOver = atRest(detail) && detail.state !== "needs_human";
  return h("div.actions",
    atRest(detail) && action("retry", detail.state === "done" ? "Run again" : "Retry", () => setState("queued")),
    !isOver && action("cancel", "Cancel task", () => confirm("Cancel this task, and every task below it?") && setState("cancelled"), "danger"));
}

function commentForm(id) {
  return h("div.card", form("comment", (comment) => send("POST", path`tasks/${id}/comments`, comment),
    field("Comment", textarea("text", { required: true, rows: 2, placeholder: "The task's next attempt gets it." })),
    h("div.actions", button("Add comment"))));
}

function about(detail) {
  return h("section.card", h("h2", "About"), facts(
    ["Agent", [detail.agent, detail.role && ` (${detail.role})`]],
    ["Cost", dollars(detail.cost_usd) + (detail.budget_usd ? ` of ${dollars(detail.budget_usd)}` : "")],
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
