import { get } from "../api.js";
import { h } from "../dom.js";
import { cost, dollars } from "../format.js";
import { empty, heading, section, table, tabs } from "../parts.js";
import { chart } from "./chart.js";

const spans = [7, 30, 90];
const dayLength = 86_400_000;
// Beyond these, agents share one colour.
const mostSeries = 5;

function total(rows) {
  const sum = (name) => rows.reduce((all, row) => all + (row[name] ?? 0), 0);
  return { cost_usd: sum("cost_usd"), estimated_usd: sum("estimated_usd") };
}

const dayOf = (time) => new Date(time).toISOString().slice(0, 10);
const monthName = (month) => new Date(month).toLocaleDateString(undefined, { month: "long", year: "numeric", timeZone: "UTC" });

function monthAfter(month, months) {
  const first = new Date(month);
  return dayOf(first.setUTCMonth(first.getUTCMonth() + months)).slice(0, 7);
}

function daysOf(month, span) {
  const first = month ? Date.parse(month) : Date.now() - (span - 1) * dayLength;
  const length = month ? (Date.parse(monthAfter(month, 1)) - first) / dayLength : span;
  return Array.from({ length }, (_, i) => dayOf(first + i * dayLength));
}

export function spend({ parameters, draw }) {
  const thisMonth = dayOf(Date.now()).slice(0, 7);
  const span = spans.find((days) => String(days) === parameters.days);
  const month = !span && (/^\d{4}-(0[1-9]|1[0-2])$/.test(parameters.month) ? parameters.month : thisMonth);
  const period = month ? monthName(month) : `${span} days`;
  const step = (months, label) => h("a.button.small", { href: `#/spend?month=${monthAfter(month, months)}` }, label);
  onresize = draw;
  return {
    title: "Spend",
    load: () => get("spend", { days: span, month }),
    wants: (event) => event.type === "run",
    render: ({ spend: rows }) => [
      heading("Spend", "What the agents' sessions cost at list prices, by day in UTC. Your provider's bill is what counts.",
        month && [step(-1, "Earlier month"), month < thisMonth && step(1, "Later month")]),
      tabs("Period", [monthName(month || thisMonth), `#/spend?month=${month || thisMonth}`, Boolean(month)],
        ...spans.map((days) => [`${days} days`, `#/spend?days=${days}`, days === span])),
      rows.length > 0
        ? figures(rows, daysOf(month, span), period)
        : empty(`Nothing was spent in ${period}`, "Costs appear here once a task has called a model."),
    ],
  };
}

function figures(rows, days, period) {
  const today = dayOf(Date.now());
  const all = total(rows);
  const agents = [...Map.groupBy(rows, (row) => row.agent)].sort(([, a], [, b]) => total(b).cost_usd - total(a).cost_usd);
  const groups = agents.slice(0, mostSeries);
  if (agents.length > mostSeries) groups.push(["all others", agents.slice(mostSeries).flatMap(([, own]) => own)]);
  const on = (day, among) => total(among.filter((row) => row.day === day));
  const series = groups.map(([name, own]) => ({ name, values: days.map((day) => on(day, own).cost_usd) }));
  const figure = (label, amount) => h("div.card", h("dt", label), h("dd", amount));
  const costs = [["Cost", cost, "number"], all.estimated_usd > 0 && ["Of that, estimated", (row) => dollars(row.estimated_usd ?? 0), "number"]];
  return [
    h("dl.figures", figure(period, cost(all)), days.includes(today) && figure("Today", cost(on(today, rows))),
      figure("Daily mean", dollars(all.cost_usd / Math.max(days.filter((day) => day <= today).length, 1)))),
    all.estimated_usd > 0 && h("p.muted", `≈ marks a figure that holds an estimate, ${dollars(all.estimated_usd)} in all: a request was cut off before its usage was reported, or its model has no known price.`),
    h("div.card", chart(days, series),
      h("ul.legend", groups.map(([name], i) => h("li", { class: `series-${i}` }, name)))),
    section("By agent", table(agents.map(([id, own]) => ({ id, ...total(own) })), ["Agent", (row) => row.id, "main"], ...costs)),
    h("details", h("summary", "By day and agent"), table(rows.toReversed(), ["Day", (row) => row.day], ["Agent", (row) => row.agent, "main"], ...costs)),
  ];
}
