// What is typed into a form outlasts leaving its view, until it is sent. It stays in this tab.

const prefix = "remit.draft ";
const nameOf = (key) => `${prefix}${location.hash.split("?")[0]} ${key}`;
const isKept = (control) => control.name && control.matches("textarea, select, input:not([type=password], [type=checkbox])");

// draft returns the attributes of a form that keeps its draft.
export function draft(key) {
  const name = nameOf(key);
  return {
    oninput({ target }) {
      if (isKept(target)) sessionStorage.setItem(name, JSON.stringify({ ...JSON.parse(sessionStorage.getItem(name)), [target.name]: target.value }));
    },
    onreset: () => sessionStorage.removeItem(name),
    oncreate(form) {
      const values = JSON.parse(sessionStorage.getItem(name)) ?? {};
      for (const control of [...form.elements].filter(isKept)) {
        if (Object.hasOwn(values, control.name)) control.value = values[control.name];
      }
    },
  };
}
