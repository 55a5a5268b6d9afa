// Values in words.

export const words = (name) => name.replaceAll("_", " ");
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const count = (n, thing) => `${n} ${thing}${n === 1 ? "" : "s"}`;

export function dollars(amount) {
  if (amount > 0 && amount < 0.005) return "<$0.01";
  return `$${amount.toLocaleString("en-US", { minimumFractionDigits: 2, maximumFractionDigits: 2 })}`;
}

// cost marks a figure that holds an estimate.
export const cost = ({ cost_usd: amount, estimated_usd: estimated }) => (estimated > 0 ? "≈" : "") + dollars(amount);

export const size = (bytes) => (bytes < 1024 ? count(bytes, "byte") : bytes < 1024 ** 2 ? `${Math.round(bytes / 1024)} KiB` : `${(bytes / 1024 ** 2).toFixed(1)} MiB`);

export function duration(ms) {
  if (ms < 1000) return `${ms} ms`;
  if (ms < 60_000) return `${(ms / 1000).toFixed(1)} s`;
  return `${Math.floor(ms / 60_000)} min ${Math.floor((ms % 60_000) / 1000)} s`;
}

export function fromNow(time) {
  const minutes = (new Date(time) - Date.now()) / 60_000;
  const whole = Math.round(Math.abs(minutes));
  if (whole < 1) return minutes > 0.1 ? "in a moment" : "just now";
  const span = whole < 60 ? `${whole} min` : whole < 48 * 60 ? `${Math.round(whole / 60)} h` : `${Math.round(whole / 1440)} days`;
  return minutes > 0 ? `in ${span}` : `${span} ago`;
}

const clockFormat = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });
const dateFormat = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "long" });
export const clock = (time) => clockFormat.format(new Date(time));
export const date = (time) => dateFormat.format(new Date(time));

export function dayAndTime(time, timeZone) {
  const parts = { weekday: "short", month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", hourCycle: "h23" };
  const year = new Date(time).getFullYear() === new Date().getFullYear() ? undefined : "numeric";
  try {
    return new Date(time).toLocaleString(undefined, { ...parts, year, timeZone, timeZoneName: timeZone && "short" });
  } catch {
    return dayAndTime(time, "UTC"); // The daemon may know a zone that the browser does not.
  }
}

// oneLine is for a path or a name, in which a line break must not pass for the start of another.
export const oneLine = (text) => text.replaceAll("\n", "\\n").replaceAll("\t", "\\t");

// command spells a record's action as a person would type it.
export function command({ tool, script, argv }) {
  if (tool) return `${tool.name} ${oneLine(tool.subject ?? "")}`;
  return script || argv.map((word) => (/^[\w+=@%:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`)).join(" ");
}
