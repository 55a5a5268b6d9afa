import { get, mayOperate, query } from "../api.js";
import { h } from "../dom.js";
import { dollars } from "../format.js";
import { empty, heading, meta, pager, stateBadge, stateName, table, tabs, taskLink, when } from "../parts.js";

const states = ["queued", "running", "waiting_approval", "in_review", "needs_human", "done", "failed", "cancelled"];

export function tasks({ parameters }) {
  const { state, schedule, cursor } = parameters;
  const filter = (label, to) => [label, `#/tasks${query({ state: to, schedule })}`, to === state];
  return {
    title: "Tasks",
    load: () => get("tasks", { state, schedule, cursor }),
    render: (page) => [
      heading("Tasks", schedule ? `Those of schedule ${schedule}, newest first.` : "Newest first.",
        mayOperate() && h("a.button.primary", { href: "#/new/task" }, "New task")),
      tabs("States", filter("All"), ...states.map((to) => filter(stateName(to), to))),
      page.tasks.length === 0 ? none(state || schedule || cursor) : table(page.tasks,
        ["Task", (task) => [taskLink(task.id, task.title), meta(task.agent, task.project && "project", task.schedule && "scheduled", task.reason)], "main"],
        ["State", stateBadge, "bare"],
        ["Attempts", (task) => `${task.attempts} of ${task.max_attempts}`, "number"],
        ["Cost", (task) => dollars(task.cost_usd), "number"],
        ["Updated", (task) => when(task.updated), "number"]),
      pager("tasks", parameters, page.next),
    ],
  };
}

function none(isFiltered) {
  if (isFiltered) return empty("No task matches", "Choose another state, or see ", h("a", { href: "#/tasks" }, "all tasks"), ".");
  return empty("No tasks yet", "A task is a prompt for one of your agents. ",
    mayOperate() ? h("a", { href: "#/new/task" }, "Submit the first") : "An operator can submit the first", ".");
}
