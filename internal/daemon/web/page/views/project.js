// What a task's page adds for a project.

import { download, mayOperate, path, query, send, sendOnce } from "../api.js";
import { h } from "../dom.js";
import { oneLine } from "../format.js";
import { action, button, checkbox, field, form, given, input, textarea } from "../forms.js";
import { atRest, badge, facts, meta, when } from "../parts.js";

const commit = (hash) => hash && h("span.muted", " at ", h("code", hash.slice(0, 10)));

const pullRequestLooks = { pending: "queued", failed: "failed", open: "in_review", merged: "done", closed: "cancelled" };

// The forge chose the address, so only one of the web becomes a link.
const pullRequestLink = ({ url, number }) => /^https?:\/\//.test(url) && h("a", { href: url, rel: "noreferrer" }, `#${number}`);

export function exportState(project) {
  const pull = project.pull_request;
  if (pull) return badge(pull.error ? "failed" : pullRequestLooks[pull.state], `Pull request ${pull.state}`);
  if (project.unexported) return badge("unexported", "Not exported");
  return project.export ? badge("done", "Exported") : h("span.muted", atRest(project) ? "No changes" : "No changes yet");
}

export function projectPanel(project) {
  const route = path`projects/${project.id}`;
  const made = project.export;
  const pull = project.pull_request;
  const hasWork = Boolean(project.head) && project.head !== project.base;
  return h("section.card",
    h("header", h("h2", "Project"), exportState(project)),
    facts(
      ["Source", h("code", oneLine(project.repo))],
      ["From", project.branch && [h("code", project.branch), commit(project.base)]],
      ["Branch", [h("code", project.own_branch), commit(project.head)]],
      ["Export", made && [h("code", made.branch), ` by ${made.by}, `, when(made.created)]],
      ["Pull request", pull?.number && [pullRequestLink(pull), ` is ${pull.state}`, pull.waiting && ", without the latest work"]]),
    pull?.error && h("p.notice.bad", oneLine(pull.error), pull.retry_at && [". The next try is ", when(pull.retry_at), "."]),
    hasWork && action("patch", "Save as a patch", () => download(`${route}/diff`, `${project.id}.patch`), "small"),
    project.side_work && sideWork(project, route),
    mayOperate() && [followUp(project, route), hasWork && exporting(project, route), removal(project, route)]);
}

function sideWork(project, route) {
  return h("div.fold.stack", h("h2", "Work that is not on its branch"), h("ul.rows.side-work", project.side_work.map(({ branch, subject, exported }) =>
    h("li", { key: branch }, h("div", h("p", oneLine(subject)), meta(h("code", branch))),
      exported ? badge("done", "Exported") : mayOperate() && action(`export ${branch}`, "Export this", () => send("POST", `${route}/export`, { side: branch }), "small")))));
}

const fold = (label, content) => h("details.fold", h("summary", label), content);

function followUp(project, route) {
  if (project.no_follow_up) return fold("Follow up", h("p.notice.warn", `A follow-up cannot run: ${project.no_follow_up}.`));
  return fold("Follow up", form("follow-up", ({ prompt, update }) => sendOnce("POST", `${route}/follow-up`, given({ prompt, update_base: Boolean(update) })),
    field("Prompt", textarea("prompt", { required: true }), "The agent goes on in the same conversation."),
    checkbox("update", `First merge ${project.branch} as it is now`),
    button("Send follow-up")));
}

function exporting(project, route) {
  return fold("Export", form("export", ({ branch, force }) => send("POST", `${route}/export`, given({ branch, force: Boolean(force) })),
    field("Branch to make in the source", input("branch", { placeholder: project.export?.branch ?? project.own_branch, spellcheck: "false" })),
    project.state !== "done" && checkbox("force", "Export although the task is not done"),
    button("Export branch", { class: "primary" })));
}

function removal(project, route) {
  const unexportedSide = (project.side_work ?? []).filter(({ exported }) => !exported).map(({ branch }) => branch);
  async function remove({ force }) {
    await send("DELETE", route + query({ force: Boolean(force) }));
    location.hash = "#/projects";
  }
  return fold("Remove", form("remove", remove,
    h("p.muted", "This deletes the clone. The source and its branches stay."),
    unexportedSide.length > 0 && h("p.notice.warn", `This work is not on its branch, and would be lost: ${unexportedSide.join(", ")}.`),
    (project.unexported || !atRest(project)) && checkbox("force", "Stop it, and discard the work that is not exported"),
    button("Remove project", { class: "danger" })));
}
