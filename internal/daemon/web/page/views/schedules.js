import { get, mayOperate, path, query, send } from "../api.js";
import { h, visible } from "../dom.js";
import { action } from "../forms.js";
import { badge, empty, heading, meta, table, when } from "../parts.js";

const titleOf = ({ task }) => task.title || task.prompt.trim().split("\n")[0].slice(0, 80);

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
          ["State", ({ paused }) => (paused ? badge("paused", "Paused") : badge("active", "Active")), "bare"],
          ["Next", ({ next, paused }) => (next && !paused ? when(next) : "none")],
          ["Last", ({ last }) => (last ? when(last) : "never")],
          mayOperate() && ["Actions", controls, "buttons"]),
    ],
  };
}

function summary(schedule) {
  return [
    h("a", { href: `#/tasks${query({ schedule: schedule.id })}` }, titleOf(schedule)),
    meta(schedule.task.agent, h("code", schedule.cron), schedule.zone || "UTC"),
    schedule.error && h("p.notice.bad", schedule.error),
  ];
}

function controls(schedule) {
  const { id, paused } = schedule;
  const route = path`schedules/${id}`;
  async function run() {
    location.hash = path`#/tasks/${(await send("POST", `${route}/trigger`)).id}`;
  }
  return h("div.actions",
    action(`run ${id}`, "Run now", run, "small"),
    action(`pause ${id}`, paused ? "Resume" : "Pause", () => send("PATCH", route, { paused: !paused }), "small"),
    action(`remove ${id}`, "Remove", () => confirm(`Remove the schedule “${visible(titleOf(schedule))}”?`) && send("DELETE", route), "small danger"));
}
