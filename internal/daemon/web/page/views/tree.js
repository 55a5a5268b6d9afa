// Who works for whom: tasks, with the reviews and subagents of their runs.

import { get, getAll, path } from "../api.js";
import { h } from "../dom.js";
import { capital, dollars, words } from "../format.js";
import { badge, empty, heading, meta, pager, stateBadge, taskLink } from "../parts.js";

const tasksPerPage = 20;
// Across several trees, only so many tasks have their reports read.
const mostDetailed = 60;

export function tree({ id, parameters }) {
  const helpers = new Map();

  async function loadHelpers(task) {
    const version = `${task.updated} ${task.cost_usd}`;
    if (task.attempts === 0 || helpers.get(task.id)?.version === version) return;
    const { runs } = await get(path`tasks/${task.id}`);
    helpers.set(task.id, { version, nodes: await Promise.all(runs.map((run) => runNodes(task, run))) });
  }

  async function load() {
    const page = id ? { tasks: [{ root: id }] } : await get("tasks", { limit: tasksPerPage, cursor: parameters.cursor });
    const roots = [...new Set(page.tasks.map((task) => task.root))];
    const tasks = (await Promise.all(roots.map((root) => getAll("tasks", "tasks", { root })))).flat();
    await Promise.all((id ? tasks : tasks.slice(0, mostDetailed)).map(loadHelpers));
    return { tasks, next: page.next };
  }

  function taskNode(task, tasks) {
    const below = tasks.filter((other) => other.parent === task.id).reverse().map((child) => taskNode(child, tasks));
    return node(task.id, task.project ? "project" : task.role === "coder" ? "task" : task.role,
      [taskLink(task.id, task.title), meta(task.agent, task.budget_usd > 0 && `budget ${dollars(task.budget_usd)}`)],
      stateBadge(task), task.cost_usd, [helpers.get(task.id)?.nodes, below]);
  }

  return {
    title: "Tree",
    load,
    wants: (event) => event.type === "run",
    render: ({ tasks, next }) => [
      heading("Tree", "Who works for whom. Each cost includes all that is below it.", id && h("a.button", { href: "#/tree" }, "All trees")),
      tasks.length === 0 && empty("No tree to show", "Give a request to a conductor with ", h("code", "remit conduct"), ". Its workers, projects and subagents appear here."),
      tasks.filter((task) => !task.parent).map((root) => h("ul.card.tree", { key: root.id }, taskNode(root, tasks))),
      !id && tasks.length > mostDetailed && h("p.muted", "Later trees leave out reviews and subagents. A task's page links to its whole tree."),
      pager("tree", parameters, next),
    ],
  };
}

async function runNodes(task, run) {
  const hasReport = run.ended && run.outcome !== "interrupted";
  const report = hasReport && await get(path`tasks/${task.id}/report`, { run: run.number }).catch((error) => {
    if (error.status !== 404) throw error;
  });
  const subagents = report ? report.subagents.map(subagentNode) : [];
  if (run.kind !== "review") return subagents;
  return node(undefined, "review", [`Review of attempt ${run.attempt}`, meta(run.agent)], outcome(run.outcome ?? "running"), run.cost_usd, subagents);
}

function subagentNode(report) {
  return node(undefined, "subagent", [report.type, meta(report.isolation && `isolation: ${report.isolation.mode}`, report.verdict)],
    outcome(report.outcome), report.cost_usd, report.subagents.map(subagentNode));
}

const outcome = (value) => badge(value, capital(words(value)));

function node(key, kind, label, state, cost, below) {
  return h("li", { key },
    h("div.node", h("span.kind", kind), h("div.label", label), state, h("span.cost", dollars(cost))),
    h("ul", below));
}
