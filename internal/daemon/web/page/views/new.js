// The forms for a new task, project and schedule.

import { creator, get, mayOperate, path } from "../api.js";
import { h } from "../dom.js";
import { capital } from "../format.js";
import { button, field, form, given, input, select, textarea } from "../forms.js";
import { empty, heading, tabs } from "../parts.js";

const roleOf = (agent) => agent.definition.role ?? "coder";

const kinds = {
  task: {
    summary: "A prompt for one agent. Give it to a conductor to have it split among workers and projects.",
    suits: (agent) => roleOf(agent) !== "reviewer",
    fields: () => [],
    submit: async (create, task) => path`#/tasks/${(await create("tasks", task)).id}`,
  },
  project: {
    summary: "A coding task in a private clone. The source changes only when you export the result.",
    suits: (agent) => roleOf(agent) === "coder",
    fields: () => [
      field("Repository", input("repo", { required: true, spellcheck: "false" }), "An absolute path on the daemon's machine, or a git URL."),
      field("Branch", input("branch", { spellcheck: "false", placeholder: "The repository's own" })),
    ],
    submit: async (create, project) => path`#/tasks/${(await create("projects", project)).task}`,
  },
  schedule: {
    summary: "A task that is submitted again and again.",
    suits: (agent) => roleOf(agent) !== "reviewer",
    fields: () => [
      field("When", input("cron", { required: true, spellcheck: "false" }), "A cron line such as 0 6 * * 1-5, or @daily."),
      field("Time zone", input("zone", { value: Intl.DateTimeFormat().resolvedOptions().timeZone })),
      field("After downtime", select("catch_up", [["latest", "Run the latest missed"], ["all", "Run all missed"], ["none", "Run none"]])),
    ],
    async submit(create, { cron, zone, catch_up, ...task }) {
      await create("schedules", { cron, zone, catch_up, task });
      return "#/schedules";
    },
  },
};

export function newWork({ id }) {
  const name = Object.hasOwn(kinds, id) ? id : "task";
  const kind = kinds[name];
  const create = creator();
  const submit = async (values) => {
    location.hash = await kind.submit(create, { ...given(values), priority: Number(values.priority) });
  };

  function content(agents) {
    if (!mayOperate()) return empty("Your token can only read", "Sign in with an operator's token to submit work.");
    if (agents.length === 0) return empty(`There is no agent for a ${name}`, "An administrator defines one with ", h("code", "remit agents"), ".");
    return h("div.card.narrow", form(`new ${name}`, submit,
      h("div.columns", kind.fields()),
      h("div.columns",
        field("Agent", select("agent", agents.map((agent) => [agent.name, `${agent.name} (${roleOf(agent)})`]))),
        field("Priority", select("priority", [[1, "1, runs first"], [2, "2"], [3, "3, the usual"], [4, "4, runs last"]], 3))),
      field("Prompt", textarea("prompt", { required: true, rows: 8 })),
      field("Title", input("title", { maxlength: 200, placeholder: "The start of the prompt" })),
      h("div.actions", button(`Create ${name}`, { class: "primary" }))));
  }

  return {
    title: `New ${name}`,
    load: () => get("agents"),
    render: ({ agents }) => [
      heading(`New ${name}`, kind.summary),
      tabs("Kinds", ...Object.keys(kinds).map((other) => [capital(other), `#/new/${other}`, other === name])),
      content(agents.filter(kind.suits)),
    ],
  };
}
