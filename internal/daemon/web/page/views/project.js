// What a task's page adds for a project.

import { download, mayOperate, path, query, send } from "../api.js";
import { h } from "../dom.js";
import { oneLine } from "../format.js";
import { action, button, checkbox, field, form, given, input, textarea } from "../forms.js";
import { atRest, badge, facts, when } from "../parts.js";

const commit = (hash) => hash && h("span.muted", " at ", h("code", hash.slice(0, 10)));

export function exportState(project) {
  if (project.unexported) return badge("unexported", "Not exported");
  return project.export ? badge("done", "Exported") : h("span.muted", atRest(project) ? "No changes" : "No changes yet");
}

export function projectPanel(project) {
  const route = path`projects/${project.id}`;
  const made = project.export;
  const hasWork = Boolean(project.head) && project.head !== project.base;
  return h("section.card",
    h("header", h("h2", "Project"), exportState(project)),
    facts(
      ["Source", h("code", oneLine(project.repo))],
      ["From", project.branch && [h("code", project.branch), commit(project.base)]],
      ["Branch", [h("code", project.own_branch), commit(project.head)]],
      ["Export", made && [h("code", made.branch), ` by ${made.by}, `, when(made.created)]]),
    hasWork && action("patch", "Save as a patch", () => download(`${route}/diff`, `${project.id}.patch`), "small"),
    mayOperate() && [followUp(route), hasWork && exporting(project, route), removal(project, route)]);
}

const fold = (label, content) => h("details.fold", h("summary", label), content);

function followUp(route) {
  return fold("Follow up", form("follow-up", (values) => send("POST", `${route}/follow-up`, values),
    field("Prompt", textarea("prompt", { required: true }), "The agent goes on in the same conversation."),
    button("Send follow-up")));
}

function exporting(project, route) {
  return fold("Export", form("export", ({ branch, force }) => send("POST", `${route}/export`, given({ branch, force: Boolean(force) })),
    field("Branch to make in the source", input("branch", { placeholder: project.own_branch, spellcheck: "false" })),
    project.state !== "done" && checkbox("force", "Export although the task is not done"),
    button("Export branch", { class: "primary" })));
}

function removal(project, route) {
  async function remove({ force }) {
    await send("DELETE", route + query({ force: Boolean(force) }));
    location.hash = "#/projects";
  }
  return fold("Remove", form("remove", remove,
    h("p.muted", "This deletes the clone. The source and its branches stay."),
    (project.unexported || !atRest(project)) && checkbox("force", "Stop it, and discard the work that is not exported"),
    button("Remove project", { class: "danger" })));
}
