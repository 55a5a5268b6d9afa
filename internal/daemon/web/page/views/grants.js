import { get, getAll, mayOperate, path, send } from "../api.js";
import { h } from "../dom.js";
import { capital } from "../format.js";
import { action } from "../forms.js";
import { badge, empty, heading, meta, pager, table, tabs, taskLink, when } from "../parts.js";
import { linesOf, sheet } from "./request.js";

const stands = ({ state }) => state === "granted" || state === "refused";

export function grants({ parameters }) {
  const { all, cursor } = parameters;
  return {
    title: "Grants",
    load: async () => (all ? get("approvals", { all: true, cursor }) : { requests: (await getAll("approvals", "requests")).filter(stands) }),
    render: (page) => [
      heading("Grants", "Answers to requests. A grant covers one exact action, down to the contents of its files."),
      tabs("Which answers", ["In force", "#/grants", !all], ["History", "#/grants?all=1", Boolean(all)]),
      page.requests.length === 0
        ? empty(all ? "Nothing has been asked" : "No grant is in force", "What is approved or refused in ", h("a", { href: "#/inbox" }, "the inbox"), " is listed here, and can be revoked.")
        : table(page.requests,
          ["Command", summary, "main"],
          ["State", ({ state }) => badge(state, capital(state)), "bare"],
          ["Scope", ({ scope }) => scope ?? "none"],
          ["Ends", (request) => (!stands(request) ? "–" : request.expires ? when(request.expires) : "when revoked")],
          mayOperate() && ["Action", revoke, "buttons"]),
      pager("grants", parameters, page.next),
    ],
  };
}

function summary(request) {
  return [
    h("details", h("summary", h("code", linesOf(request, "command").join("\\n"))), sheet(request.sheet)),
    meta(request.by && [`by ${request.by}, `, when(request.answered)], linesOf(request, "extra hosts").join(", "), taskLink(request.task, "its task")),
  ];
}

function revoke(request) {
  return stands(request) && action(`revoke ${request.id}`, "Revoke", () => send("POST", path`approvals/${request.id}/revoke`), "small danger");
}
