import { getAll, mayOperate, path } from "../api.js";
import { h } from "../dom.js";
import { empty, heading, meta, section, table, taskLink, when } from "../parts.js";
import { requestList } from "./request.js";

export async function loadInbox() {
  const [live, tasks] = await Promise.all([getAll("approvals", "requests"), getAll("tasks", "tasks", { state: "needs_human" })]);
  return { requests: live.filter((request) => request.state === "pending").reverse(), tasks: tasks.reverse() };
}

// changesInbox spares a busy daemon from sending every grant again for each task that moves.
export function changesInbox({ type, task }, waiting) {
  if (type !== "task") return type === "request";
  return !waiting || task.state === "needs_human" || waiting.tasks.some(({ id }) => id === task.id);
}

export function inbox({ draw }) {
  const list = requestList(draw, { namesTasks: true });

  function render(_data, _parameters, { requests, tasks }) {
    const cards = list.render(requests);
    return [
      heading("Inbox", mayOperate() ? "What cannot go on without you." : "What waits for a person. Your token can read, but not answer."),
      cards.length + tasks.length === 0 && empty("Nothing waits for you",
        "When an agent asks to run something, or a task needs your verdict, it appears here. Meanwhile, see ", h("a", { href: "#/tasks" }, "the tasks"), "."),
      cards.length > 0 && section("Approval requests", cards),
      tasks.length > 0 && section("Tasks that need a person", table(tasks,
        ["Task", (task) => [taskLink(task.id, task.title), meta(task.agent, task.reason)], "main"],
        ["Since", (task) => when(task.updated)],
        ["Action", (task) => h("a.button.small", { href: path`#/tasks/${task.id}?tab=review` }, mayOperate() ? "Review" : "Read"), "buttons"])),
    ];
  }

  return { title: "Inbox", render };
}
