import { get } from "../api.js";
import { h } from "../dom.js";
import { dollars } from "../format.js";
import { empty, heading, table, tabs } from "../parts.js";
import { chart } from "./chart.js";

const spans = [7, 30, 90];
// Beyond these, agents share one colour.
const mostSeries = 5;

const total = (rows) => rows.reduce((sum, row) => sum + row.cost_usd, 0);

export function spend({ parameters, draw }) {
  const span = spans.find((days) => String(days) === parameters.days) ?? 30;
  onresize = draw;
  return {
    title: "Spend",
    load: () => get("spend", { days: span }),
    wants: (event) => event.type === "run",
    render: ({ spend: rows }) => [
      heading("Spend", "What the agents' sessions cost, by day in UTC."),
      tabs("Period", ...spans.map((days) => [`${days} days`, `#/spend?days=${days}`, days === span])),
      total(rows) > 0
        ? figures(rows.filter((row) => row.cost_usd > 0), span)
        : empty(`Nothing was spent in ${span} days`, "Costs appear here once a task has called a model."),
    ],
  };
}

function figures(rows, span) {
  const days = Array.from({ length: span }, (_, i) => new Date(Date.now() - (span - 1 - i) * 86_400_000).toISOString().slice(0, 10));
  const agents = [...Map.groupBy(rows, (row) => row.agent)].sort(([, a], [, b]) => total(b) - total(a));
  const groups = agents.slice(0, mostSeries);
  if (agents.length > mostSeries) groups.push(["all others", agents.slice(mostSeries).flatMap(([, own]) => own)]);
  const on = (day, among) => total(among.filter((row) => row.day === day));
  const series = groups.map(([name, own]) => ({ name, values: days.map((day) => on(day, own)) }));
  const figure = (label, amount) => h("div.card", h("dt", label), h("dd", dollars(amount)));
  return [
    h("dl.figures", figure("Today", on(days.at(-1), rows)), figure(`${span} days`, total(rows)), figure("Daily mean", total(rows) / span)),
    h("div.card", chart(days, series),
      h("ul.legend", groups.map(([name, own], i) => h("li", { class: `series-${i}` }, name, h("span.muted", dollars(total(own))))))),
    h("details", h("summary", "The same as a table"), table(rows.toReversed(),
      ["Day", (row) => row.day], ["Agent", (row) => row.agent, "main"], ["Cost", (row) => dollars(row.cost_usd), "number"])),
  ];
}
