// The frame around every view.

import { caller, signOut } from "./api.js";
import { h } from "./dom.js";
import { capital } from "./format.js";

const places = ["inbox", "tasks", "tree", "projects", "schedules", "grants", "spend"];
const linkNames = { live: "Live", lost: "Offline" };

export const brand = () => h("span.brand", h("img", { src: "page/icon.svg", alt: "", width: 22, height: 22 }), "remit");

export function shell({ name, due, link }, content) {
  return h("div.shell",
    h("header.side",
      brand(),
      h("nav", { "aria-label": "Views" }, places.map((place) =>
        h("a", { href: `#/${place}`, "aria-current": place === name && "page" },
          capital(place), place === "inbox" && due > 0 && h("span.count.due", due)))),
      h("div.account",
        h("span.link", { class: link, role: "status" }, linkNames[link] ?? "Connecting"),
        h("span.who", h("strong", caller().name), h("small", caller().role)),
        h("button.small", { onclick: () => signOut() }, "Sign out"))),
    h("main", { tabindex: -1 },
      link === "lost" && h("p.notice.warn.offline", { role: "alert" }, "The connection to remitd is lost, so this may be out of date. Reconnecting…"),
      content));
}
