import { h } from "../dom.js";
import { count, oneLine, size } from "../format.js";
import { badge, empty, meta } from "../parts.js";
import { changedByOthers, outdated } from "./review.js";

// Files start folded once this many lines are open.
const openLines = 1500;
// A longer patch is shown plain, since an element for each line would stall the page.
const colouredLines = 5000;

const drawn = new WeakMap();

export function diffOf(diff, detail) {
  if (!diff) return empty("No diff yet", "It appears when an attempt has ended. The timeline lists each change meanwhile.");
  if (isEmpty(diff) && isEmpty(diff.checks)) return empty("No file changed", "The task's result is under Result and review.");
  if (!drawn.has(diff)) drawn.set(diff, drawBoth(diff, detail.work.attempt));
  return [outdated(detail), changedByOthers(detail.work), drawn.get(diff)];
}

const isEmpty = (list) => !list || (list.files.length === 0 && !list.omitted && !list.ignored);

function drawBoth(diff, attempt) {
  return [
    draw(diff, attempt > 1 ? `The agent, in attempts 1 to ${attempt}` : "The agent, in attempt 1"),
    !isEmpty(diff.checks) && draw(diff.checks, "The setup and the verification"),
  ];
}

function ignoredSum({ path, bytes, ...counts }) {
  return h("div.card", h("code", oneLine(path)),
    meta("git ignores it", ...["created", "modified", "deleted"].map((kind) => counts[kind] > 0 && `${counts[kind]} ${kind}`), size(bytes)));
}

function draw({ files, omitted, ignored }, whose) {
  const sum = (name) => files.reduce((total, file) => total + file[name], 0);
  let lines = 0;
  return h("div.stack", { key: whose },
    meta(h("strong", whose), count(files.length, "file"), tally({ added: sum("added"), removed: sum("removed") })),
    omitted > 0 && h("p.notice.warn", `Not listed, for the size limit: ${count(omitted, "more new, untracked path")}.`),
    files.map((file) => h("details.card.flush.file", { key: file.path, open: (lines += file.added + file.removed) < openLines },
      h("summary", h("code", oneLine(file.path)), badge(file.change), tally(file)),
      file.note && h("p.notice", file.note),
      file.patch && (lines < colouredLines ? h("div.patch", rows(file.patch)) : h("div.code", file.patch.replaceAll("\r\n", "␍\n"))))),
    ignored?.map(ignoredSum));
}

const tally = ({ added, removed }) => h("span.tally", h("span.mark.good", `+${added}`), " ", h("span.mark.bad", `−${removed}`));

function rows(patch) {
  let before, after;
  // A line's ending is marked only where it differs from another's.
  const isMixed = patch.slice(patch.indexOf("\n@@")).split("\n").some((line) => /^[ +-]/.test(line) && !line.endsWith("\r"));
  const row = (kind, old, now, text) => h("div", { class: kind }, h("span.line", old), h("span.line", now),
    h("span", text.replace(/\r$/, ""), isMixed && text.endsWith("\r") && h("span.ending", "CRLF")));
  return patch.replace(/\n$/, "").split("\n").map((line) => {
    const hunk = /^@@ -(\d+)\S* \+(\d+)/.exec(line);
    if (hunk) [before, after] = [Number(hunk[1]), Number(hunk[2])];
    if (line.startsWith("diff ")) before = undefined;
    // Of the header, only what the file's own heading lacks is kept, such as its mode.
    if (before === undefined) return !/^(diff|index|---|\+\+\+) |^\w+ file mode 100644$/.test(line) && row("hunk", "", "", line);
    if (line.startsWith("+")) return row("added", "", after++, line);
    if (line.startsWith("-")) return row("removed", before++, "", line);
    return line.startsWith(" ") ? row("", before++, after++, line) : row("hunk", "", "", line);
  });
}
