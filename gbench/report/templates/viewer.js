"use strict";
const PAGE = 50;
const byId = (id) => document.getElementById(id);
const { columns, scripted, mark, file } = JSON.parse(byId("listed").textContent);
const everyRun = scripted.map((_, index) => index);
const filters = new Map();
let packs = []; // one for each run that can be opened
let found = everyRun;
let shown = PAGE;
let sorted = null;
let current = null;

function add(parent, tag, text = "") {
  const child = parent.appendChild(document.createElement(tag));
  child.textContent = text;
  return child;
}

function label(column, run) {
  return column.shown[run] + (column.name === "model" && scripted[run] ? " (scripted)" : "");
}

function find() {
  const chosen = [...filters].filter(([, select]) => select.selectedIndex > 0);
  found = everyRun.filter((run) =>
    chosen.every(([column, select]) => column.shown[run] === select.value),
  );
  if (sorted) {
    const values = sorted.column.order ?? sorted.column.shown;
    found.sort((a, b) => sorted.sign * ((values[a] > values[b]) - (values[a] < values[b])));
  }
  shown = PAGE;
  list();
}

function list() {
  const body = byId("list").tBodies[0];
  body.replaceChildren();
  for (const run of found.slice(0, shown)) {
    const row = add(body, "tr");
    for (const column of columns) {
      const cell = add(row, "td");
      cell.className = column.order ? "number" : "";
      add(cell, column === columns[0] && run < packs.length ? "button" : "span", label(column, run));
    }
    if (run < packs.length) {
      row.className = "opens";
      row.onclick = () => openRun(run);
    }
  }
  byId("found").textContent = `${found.length} of ${everyRun.length} runs`;
  byId("more").hidden = shown >= found.length;
}

// The file of transcripts calls this.
function takeTranscripts(theirMark, theirPacks) {
  if (theirMark === mark) packs = theirPacks;
  list();
}

function loadTranscripts() {
  const script = document.createElement("script");
  // JupyterLab serves a file only with the query that it gave the page. The mark defeats caches.
  script.src = `${file}${new URL(document.baseURI).search || "?"}&${mark}`;
  script.onload = () => (byId(packs.length ? "present" : "stale").hidden = false);
  script.onerror = () => (byId("absent").hidden = false);
  document.head.append(script);
}

async function inflate(pack) {
  const bytes = Uint8Array.from(atob(packs[pack]), (c) => c.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Response(stream).json();
}

function neighbour(step) {
  const openable = found.filter((run) => run < packs.length);
  return openable[openable.indexOf(current) + step];
}

async function openRun(run) {
  current = run;
  const inflated = new Map();
  const unpack = (pack) => inflated.get(pack) ?? inflated.set(pack, inflate(pack)).get(pack);
  const content = document.createElement("div");
  content.innerHTML = (await unpack(run)).html; // escaped when the report was written
  await Promise.all(
    [...content.querySelectorAll("pre[data-text]")].map(async (pre) => {
      const [pack, index] = pre.dataset.text.split(".").map(Number);
      pre.textContent = (await unpack(pack)).texts[index];
    }),
  );
  if (current !== run) return; // a later click has overtaken this one
  byId("transcript").replaceChildren(content);
  byId("previous").disabled = neighbour(-1) === undefined;
  byId("next").disabled = neighbour(1) === undefined;
  if (!byId("opened").open) byId("opened").showModal();
  byId("opened").scrollTop = 0;
}

// A link such as #runs?model=m&task=t sets the filters.
function follow(hash) {
  if (!hash.startsWith("#runs?")) return;
  const wanted = new URLSearchParams(hash.slice("#runs?".length));
  for (const [column, select] of filters) select.value = wanted.get(column.name) ?? "";
  find();
  byId("runs").scrollIntoView();
}

for (const column of columns) {
  const heading = add(byId("list").tHead.rows[0], "th");
  heading.className = column.order ? "number" : "";
  add(heading, "button", column.heading).onclick = () => {
    sorted?.heading.removeAttribute("aria-sort");
    const sign = sorted?.column === column ? -sorted.sign : column.order ? -1 : 1;
    sorted = { column, heading, sign };
    heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    find();
  };
  if (column.order) continue;
  const select = add(add(byId("filters"), "label", column.heading), "select");
  select.name = column.name;
  select.add(new Option("all", ""));
  const names = new Map(everyRun.map((run) => [column.shown[run], label(column, run)]));
  for (const name of [...names.keys()].sort()) select.add(new Option(names.get(name), name));
  select.onchange = find;
  filters.set(column, select);
}
byId("filters").append(byId("clear"));
byId("clear").onclick = () => follow("#runs?");
byId("more").onclick = () => {
  shown += 4 * PAGE;
  list();
};
byId("previous").onclick = () => openRun(neighbour(-1) ?? current);
byId("next").onclick = () => openRun(neighbour(1) ?? current);
byId("close").onclick = () => byId("opened").close();
// The address does not change when one link is clicked twice, so clicks are followed too.
addEventListener("click", (event) => follow(event.target.closest("a")?.hash ?? ""));
addEventListener("hashchange", () => follow(location.hash));
find();
follow(location.hash);
if (mark) loadTranscripts();
