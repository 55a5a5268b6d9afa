// What a command printed, with its colours.

import { h } from "./dom.js";

// Control sequences, and then strings such as a title or a link's address.
const escapes = /\x1b\[([0-?]*)[ -/]*([@-~])|\x1b\][^\x07\x1b]{0,2000}(?:\x07|\x1b\\)|\x1b\([0B]/g;
const colours = [undefined, "red", "green", "yellow", "blue", "magenta", "cyan", undefined];

// terminal keeps only the text's colour and weight, so that no output can hide or overwrite another.
export function terminal(text) {
  const style = {};
  const parts = [];
  let from = 0;
  function add(to) {
    const kind = [style.colour && `ansi-${style.colour}`, style.bold && "ansi-bold"].filter(Boolean).join(" ");
    const part = text.slice(from, to).replace(/\r+\n?/g, "\n");
    if (part) parts.push(kind ? h("span", { class: kind }, part) : part);
  }
  for (const { 0: whole, 1: parameters, 2: final, index } of text.matchAll(escapes)) {
    add(index);
    from = index + whole.length;
    if (final === "m") restyle(style, parameters.split(";").map((code) => parseInt(code || "0")));
  }
  add(text.length);
  return parts;
}

function restyle(style, codes) {
  while (codes.length > 0) {
    const code = codes.shift();
    if (code === 0 || code === 1 || code === 22) style.bold = code === 1;
    if (code === 0 || code === 39) style.colour = undefined;
    if ((code >= 30 && code <= 37) || (code >= 90 && code <= 97)) style.colour = colours[code % 10];
    if (code === 38 || code === 48) {
      const [index] = codes.splice(0, codes.shift() === 5 ? 1 : 3);
      if (code === 38) style.colour = index < 16 ? colours[index % 8] : undefined;
    }
  }
}
