// The ontology editor: opening branches, dragging concepts, completing names and importing a file.

/** @type {HTMLElement | null} */
let dragged = null;

/**
 * The element that an event happened in.
 * @param {Event} event
 * @param {string} selector
 */
function within(event, selector) {
  const found = event.target instanceof Element ? event.target.closest(selector) : null;
  return found instanceof HTMLElement ? found : null;
}

/** @param {string} message */
function complain(message) {
  const problem = document.getElementById("problem");
  if (!problem) return;
  problem.textContent = message;
  problem.hidden = false;
  problem.scrollIntoView({ block: "nearest" });
}

/**
 * The server's answer; null if there is none, which the user is told.
 * @param {string} path
 * @param {Record<string, string>} query
 * @param {RequestInit} [options]
 */
async function ask(path, query, options) {
  try {
    const response = await fetch(`${path}?${new URLSearchParams(query)}`, options);
    if (response.ok) return await response.text();
    complain(await response.text());
  } catch {
    complain("The server does not answer.");
  }
  return null;
}

/** @param {HTMLElement} twisty */
async function toggle(twisty) {
  const [item, node] = [twisty.parentElement, twisty.nextElementSibling];
  if (!item || !(node instanceof HTMLElement)) return;
  const isOpen = twisty.getAttribute("aria-expanded") === "true";
  const isLoaded = () => item.querySelector(":scope > ul") !== null;
  if (!isOpen && !isLoaded()) {
    const list = await ask("/ontology/below", { concept: node.dataset.concept ?? "" });
    if (list === null) return;
    if (!isLoaded()) item.insertAdjacentHTML("beforeend", list);
  }
  twisty.setAttribute("aria-expanded", String(!isOpen));
}

/**
 * @param {HTMLElement} node
 * @param {HTMLElement} target
 */
function move(node, target) {
  const form = document.getElementById("drop");
  if (!(form instanceof HTMLFormElement)) return;
  // Only the tree says that a concept is at the top; elsewhere its first broader one is meant.
  const from = node.dataset.above ?? (node.closest("#tree") ? "" : undefined);
  const fields = { do: "drop", concept: node.dataset.concept, from, to: target.dataset.concept };
  form.replaceChildren();
  for (const [name, value] of Object.entries(fields)) {
    if (value !== undefined) form.append(Object.assign(document.createElement("input"), { name, value }));
  }
  form.requestSubmit();
}

/** @param {Event} event */
function dropTarget(event) {
  const target = within(event, "[data-concept]");
  const places = [dragged?.dataset.concept, dragged?.dataset.above];
  return dragged && !places.includes(target?.dataset.concept) ? target : null;
}

/** @param {HTMLInputElement} input */
async function complete(input) {
  const find = input.value;
  const options = find.trim() ? await ask("/ontology/names", { find }) : "";
  if (options !== null && input.list && input.value === find) input.list.innerHTML = options;
}

/** @param {HTMLInputElement} input */
async function importFile(input) {
  const body = input.files?.[0];
  if (!body) return;
  const query = { name: body.name, version: input.dataset.version ?? "" };
  if (body.size > Number(input.dataset.limit)) {
    complain(`${body.name} is too large to edit here; give it to “haypile crawl --ontology”.`);
  } else if ((await ask("/ontology/import", query, { method: "POST", body })) !== null) {
    location.assign("/ontology");
  }
  input.value = "";
}

document.addEventListener("click", (event) => {
  const twisty = within(event, ".twisty");
  if (twisty) void toggle(twisty);
});
document.addEventListener("input", (event) => {
  const input = within(event, "[list=names]");
  if (input instanceof HTMLInputElement) void complete(input);
});
document.addEventListener("change", (event) => {
  const input = within(event, "#import");
  if (input instanceof HTMLInputElement) void importFile(input);
});
document.addEventListener("dragstart", (event) => {
  dragged = within(event, "a.concept");
});
document.addEventListener("dragend", () => {
  dragged = null;
});
document.addEventListener("dragover", (event) => {
  const target = dropTarget(event);
  if (!target) return;
  event.preventDefault();
  target.classList.add("target");
});
document.addEventListener("dragleave", (event) => {
  within(event, ".target")?.classList.remove("target");
});
document.addEventListener("drop", (event) => {
  const target = dropTarget(event);
  if (!dragged || !target) return;
  event.preventDefault();
  move(dragged, target);
});

const [tree, chosen] = [document.getElementById("tree"), document.querySelector(".chosen")];
if (tree && chosen) {
  tree.scrollTop = chosen.getBoundingClientRect().top - tree.getBoundingClientRect().top - tree.clientHeight / 3;
}
