import { get, mayOperate, query } from "../api.js";
import { h } from "../dom.js";
import { cost } from "../format.js";
import { button, field, input, select } from "../forms.js";
import { empty, heading, meta, pager, stateBadge, stateName, table, tabs, taskLink, when } from "../parts.js";

const states = ["queued", "running", "waiting_approval", "in_review", "needs_human", "done", "failed", "cancelled"];

// midnight is the start of a day, or of one after it, where the reader is.
function midnight(day, later = 0) {
  const time = new Date(`${day}T00:00`);
  time.setDate(time.getDate() + later);
  return time.toJSON();
}

export function tasks({ parameters }) {
  const { state, schedule, q, agent, from, to, cursor } = parameters;
  const address = (change) => `#/tasks${query({ state, schedule, q, agent, from, to, ...change })}`;
  const tab = (label, only) => [label, address({ state: only }), only === state];

  async function load() {
    const filter = { state, schedule, q, agent, since: from && midnight(from), until: to && midnight(to, 1), cursor };
    const [page, { agents }] = await Promise.all([get("tasks", filter), get("agents")]);
    const names = [...agents.map(({ name }) => name), ...page.tasks.map((task) => task.agent), agent];
    return { ...page, agents: [...new Set(names.filter(Boolean))].sort() };
  }

  function onsubmit(event) {
    event.preventDefault();
    const values = Object.fromEntries(new FormData(event.target));
    location.hash = address({ ...values, q: values.q.trim() });
  }

  // The key makes the fields follow the address, as after Back.
  const filters = (agents) => h("form.filters", { key: address(), role: "search", onsubmit },
    field("Search", input("q", { type: "search", value: q, placeholder: "Title, prompt, reason or ID" })),
    field("Agent", select("agent", [["", "All"], ...agents.map((name) => [name, name])], agent ?? "")),
    field("From", input("from", { type: "date", value: from })),
    field("To", input("to", { type: "date", value: to })),
    button("Filter"));

  return {
    title: "Tasks",
    load,
    render: (page) => [
      heading("Tasks", schedule ? `Those of schedule ${schedule}, newest first.` : "Newest first.",
        mayOperate() && h("a.button.primary", { href: "#/new/task" }, "New task")),
      filters(page.agents),
      tabs("States", tab("All"), ...states.map((only) => tab(stateName(only), only))),
      page.tasks.length === 0 ? none(Object.keys(parameters).length > 0) : table(page.tasks,
        ["Task", (task) => [taskLink(task.id, task.title), meta(task.agent, task.project && "project", task.schedule && "scheduled", task.reason)], "main"],
        ["State", stateBadge, "bare"],
        ["Attempts", (task) => `${task.attempts} of ${task.max_attempts}`, "number"],
        ["Cost", cost, "number"],
        ["Updated", (task) => when(task.updated), "number"]),
      pager("tasks", parameters, page.next),
    ],
  };
}

function none(isFiltered) {
  if (isFiltered) return empty("No task matches", "Change the filters, or see ", h("a", { href: "#/tasks" }, "all tasks"), ".");
  return empty("No tasks yet", "A task is a prompt for one of your agents. ",
    mayOperate() ? h("a", { href: "#/new/task" }, "Submit the first") : "An operator can submit the first", ".");
}
