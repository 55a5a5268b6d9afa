import { get, mayOperate, path, query, send, sendOnce } from "../api.js";
import { h, visible } from "../dom.js";
import { oneLine } from "../format.js";
import { action } from "../forms.js";
import { badge, byClock, empty, heading, meta, stateBadge, table, taskLink, when } from "../parts.js";

export const workOf = (schedule) => schedule.project ?? schedule.task;

function titleOf(schedule) {
  const { title, prompt } = workOf(schedule);
  return title || [...prompt.trim().split(/\r?\n/)[0]].slice(0, 80).join("");
}

export function schedules() {
  return {
    title: "Schedules",
    load: () => get("schedules"),
    render: (all) => [
      heading("Schedules", "Tasks that are submitted again and again.", mayOperate() && h("a.button.primary", { href: "#/new/schedule" }, "New schedule")),
      all.schedules.length === 0
        ? empty("No schedules", "A schedule can run the tests every morning, say. ", mayOperate() ? h("a", { href: "#/new/schedule" }, "Add one") : "An operator can add one", ".")
        : table(all.schedules,
          ["Schedule", summary, "main"],
          ["State", state, "bare"],
          ["Next", nextRun],
          ["Last", ({ last_task: last }) => (last ? [taskLink(last.id, when(last.created)), " ", stateBadge(last)] : "never")]),
    ],
  };
}

function state({ paused, warning, error }) {
  if (paused) return badge("paused", "Paused");
  return warning || error ? badge("failed", "Cannot run") : badge("active", "Active");
}

function nextRun({ next, paused, zone, waits_for: running }) {
  if (!next || paused) return "none";
  return running && new Date(next) < Date.now() ? ["after ", taskLink(running, "its task")] : byClock(next, zone || "UTC");
}

function summary(schedule) {
  const problem = schedule.warning ?? schedule.error;
  return [
    h("a", { href: `#/tasks${query({ schedule: schedule.id })}` }, titleOf(schedule)),
    meta(workOf(schedule).agent, schedule.project && h("code", oneLine(schedule.project.repo)), h("code.whole", schedule.cron), schedule.zone || "UTC"),
    problem && h("p.notice.bad", `It can make no task: ${problem}`),
    mayOperate() && controls(schedule),
  ];
}

function controls(schedule) {
  const { id, paused } = schedule;
  const route = path`schedules/${id}`;
  async function run() {
    location.hash = path`#/tasks/${(await sendOnce("POST", `${route}/trigger`)).id}`;
  }
  return h("div.actions.below",
    !schedule.warning && action(`run ${id}`, "Run now", run, "small"),
    h("a.button.small", { href: `#/${route}` }, "Edit"),
    action(`pause ${id}`, paused ? "Resume" : "Pause", () => send("PATCH", route, { paused: !paused }), "small"),
    action(`remove ${id}`, "Remove", () => confirm(`Remove the schedule “${visible(titleOf(schedule))}”?`) && send("DELETE", route), "small danger"));
}
