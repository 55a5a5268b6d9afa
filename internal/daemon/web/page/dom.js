// Views describe elements with h, and patch makes the document match. An
// element that stays keeps its focus, what is typed in it, and whether it is open.
// Text enters the document here alone, and never as markup.

// h("a.button.small", {href, onclick, key}, ...children). The attributes may be left out.
// The attribute oncreate gets the element once, when it has been made.
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const attributes = children[0]?.constructor === Object ? { ...children.shift() } : {};
  attributes.class = [...classes, attributes.class].filter(Boolean).join(" ") || undefined;
  return new Description(tag, attributes, children);
}

class Description {
  constructor(tag, { key, ...attributes }, children) {
    Object.assign(this, { tag, key, attributes, children });
  }
}

// One selector after an emoji is left alone: it changes what is seen.
const unseen = /(?![\n\t ]|(?<=\p{Extended_Pictographic})\ufe0f)[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800]/gu;

// visible spells out each character that could reorder text or go unnoticed.
export function visible(text) {
  return text.replace(unseen, (c) => `\\u{${c.codePointAt(0).toString(16)}}`);
}

const described = new WeakMap();

// patch makes parent's children match. A child is known by its key, or else by its place,
// in which a child that is false or missing counts too.
export function patch(parent, children) {
  const earlier = new Map([...parent.childNodes].map((node) => [described.get(node)?.identity, node]));
  const nodes = flatten(children, "").map(([child, place]) => {
    const isElement = child instanceof Description;
    const identity = isElement ? `${child.tag} ${child.key ?? place}` : place;
    const isNew = !earlier.has(identity);
    const node = earlier.get(identity) ?? (isElement ? create(child.tag, parent) : document.createTextNode(""));
    earlier.delete(identity);
    if (isElement) {
      setAttributes(node, described.get(node)?.attributes ?? {}, child.attributes);
      patch(node, child.children);
      if (isNew) child.attributes.oncreate?.(node);
    } else {
      const text = parent.localName === "textarea" ? String(child) : visible(String(child)); // What is edited is sent back.
      if (node.textContent !== text) node.textContent = text;
    }
    described.set(node, { identity, attributes: child.attributes });
    return node;
  });
  for (const node of earlier.values()) node.remove();
  let next = parent.firstChild;
  for (const node of nodes) {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
}

function flatten(child, place) {
  if (Array.isArray(child)) return child.flatMap((inner, i) => flatten(inner, `${place}.${i}`));
  return child === undefined || child === null || child === false || child === "" ? [] : [[child, place]];
}

function create(tag, parent) {
  return document.createElementNS(tag === "svg" ? "http://www.w3.org/2000/svg" : parent.namespaceURI, tag);
}

function setAttributes(node, before, after) {
  for (const name of Object.keys({ ...before, ...after })) {
    const value = after[name];
    if (value === before[name]) continue;
    if (name.startsWith("on")) node[name] = value || null;
    else if (value === undefined || value === false) node.removeAttribute(name);
    else node.setAttribute(name, value === true ? "" : value);
  }
}
