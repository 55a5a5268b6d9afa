import { get, getAll, mayOperate, path, send } from "../api.js";
import { h } from "../dom.js";
import { capital, oneLine } from "../format.js";
import { action } from "../forms.js";
import { badge, byClock, empty, heading, meta, pager, table, tabs, taskLink, when } from "../parts.js";
import { fate, linesOf, sheet } from "./request.js";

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
          ["Ends", ending],
          mayOperate() && ["Action", revoke, "buttons"]),
      pager("grants", parameters, page.next),
    ],
  };
}

function summary(request) {
  return [
    h("details", h("summary", h("code", linesOf(request, "command").join("\\n"))), sheet(request.sheet)),
    meta(request.scope === "workspace" && ["In ", h("code", oneLine(request.workspace))],
      [request.scope === "workspace" ? "asked by " : "For ", taskLink(request.task, request.task_title ?? `task ${request.task}`)]),
    meta(request.state !== "pending" && capital(fate(request)), (request.revoked || request.answered) && when(request.revoked ?? request.answered),
      linesOf(request, "extra hosts").join(", ")),
  ];
}

function ending(request) {
  if (!stands(request)) return "–";
  const latest = request.expires && byClock(request.expires);
  if (request.scope === "workspace") return latest || "when revoked";
  return ["with its task", latest && h("p.meta", "or ", latest)];
}

function revoke(request) {
  return stands(request) && action(`revoke ${request.id}`, "Revoke", () => send("POST", path`approvals/${request.id}/revoke`), "small danger");
}
