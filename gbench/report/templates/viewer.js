"use strict";
// The address is the state: #runs?task=t&outcome=failed&sort=-cost_usd&open=<a run>.
// Controls only change the address, and `show` draws whatever it says.
const PAGE = 50;
const byId = (id) => document.getElementById(id);
const { columns, groups, asked, mark, file } = JSON.parse(byId("listed").textContent);
const named = new Map(columns.map((column) => [column.name, column]));
const outcomes = new Map(Object.entries(groups));
const questions = new Map(asked);
const value = (name, run) => named.get(name).shown[run];
const everyRun = columns[0].shown.map((_, index) => index);
const keys = everyRun.map((run) =>
  ["task", "model", "effort", "condition", "run"].map((name) => value(name, run)).join(" "),
);
const byName = new Intl.Collator("en", { numeric: true }).compare; // q2 before q10
const inOrder = [...everyRun].sort((a, b) => byName(value("task", a), value("task", b)));
const says = (column) => column.shown.some((text) => text !== "–" && text !== "default");
const FLAGS = { model: "scripted", outcome: "judged" }; // each is said in the other's column
const unlisted = [...Object.values(FLAGS), "agent"]; // a model's name has its agent
const listed = columns.filter((each) => says(each) && !unlisted.includes(each.name));
let packs = []; // one for each run that can be opened
let found = [];
let drawn = null; // what the list was last drawn for
let current = -1;

function add(parent, tag, text = "") {
  const child = parent.appendChild(document.createElement(tag));
  child.textContent = text;
  return child;
}

const address = () => new URLSearchParams(location.hash.match(/^#runs\?(.*)/)?.[1]);

function go(hash, how = "pushState", state = {}) {
  // In JupyterLab the page's base is not its address.
  history[hash === location.hash ? "replaceState" : how](state, "", new URL(hash, location.href));
  show();
}

// An empty value takes the name out of the address.
function change(name, text, how, state) {
  const wanted = address();
  text ? wanted.set(name, text) : wanted.delete(name);
  go(`#runs?${wanted}`, how, state);
}

function show() {
  const wanted = address();
  const [key, sort] = [wanted.get("open"), wanted.get("sort") ?? ""];
  wanted.delete("open");
  const shown = history.state?.shown ?? PAGE;
  const state = [wanted, shown, packs.length, key && !keys.includes(key)].join();
  if (drawn !== state) {
    wanted.delete("sort");
    const faults = [...find(wanted), ...order(sort)];
    if (key && !keys.includes(key)) faults.push(`There is no run “${key}”.`);
    const count = `${found.length.toLocaleString("en")} of ${everyRun.length.toLocaleString("en")} runs`;
    byId("found").textContent = [count, faults.join(" ")].filter(Boolean).join(". ");
    list(shown);
  }
  drawn = state;
  openRun(keys.indexOf(key));
}

function* find(wanted) {
  found = inOrder;
  for (const name of new Set(wanted.keys())) {
    const { shown = [], heading } = named.get(name) ?? {};
    const meant = (text) => (name === "outcome" && outcomes.get(text)) || [text];
    const texts = wanted.getAll(name);
    const allowed = new Set(texts.flatMap(meant));
    // A run may be solved and yet not correct, so its outcome alone does not say that it failed.
    const sure = new Set(texts.filter((text) => name !== "outcome" || text !== "failed").flatMap(meant));
    found = found.filter((run) => sure.has(shown[run]) || (allowed.has(shown[run]) && value("exact", run) === "no"));
    const absent = texts.filter((text) => !meant(text).some((each) => shown.includes(each)));
    if (!heading) yield `There is no filter “${name}”.`;
    else if (absent.length) yield `No run has ${heading.toLowerCase()} “${absent.join("” or “")}”.`;
  }
  for (const select of byId("filters").querySelectorAll("select")) {
    const texts = wanted.getAll(select.name);
    const text = texts.join(" or ");
    select.querySelector(".given")?.remove();
    select.value = text;
    if (select.selectedIndex < 0) Object.assign(add(select, "option", text), { className: "given", selected: true });
    select.parentElement.hidden = !select.dataset.varies && !select.querySelector(".given");
  }
}

function* order(sort) {
  const sign = sort.startsWith("-") ? -1 : 1;
  const column = named.get(sort.replace(/^-/, ""));
  for (const [index, heading] of [...byId("list").tHead.rows[0].cells].entries())
    heading.ariaSort = listed[index] !== column ? null : sign > 0 ? "ascending" : "descending";
  const { order, shown } = column ?? {};
  if (column) found = [...found].sort((a, b) => sign * (order ? order[a] - order[b] : byName(shown[a], shown[b])));
  else if (sort) yield `There is no column “${sort}” to sort by.`;
}

function label(name, run) {
  return value(name, run) + (name in FLAGS && value(FLAGS[name], run) === "yes" ? ` (${FLAGS[name]})` : "");
}

function list(shown) {
  const body = byId("list").tBodies[0];
  body.replaceChildren();
  for (const run of found.slice(0, shown)) {
    const row = add(body, "tr");
    for (const { name, heading, order } of listed) {
      const [cell, text] = [add(row, "td"), label(name, run)];
      cell.className = order ? "number" : /\S{17}/.test(text) ? "long" : "";
      cell.dataset.heading = heading;
      const holder = add(cell, row.cells.length === 1 && run < packs.length ? "button" : "span");
      const parts = cell.className === "long" ? text.split(/(?=[_/])/) : [text];
      for (const part of parts) holder.append(part, document.createElement("wbr"));
      if (name === "task" && questions.has(text)) add(cell, "small", questions.get(text));
      cell.toggleAttribute("data-wide", cell.textContent.length > 26);
    }
    if (run < packs.length) {
      row.className = "opens";
      row.onclick = () => change("open", keys[run], "pushState", { shown, fromList: true });
    }
  }
  byId("more").hidden = shown >= found.length;
  byId("more").onclick = () => go(location.hash, "replaceState", { shown: shown + 4 * PAGE });
}

// The file of transcripts calls this.
function takeTranscripts(theirMark, theirPacks) {
  if (theirMark === mark) packs = theirPacks;
  show();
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

async function openRun(run) {
  current = run;
  if (!packs[run]) return byId("opened").close();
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
  const openable = found.filter((each) => each < packs.length);
  for (const [id, step] of [["previous", -1], ["next", 1]]) {
    const key = keys[openable[openable.indexOf(run) + step]];
    byId(id).disabled = !key;
    // In place of this run, so that Back still closes it.
    byId(id).onclick = () => change("open", key, "replaceState", history.state);
  }
  if (!byId("opened").open) byId("opened").showModal();
  byId("opened").scrollTop = 0;
}

// The browser restores the scroll of an address that was seen before, and only that has a state.
function arrive() {
  show();
  if (history.state) return;
  history.replaceState({}, "");
  if (location.hash.startsWith("#runs?")) byId("runs").scrollIntoView();
}

for (const { name, heading, order } of listed) {
  const cell = add(byId("list").tHead.rows[0], "th");
  cell.className = order ? "number" : "";
  const [first, second] = order ? [`-${name}`, name] : [name, `-${name}`];
  add(cell, "button", heading).onclick = () => change("sort", address().get("sort") === first ? second : first);
}
for (const { name, heading } of columns.filter((column) => !column.order)) {
  const select = add(add(byId("filters"), "label", heading), "select");
  const labels = new Map(everyRun.map((run) => [value(name, run), (name === "model" ? label : value)(name, run)]));
  if (labels.size > 1 || name === "outcome") select.dataset.varies = true;
  select.name = name;
  select.add(new Option("all", ""));
  for (const text of new Set([...(name === "outcome" ? outcomes.keys() : []), ...[...labels.keys()].sort(byName)])) {
    const question = name === "task" && questions.get(text);
    select.add(new Option(question ? `${text}: ${question}` : (labels.get(text) ?? text), text));
  }
  select.onchange = () => change(name, select.value);
}
byId("filters").append(byId("clear"));
byId("clear").onclick = () => go("#runs?");
byId("close").onclick = () => byId("opened").close();
byId("opened").onclose = () => {
  if (!packs[current] || byId("opened").open) return; // the address closed it
  history.state?.fromList ? history.back() : change("open", "", "replaceState", history.state);
};
addEventListener("click", (event) => {
  const hash = event.target.closest("a")?.hash;
  if (!hash || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  go(hash); // before the page moves, so that Back returns to this place
  byId(hash.slice(1).split("?")[0]).scrollIntoView();
});
addEventListener("popstate", arrive);
arrive();
if (mark) loadTranscripts();
