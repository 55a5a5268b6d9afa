// Who works for whom: tasks, with the reviews and subagents of their runs.

import { get, getAll, mayOperate, orNothing, path } from "../api.js";
import { h } from "../dom.js";
import { capital, cost, dollars, words } from "../format.js";
import { activeStates, atRest, badge, empty, heading, meta, pager, stateBadge, taskLink, verdictBadge } from "../parts.js";

const tasksPerPage = 20;
// Across several trees, only so many tasks have their reports read.
const mostDetailed = 60;

export function tree({ id, parameters }) {
  const helpers = new Map();
  const reports = new Map();

  async function subagentsOf(task, run) {
    if (!run.ended) {
      const { subagents } = await get(path`tasks/${task.id}/activity`);
      const below = (parent) => subagents.filter((other) => other.parent === parent).map((own) => ({ ...own, subagents: below(own.id) }));
      return below(undefined);
    }
    const key = `${task.id} ${run.number}`;
    if (!reports.has(key) && run.outcome !== "interrupted") reports.set(key, (await orNothing(get(path`tasks/${task.id}/report`, { run: run.number })))?.subagents);
    return reports.get(key) ?? [];
  }

  async function loadHelpers(task) {
    const version = `${task.updated} ${task.cost_usd}`;
    if (helpers.get(task.id)?.version === version && (atRest(task) || task.state === "queued" || task.waiting)) return;
    const { runs, reviews } = await get(path`tasks/${task.id}`);
    const subagents = await Promise.all(runs.map((run) => subagentsOf(task, run)));
    const since = (time, review) => new Date(review.created) >= new Date(time);
    const nodes = runs.map((run, i) => runNodes(run, subagents[i].map(subagentNode),
      reviews.filter((review) => since(run.started, review) && !(runs[i + 1] && since(runs[i + 1].started, review)))));
    helpers.set(task.id, { version, nodes });
  }

  // Trees in which something goes on come first, however old they are.
  async function loadRoots() {
    if (id) return { roots: [id] };
    const first = parameters.cursor ? [] : activeStates.map((state) => get("tasks", { state, limit: tasksPerPage }));
    const pages = await Promise.all([...first, get("tasks", { limit: tasksPerPage, cursor: parameters.cursor })]);
    return { roots: [...new Set(pages.flatMap((page) => page.tasks.map((task) => task.root)))], next: pages.at(-1).next };
  }

  async function load() {
    const { roots, next } = await loadRoots();
    const tasks = (await Promise.all(roots.map((root) => getAll("tasks", "tasks", { root })))).flat();
    await Promise.all((id ? tasks : tasks.slice(0, mostDetailed)).map(loadHelpers));
    return { tasks, next };
  }

  function taskNode(task, tasks) {
    const below = tasks.filter((other) => other.parent === task.id).reverse().map((child) => taskNode(child, tasks));
    return node(task.id, task.project ? "project" : task.role === "coder" ? "task" : task.role,
      [taskLink(task.id, task.title), meta(task.agent, task.budget_usd > 0 && `budget ${dollars(task.budget_usd)}`)],
      stateBadge(task), cost(task), [helpers.get(task.id)?.nodes, below]);
  }

  return {
    title: "Tree",
    load,
    wants: (event) => event.type === "run" || event.type === "review",
    polls: ({ tasks }) => tasks.some((task) => !atRest(task) && task.state !== "queued"),
    render: ({ tasks, next }) => [
      heading("Tree", "Who works for whom. Each cost includes all that is below it.", id && h("a.button", { href: "#/tree" }, "All trees")),
      tasks.length === 0 && empty("No tree to show", mayOperate() ? h("a", { href: "#/new/task" }, "Give a task") : "An operator can give a task",
        " to a conductor. Its workers, projects and subagents appear here."),
      tasks.filter((task) => !task.parent).map((root) => h("ul.card.tree", { key: root.id }, taskNode(root, tasks))),
      !id && tasks.length > mostDetailed && h("p.muted", "Later trees leave out reviews and subagents. A task's page links to its whole tree."),
      pager("tree", parameters, next),
    ],
  };
}

// runNodes takes the verdicts that were given from the run's start until the next one's.
function runNodes(run, subagents, reviews) {
  const byPeople = reviews.filter((review) => review.human).map((review) =>
    node(undefined, "person", [`Verdict on attempt ${review.attempt}`, meta(review.by)], verdictBadge(review), "", []));
  if (run.kind !== "review") return [subagents, byPeople];
  const review = reviews.find(({ human }) => !human);
  const state = review ? verdictBadge(review) : run.outcome === "completed" ? badge("needs_human", "No verdict") : outcome(run.outcome);
  return [node(undefined, "review", [`Review of attempt ${run.attempt}`, meta(run.agent)], state, dollars(run.cost_usd), subagents), byPeople];
}

function subagentNode(report) {
  const failedCheck = report.outcome === "completed" && ["failed", "blocked"].includes(report.verification?.status);
  return node(report.id, "subagent", [report.type, meta(report.isolation && `isolation: ${report.isolation.mode}`, report.verdict)],
    failedCheck ? badge("failed", "Check failed") : outcome(report.outcome), dollars(report.cost_usd), report.subagents.map(subagentNode));
}

const outcome = (value = "running") => badge(value, capital(words(value)));

function node(key, kind, label, state, amount, below) {
  return h("li", { key },
    h("div.node", h("span.kind", kind), h("div.label", label), state, h("span.cost", amount)),
    h("ul", below));
}
