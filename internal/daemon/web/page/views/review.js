// A task's work, what remit and the reviewers made of it, and a person's verdict.

import { download, mayOperate, path, sendOnce } from "../api.js";
import { h } from "../dom.js";
import { count, oneLine, size, words } from "../format.js";
import { action, button, field, form, hasFailed, textarea } from "../forms.js";
import { badge, empty, longOutput, longText, meta, taskLink, verdictBadge, when } from "../parts.js";
import { terminal } from "../terminal.js";
import { blockedItem } from "./timeline.js";

// outdated warns that a task's work is not that of its latest attempt.
export function outdated({ work, attempts }) {
  return attempts > work.attempt && h("p.notice.warn", `This is from attempt ${work.attempt}. Attempt ${attempts} has no result yet.`);
}

export function changedByOthers({ changed_by_others: others }) {
  return others && h("div.notice.warn.stack", h("strong", "Others have changed its files. The diff holds only its own changes."),
    h("ul", others.map(({ path: name, by, task, since }) =>
      h("li", h("code", oneLine(name)), ": ", task ? taskLink(task, by) : by, since ? ", since its last edit" : ", between its edits"))));
}

export function reviewOf(detail, earlierReports) {
  const { id, work, findings, reviews } = detail;
  if (!work) return empty("No result yet", "The result, remit's verification and the reviews appear when an attempt has ended.");
  return h("div.stack", { key: "review" },
    outdated(detail),
    changedByOthers(work),
    verification(work),
    h("section.card",
      h("header", h("h2", `Result of attempt ${work.attempt}`), h("small.muted", "The agent's own words, unchecked")),
      work.result.trim() ? longOutput(work.result, "prose") : h("p.muted", "It said nothing."),
      work.output && longText(JSON.stringify(work.output, null, 2), "code"),
      h("div.actions", work.outputs.map(({ name, size: bytes }) => action(`output ${name}`, `Save ${oneLine(name)} (${size(bytes)})`,
        () => download(path`tasks/${id}/outputs/${name}`, name.split("/").pop()), "small")))),
    findings.length > 0 && h("section.card", h("h2", "Findings"), h("ul.rows", findings.map((finding) =>
      h("li", h("div", h("p.prose", finding.summary), meta(finding.id, finding.path && h("code", oneLine(finding.path)))), badge(finding.status))))),
    h("section.card", h("h2", "Reviews"),
      reviews.length === 0 ? h("p.muted", "Nobody has reviewed it.") : h("ul.rows", reviews.toReversed().map((review) => h("li",
        h("div", review.notes && longText(review.notes),
          meta(review.by, review.human && "a person", `attempt ${review.attempt}`, when(review.created), review.work !== work.digest && "on earlier work")),
        verdictBadge(review))))),
    earlierReports.filter(Boolean).toReversed().map(earlierResult));
}

function earlierResult({ attempt, outcome, result, verification: check }) {
  return h("details.card.earlier", h("summary", `Result of attempt ${attempt}`),
    meta(words(outcome), `verification: ${words(check.status)}`),
    result.trim() && longOutput(result, "prose"),
    check.output && longOutput(check.output));
}

function verification({ verification: check, gaps, attempt }) {
  return h("section.card",
    h("header", h("h2", `remit's verification of attempt ${attempt}`), badge(check.status)),
    check.command && h("div.code", `$ ${check.command}`, check.output && terminal(`\n${check.output.trimEnd()}`)),
    check.reason && h("p.muted", check.reason),
    h("ul.effects", check.blocked?.map(blockedItem)),
    gaps.length > 0 && [h("h2", "What stood in the way"), h("ul.effects", gaps.map((gap) => h("li", h("span.mark.warn", "gap"), h("span", gap))))]);
}

// verdictPanel keeps to the work that was first put to the person. Other work takes a click to accept.
export function verdictPanel(draw) {
  let offered, judged;
  return ({ id, state, work }, diff) => {
    if (!mayOperate() || !work) return;
    const isOpen = state === "needs_human" || state === "in_review";
    const isStale = Boolean(work.changed_by_others?.some(({ since }) => since));
    const summedUp = work.files_changed - diff.files.length;
    if (isOpen && offered === judged) offered = work.digest;
    async function judge(verdict) {
      await sendOnce("POST", path`tasks/${id}/verdict`, { ...verdict, work: offered, knows_others: isStale });
      judged = offered;
    }
    function accept() {
      offered = work.digest;
      draw();
    }
    // It is hidden and not removed, so that the notes outlast another attempt. A verdict that came too late keeps it in sight.
    return h("section.card.verdict", { hidden: !isOpen && !hasFailed("verdict") }, h("h2", "Your verdict"),
      meta(`Attempt ${work.attempt}`, count(diff.files.length, "changed file"), summedUp > 0 && `${summedUp} more summed up`),
      h("p", badge(work.verification.status, `verification: ${words(work.verification.status)}`)),
      isStale && h("p.notice.warn", "Others have changed its files since. See who above the diff."),
      form("verdict", judge,
        field("Notes", textarea("notes"), "A rejection needs them. The next attempt gets them."),
        isOpen && (offered === work.digest
          ? h("div.actions", button("Approve", { name: "decision", value: "approve", class: "primary" }), button("Reject", { name: "decision", value: "reject", class: "danger" }))
          : [h("p.notice.warn", "The work has changed since you opened it. Read it again."), h("button", { type: "button", onclick: accept }, "Judge the new work")])));
  };
}
