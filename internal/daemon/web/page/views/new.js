// The forms for a new task, project and schedule, and for editing a schedule.

import { get, mayOperate, path, send, sendOnce } from "../api.js";
import { h } from "../dom.js";
import { capital } from "../format.js";
import { button, field, form, given, input, select, textarea } from "../forms.js";
import { empty, heading, tabs } from "../parts.js";
import { workOf } from "./schedules.js";

const roleOf = (agent) => agent.definition.role ?? "coder";
const takesTasks = (agent) => roleOf(agent) !== "reviewer";

function repoFields({ repo, branch }, required) {
  return [
    field("Repository", input("repo", { required, value: repo, spellcheck: "false" }),
      required ? "An absolute path on the daemon's machine, or a git URL." : "With a path or git URL, each run is a project on a fresh checkout."),
    field("Branch", input("branch", { value: branch, spellcheck: "false", placeholder: "The repository's own" })),
  ];
}

function timeFields({ cron, zone, catch_up: catchUp }) {
  return [
    field("When", input("cron", { required: true, value: cron, spellcheck: "false" }), "A cron line such as 0 6 * * 1-5, or @daily."),
    field("Time zone", input("zone", { required: true, value: zone ?? Intl.DateTimeFormat().resolvedOptions().timeZone })),
    field("Missed times", select("catch_up", [["latest", "Run the latest"], ["all", "Run all"], ["none", "Run none"]], catchUp)),
  ];
}

const kinds = {
  task: {
    summary: "A prompt for one agent. Give it to a conductor to have it split among workers and projects.",
    suits: takesTasks,
    fields: () => [],
    submit: async (task) => path`#/tasks/${(await sendOnce("POST", "tasks", given(task))).id}`,
  },
  project: {
    summary: "A coding task in a private clone. The source changes only when you export the result.",
    suits: (agent) => roleOf(agent) === "coder",
    fields: () => [repoFields({}, true)],
    submit: async (project) => path`#/tasks/${(await sendOnce("POST", "projects", given(project))).task}`,
  },
  schedule: {
    summary: "A task that is submitted again and again.",
    suits: takesTasks,
    fields: () => [timeFields({}), repoFields({}, false)],
    async submit({ cron, zone, catch_up, ...work }) {
      await sendOnce("POST", "schedules", { cron, zone, catch_up, [work.repo || work.branch ? "project" : "task"]: given(work) });
      return "#/schedules";
    },
  },
};

// workForm goes to the address that submit returns.
function workForm({ label, agents, rows, work = {}, submit }) {
  if (!mayOperate()) return empty("Your token can only read", "Sign in with an operator's token to submit work.");
  if (agents.length === 0) return empty("There is no agent for this", "Ask an administrator to define one.");
  const choices = agents.map((agent) => [agent.name, `${agent.name} (${roleOf(agent)})`]);
  if (work.agent && !agents.some(({ name }) => name === work.agent)) choices.unshift([work.agent, `${work.agent} (removed)`]);
  async function act(values) {
    location.hash = await submit({ ...values, priority: Number(values.priority) });
  }
  return h("div.card.narrow", form(label, act,
    rows.map((fields) => h("div.columns", fields)),
    h("div.columns",
      field("Agent", select("agent", choices, work.agent)),
      field("Priority", select("priority", [[1, "1, runs first"], [2, "2"], [3, "3, the usual"], [4, "4, runs last"]], work.priority ?? 3))),
    field("Prompt", textarea("prompt", { required: true, rows: 8 }, work.prompt)),
    field("Title", input("title", { value: work.title, placeholder: "The start of the prompt" }), "At most 200 characters."),
    h("div.actions", button(label, { class: "primary" }))));
}

export function newWork({ id }) {
  const name = Object.hasOwn(kinds, id) ? id : "task";
  const { summary, suits, fields, submit } = kinds[name];
  return {
    title: `New ${name}`,
    load: () => get("agents"),
    render: ({ agents }) => [
      heading(`New ${name}`, summary),
      tabs("Kinds", ...Object.keys(kinds).map((other) => [capital(other), `#/new/${other}`, other === name])),
      workForm({ label: `Create ${name}`, agents: agents.filter(suits), rows: fields(), submit }),
    ],
  };
}

export function editSchedule({ id }) {
  let schedule;

  async function load() {
    schedule ??= await get(path`schedules/${id}`); // A later copy would change the fields under the person.
    return get("agents");
  }

  async function submit({ cron, zone, catch_up, ...work }) {
    await send("PATCH", path`schedules/${id}`, { cron, zone, catch_up, [schedule.project ? "project" : "task"]: work });
    return "#/schedules";
  }

  return {
    title: "Edit schedule",
    load,
    render: ({ agents }) => [
      heading("Edit schedule", "Tasks that it has made already stay as they are.", h("a.button", { href: "#/schedules" }, "All schedules")),
      workForm({
        label: "Save schedule", agents: agents.filter(takesTasks), work: workOf(schedule), submit,
        rows: [timeFields(schedule), schedule.project && repoFields(schedule.project, true)],
      }),
    ],
  };
}
