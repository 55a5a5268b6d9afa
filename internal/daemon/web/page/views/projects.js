import { get, mayOperate } from "../api.js";
import { h } from "../dom.js";
import { oneLine } from "../format.js";
import { empty, heading, meta, pager, stateBadge, table, taskLink, when } from "../parts.js";
import { exportState } from "./project.js";

export function projects({ parameters }) {
  return {
    title: "Projects",
    load: () => get("projects", { cursor: parameters.cursor }),
    render: (page) => [
      heading("Projects", "Private clones, each with an agent of its own.", mayOperate() && h("a.button.primary", { href: "#/new/project" }, "New project")),
      page.projects.length === 0
        ? empty("No projects", "A project works in a clone, and leaves the source alone until you export a branch. ",
          mayOperate() ? h("a", { href: "#/new/project" }, "Start one") : "An operator can start one", ".")
        : table(page.projects,
          ["Project", (project) => [taskLink(project.task, project.title), meta(project.agent, h("code", oneLine(project.repo)), project.branch)], "main"],
          ["State", stateBadge, "bare"],
          ["Work", exportState, "bare"],
          ["Created", (project) => when(project.created), "number"]),
      pager("projects", parameters, page.next),
    ],
  };
}
