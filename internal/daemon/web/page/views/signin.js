import { h } from "../dom.js";
import { button, field, form, input } from "../forms.js";
import { brand } from "../shell.js";

export function signInForm(reason, start) {
  return h("main.signin", h("div.card",
    brand(),
    h("h1", "Sign in"),
    reason && h("p.notice.warn", { role: "alert" }, reason),
    form("sign in", ({ token }) => start(token.trim()),
      field("Token", input("token", { type: "password", required: true }), "It stays in this page's tabs, until you sign out or close them."),
      button("Sign in", { class: "primary" })),
    h("p.muted", "The first token is in ", h("code", "~/.local/state/remit/dispatcher/token"), ", unless the daemon was given ",
      h("code", "REMIT_TOKEN"), ". An administrator can give you one of your own.")));
}
