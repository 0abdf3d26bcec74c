// Loading data, making elements and reading addresses. Data become text nodes, never markup.
"use strict";

const benchyard = {
  received: new Map(),
  add(name, value) {
    if (!this.received.has(name)) this.received.set(name, []);
    this.received.get(name).push(value);
  },
};
// Each page's function, by name. Given an address's id and query, it returns a view: a `title`,
// `nodes`, and perhaps `draw`, which draws its charts, and `start`, the element to focus first.
const pages = new Map();
const scripts = new Map();
const stamp = new URL(document.currentScript.src).search;
let home;

function loadScript(path) {
  if (!scripts.has(path)) {
    scripts.set(
      path,
      new Promise((onload, fail) => {
        const onerror = () => {
          scripts.delete(path);
          fail(new Error(`${path} could not be loaded`));
        };
        const src = `benchyard/${path}${stamp}`;
        document.head.append(
          Object.assign(document.createElement("script"), {src, onload, onerror}),
        );
      }),
    );
  }
  return scripts.get(path);
}

async function loadAll(name) {
  if (!/^\w+(\/[\w-]+)?$/.test(name)) throw new Error("that is no address of this site");
  await loadScript(`data/${name}.js`);
  return benchyard.received.get(name);
}

const load = async (name) => (await loadAll(name))[0];

// A suite's measured commits, in order. A chart's x axis counts them, and `at` is a place on it.
async function loadCommits(suiteId) {
  const rows = await load(`commits/${suiteId}`);
  return rows.map(([id, time, subject]) => ({id, time, subject}));
}

// Makes an element. `spec` is `tag.class.class`. The first child may be an object of properties.
function h(spec, ...children) {
  const [tag, ...classes] = spec.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  if (children[0]?.constructor === Object) {
    for (const [name, value] of Object.entries(children.shift())) {
      if (name.includes("-") || name === "list") node.setAttribute(name, value);
      else node[name] = value;
    }
  }
  fill(node, children);
  return node;
}

// Replaces a node's children. They may be nested in lists, and false, null and "" are left out.
function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
}

// An address is `#/page/id?name=value`.
function here() {
  const [path, ...query] = location.hash.slice(2).split("?");
  const [page, id] = path.split("/");
  return {page, id, query: new URLSearchParams(query.join("?"))};
}

function address(path, values) {
  const query = new URLSearchParams(Object.entries(values ?? {}).filter(([, value]) => value));
  return `#/${path}${query.size ? `?${query}` : ""}`;
}

// Puts a view's state into its address, without drawing the page again.
function remember(values) {
  const {page, id, query} = here();
  const all = {...Object.fromEntries(query), ...values};
  history.replaceState(history.state, "", address(id ? `${page}/${id}` : page, all));
}
