// Stacked bars of dollars by day.

import { h } from "../dom.js";
import { dollars } from "../format.js";

const height = 260;
const margin = { top: 12, right: 8, bottom: 28, left: 56 };
const labelWidth = 80;

// chart takes series as {name, values}, with a value for each day.
export function chart(days, series) {
  // It is drawn at about the size it is shown, so that its text stays readable on a phone.
  const width = Math.min(document.querySelector(".view").clientWidth - 34, 1100);
  const highest = Math.max(...days.map((_, i) => series.reduce((sum, { values }) => sum + values[i], 0)), 0.01);
  const step = roundStep(highest / 4);
  const ticks = Array.from({ length: Math.ceil(highest / step) + 1 }, (_, i) => i * step);
  const y = (amount) => height - margin.bottom - (amount / ticks.at(-1)) * (height - margin.top - margin.bottom);
  const slot = (width - margin.left - margin.right) / days.length;
  const barWidth = Math.min(slot * 0.7, 48);
  const middle = (i) => margin.left + slot * (i + 0.5);
  const labelEvery = Math.ceil(labelWidth / slot);

  function bars(day, i) {
    let below = 0;
    return series.map(({ name, values }, colour) => {
      const [from, to] = [below, (below += values[i])];
      return to > from && h("rect", { class: `series-${colour}`, x: middle(i) - barWidth / 2, y: y(to), width: barWidth, height: y(from) - y(to) },
        h("title", `${day}, ${name}: ${dollars(values[i])}`));
    });
  }

  return h("svg.chart", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": "Spend by day and agent. A table follows." },
    ticks.map((tick) => [
      h("line", { x1: margin.left, x2: width - margin.right, y1: y(tick), y2: y(tick) }),
      h("text", { x: margin.left - 8, y: y(tick) + 4, "text-anchor": "end" }, step < 1 ? dollars(tick) : dollars(tick).replace(".00", "")),
    ]),
    days.map(bars),
    days.map((day, i) => (days.length - 1 - i) % labelEvery === 0 &&
      h("text", { x: Math.min(middle(i), width - 22), y: height - 8, "text-anchor": "middle" }, dayName(day))));
}

// roundStep returns the least of 1, 2 or 5 times a power of ten that is no smaller than rough, nor than a cent.
function roundStep(rough) {
  const power = 10 ** Math.floor(Math.log10(Math.max(rough, 0.01)));
  return [1, 2, 5, 10].map((factor) => factor * power).find((step) => step >= rough);
}

const dayName = (day) => new Date(day).toLocaleDateString(undefined, { month: "short", day: "numeric", timeZone: "UTC" });
