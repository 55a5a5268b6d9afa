import { getAll, mayOperate, path } from "../api.js";
import { h } from "../dom.js";
import { empty, heading, meta, section, table, taskLink, when } from "../parts.js";
import { requestCard } from "./request.js";

// loadInbox puts the oldest first, so that an arrival moves no button from under the pointer.
export async function loadInbox() {
  const [live, tasks] = await Promise.all([getAll("approvals", "requests"), getAll("tasks", "tasks", { state: "needs_human" })]);
  const requests = live.filter((request) => request.state === "pending").reverse();
  const askers = requests.length > 0 ? await getAll("tasks", "tasks", { state: "waiting_approval" }) : [];
  return { requests, askers, tasks: tasks.reverse() };
}

// changesInbox spares a busy daemon from sending every grant again for each task that moves.
export function changesInbox({ type, task }, waiting) {
  if (type !== "task") return type === "request";
  return !waiting || ["needs_human", "waiting_approval"].includes(task.state) || waiting.tasks.some(({ id }) => id === task.id);
}

export function inbox() {
  return {
    title: "Inbox",
    render: (_data, _parameters, { requests, askers, tasks }) => [
      heading("Inbox", mayOperate() ? "What cannot go on without you." : "What waits for a person. Your token can read, but not answer."),
      requests.length + tasks.length === 0 && empty("Nothing waits for you",
        "When an agent asks to run something, or a task needs your verdict, it appears here. Meanwhile, see ", h("a", { href: "#/tasks" }, "the tasks"), "."),
      requests.length > 0 && section("Approval requests", requests.map((request) =>
        requestCard(request, askers.find(({ id }) => id === request.task) ?? { id: request.task, title: `Task ${request.task}` }))),
      tasks.length > 0 && section("Tasks that need a person", table(tasks,
        ["Task", (task) => [taskLink(task.id, task.title), meta(task.agent, task.reason)], "main"],
        ["Since", (task) => when(task.updated)],
        ["Action", (task) => h("a.button.small", { href: path`#/tasks/${task.id}?tab=review` }, mayOperate() ? "Review" : "Read"), "buttons"])),
    ],
  };
}
