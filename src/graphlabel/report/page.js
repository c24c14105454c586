"use strict";
// Users' text enters the page only through `make`, as text nodes, and through the canvas.
const byId = (id) => document.getElementById(id);
let data = JSON.parse(byId("data").textContent);
let selected = null;
const additions = { top: () => [], classTools: null, nodeTools: () => [], search: async () => {} };

const PALETTE = ["#3f7fe0", "#e8833a", "#2fa878", "#d9568c", "#8e6bdc", "#c9a61d", "#27a9c4", "#d6504a", "#7ea63a", "#a97a5b"];
const NONE_OF_THESE = -2;
const MOST_FOUND = 50;
const colour = (index) => PALETTE[index] ?? `hsl(${(index * 137.5) % 360} 48% ${48 + (index % 3) * 8}%)`;
const number = (value) => value.toLocaleString("en");
const percent = (share) => (share == null ? "" : `${Math.round(100 * share)}%`);

function make(kind, properties, ...children) {
  const [tag, ...classes] = kind.split(".");
  const element = document.createElement(tag);
  const { style, ...rest } = properties ?? {};
  Object.assign(element, rest).classList.add(...classes);
  Object.assign(element.style, style);
  element.append(...children.flat(2).filter((child) => child || child === 0));
  return element;
}

const dot = (index) => make("span.dot", { style: { background: colour(index) } });
const named = (index) =>
  index === NONE_OF_THESE ? "None of these" : make("span", null, dot(index), data.classes[index].name);
const card = (kind, title, note, ...body) =>
  make(`section.card${kind}`, null, make("h2", null, title), note && make("p.quiet", null, note), body);
const facts = (pairs) =>
  make("dl", null, pairs.filter((pair) => pair[1]).map(([name, value]) => [make("dt", null, name), make("dd", null, value)]));
const table = (heads, rows) =>
  make("div.scroll", null, make("table", null,
    make("tr", null, heads.map((head) => make("th", { scope: "col" }, head))),
    rows.map((cells) => make("tr", null, cells))));
const cell = (kind, ...children) => make(`td${kind}`, null, children);

function nodeButton(node) {
  const { id, text, label } = data.nodes;
  const title = `${id[node]}: ${labelText(node)}`;
  return make("button.node", { title, onclick: () => show(node, true) }, dot(label[node]), text[node].slice(0, 160) || id[node]);
}

function tiles() {
  const fresh = data.classes.filter((item) => item.new).length;
  const tile = (value, name) => make("div.card", null, make("b", null, value), make("span.quiet", null, name));
  return make("div.tiles", null,
    tile(number(data.count), data.blank ? `nodes, ${number(data.blank)} left blank` : "nodes"),
    tile(number(data.classes.length), fresh ? `classes, ${fresh} new` : "classes"),
    data.expected != null && tile(percent(data.expected), "mean confidence"),
    data.checked.cv_accuracy != null && tile(percent(data.checked.cv_accuracy), "cross-validated"),
    data.checked.cv_micro_f1 != null && tile(percent(data.checked.cv_micro_f1), "micro-F1, cross-validated"),
    tile(number(data.usage.llm_calls), "LLM questions"));
}

function mapCard() {
  const part = data.map.nodes.length < data.count ? `A random ${number(data.map.nodes.length)} nodes. ` : "";
  const canvas = make("canvas", { id: "map", role: "img", ariaLabel: "Map of the nodes by class. The table below has the same classes." });
  const nearest = (event) => {
    const gaps = screenPoints(canvas).map(([x, y]) => Math.hypot(x - event.offsetX, y - event.offsetY));
    const least = Math.min(...gaps);
    return least < 12 ? data.map.nodes[gaps.indexOf(least)] : null;
  };
  canvas.addEventListener("click", (event) => nearest(event) != null && show(nearest(event), false));
  canvas.onmousemove = (event) => (canvas.title = data.nodes.text[nearest(event)]?.slice(0, 160) ?? "");
  return card("", "Map", `${part}Like classes lie near each other. Doubtful nodes are paler, and lie between classes.`, canvas);
}

function screenPoints(canvas) {
  const { points } = data.map;
  const [across, down] = [0, 1].map((axis) => Math.max(1, ...points.map((point) => point[axis])));
  const height = canvas.clientHeight - 24;
  const width = Math.min(canvas.clientWidth - 24, (1.6 * height * across) / down);
  return points.map(([x, y]) => [(canvas.clientWidth - width) / 2 + (width * x) / across, 12 + (height * y) / down]);
}

function drawMap() {
  const canvas = byId("map"), pen = canvas.getContext("2d"), theme = getComputedStyle(document.body);
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  pen.scale(devicePixelRatio, devicePixelRatio);
  const points = screenPoints(canvas), radius = Math.min(6, 1.2 + 70 / Math.sqrt(points.length + 1));
  const groups = data.classes.map(() => []);
  const circle = (point, size) => (pen.beginPath(), pen.arc(...point, size, 0, 2 * Math.PI));
  data.map.nodes.forEach((node, place) => {
    groups[data.nodes.label[node]].push(points[place]);
    pen.fillStyle = colour(data.nodes.label[node]);
    pen.globalAlpha = 0.2 + 0.7 * (data.nodes.confidence[node] / 100) ** 2;
    circle(points[place], radius);
    pen.fill();
  });
  Object.assign(pen, { globalAlpha: 1, font: "600 13px system-ui, sans-serif", textAlign: "center", lineJoin: "round", lineWidth: 4 });
  Object.assign(pen, { fillStyle: theme.color, strokeStyle: theme.getPropertyValue("--card") });
  const taken = [];
  for (const [index, members] of [...groups.entries()].sort((a, b) => b[1].length - a[1].length).slice(0, 12)) {
    if (!members.length) break;
    const [middle, y] = [0, 1].map((axis) => members.map((point) => point[axis]).sort((a, b) => a - b)[members.length >> 1]);
    const name = data.classes[index].name.slice(0, 40), half = pen.measureText(name).width / 2;
    const x = Math.min(Math.max(middle, half + 2), canvas.clientWidth - half - 2);
    if (taken.some((other) => Math.abs(other.x - x) < other.half + half && Math.abs(other.y - y) < 18)) continue;
    taken.push({ x, y, half });
    pen.strokeText(name, x, y);
    pen.fillText(name, x, y);
  }
  const marked = points[data.map.nodes.indexOf(selected)];
  Object.assign(pen, { strokeStyle: theme.color, lineWidth: 2 });
  if (marked) circle(marked, radius + 4), pen.stroke();
}

function classesCard() {
  const most = Math.max(1, ...data.classes.map((item) => item.nodes));
  const rows = [...data.classes.entries()].sort(([, a], [, b]) => b.new - a.new || b.nodes - a.nodes);
  return card("", "Classes", "", table(["Class", "Nodes", "Given", "Confidence", "Surest examples"], rows.map(([index, item]) => [
    cell("", make("b", null, named(index)), item.new && make("span.badge", null, "new"),
      make("div.quiet", null, item.description, item.model_written && make("span.badge", null, "model-written")), additions.classTools?.(index)),
    cell(".number", number(item.nodes), make("div.bar", { style: { width: `${(60 * item.nodes) / most}px`, background: colour(index) } })),
    cell(".number", number(item.given)),
    cell(".number", percent(item.mean_confidence), item.threshold != null && make("div.quiet", null, `chosen from ${percent(item.threshold)}`)),
    cell(".wide", item.examples.map(nodeButton)),
  ])));
}

function confidenceCard() {
  const most = Math.max(1, ...data.histogram);
  const short = new Intl.NumberFormat("en", { notation: "compact" });
  const bars = data.histogram.map((count, bin) =>
    make("div", { title: `${number(count)} nodes from ${10 * bin}% to ${10 * bin + 10}%` }, short.format(count),
      make("i", { style: { height: `${(130 * count) / most}px` } }), make("span.quiet", null, `${10 * bin}%`)));
  return card(".half", "Confidence", `Of the labels that were not given. It is ${data.findings.Confidence}.`, make("div.histogram", null, bars));
}

function spendingCard() {
  const { usage, settings, sources } = data;
  return card(".half", "What was spent", "", facts([
    ["LLM", settings.llm],
    ["Questions", `${number(usage.llm_calls)}, of which ${number(usage.cached_calls)} cached and ${number(usage.unusable_answers)} unusable`],
    ["Tokens", `${number(usage.input_tokens)} in, ${number(usage.output_tokens)} out`],
    ["Cost", usage.cost == null ? "unknown" : `$${usage.cost.toFixed(4)}`],
    ["Seconds", Object.entries(data.seconds).map(([stage, spent]) => `${stage} ${spent.toFixed(1)}`).join(", ")],
    ["Labels", ["given", "llm", "inferred"].map((name) => `${number(sources[name] ?? 0)} ${name}`).join(", ")],
    ["Encoder", settings.encoder],
    ...Object.entries(data.findings).filter(([heading]) => heading !== "Confidence"),
  ]));
}

function notedCard(title, { count, nodes }, head, other) {
  const note = count ? `${number(count)} in all${count > nodes.length ? `; the first ${nodes.length}` : ""}, most worth checking first.` : "None.";
  const rows = nodes.map((node) => [cell(".wide", nodeButton(node)), cell("", data.several ? labelText(node) : named(data.nodes.label[node])), cell("", other[node] !== -1 && named(other[node]))]);
  return card("", title, note, count > 0 && table(["Node", "Label", head], rows));
}

// A node's label as pairs of a class and its confidence: one pair, or one for each label or level.
const partsOf = (node) => data.nodes.parts?.[node] ?? [[data.nodes.label[node], data.nodes.confidence[node]]];
const labelText = (node) => (data.several ? partsOf(node) : partsOf(node).slice(-1)).map(([index]) => data.classes[index].name).join("; ");

function evidence(node) {
  const { given, rival, rivalConfidence, answer, answers } = data.nodes;
  const said = answers?.[node] ?? (answer[node] === -1 ? [] : [answer[node]]);
  const sure = (chance) => (given[node] && chance === 100 ? ", given" : `, ${chance}%`);
  return facts([
    [data.several ? "Labels" : "Label", partsOf(node).map(([index, chance]) => make("div", null, named(index), sure(chance)))],
    [given[node] ? "If withheld" : "Runner-up", rival[node] >= 0 && [named(rival[node]), `, ${rivalConfidence[node]}%`]],
    ["LLM's answer", said.length > 0 && said.map((index) => make("div", null, named(index)))],
  ]);
}

function show(node, focus) {
  const { id, text, supporters, neighbours, degree } = data.nodes;
  const list = (title, nodes) => nodes.length > 0 && [make("h3", null, title), nodes.map(nodeButton)];
  const shown = neighbours[node].length < degree[node] ? `${neighbours[node].length} of ` : "";
  selected = node;
  byId("detail").replaceChildren(make("div", null,
    make("h2", null, id[node]), make("p.text", { dir: "auto" }, text[node]), evidence(node), additions.nodeTools(node),
    list("Supported by", supporters[node]), list(`Neighbours (${shown}${number(degree[node])})`, neighbours[node])));
  if (focus) byId("detail").focus();
  drawMap();
}

async function search() {
  const typed = byId("search").value.trim(), words = typed.toLowerCase().split(/\s+/);
  if (typed && data.nodes.id.length < data.count) await additions.search(typed);
  const { id, text } = data.nodes, exact = id.indexOf(typed), found = exact < 0 ? [] : [exact];
  for (let node = 0; typed && node < id.length && found.length < MOST_FOUND; node++) {
    const all = `${id[node]} ${text[node]} ${labelText(node)}`.toLowerCase();
    if (node !== exact && words.every((word) => all.includes(word))) found.push(node);
  }
  const among = id.length < data.count ? ` among the ${number(id.length)} that this page holds` : "";
  const none = typed && !found.length ? [make("p.quiet", { role: "status" }, `No node matches${among}.`)] : [];
  byId("found").replaceChildren(...found.map(nodeButton), ...none);
}

function draw() {
  const { noted, nodes, settings } = data;
  byId("subtitle").textContent = `Labelled by ${settings.method}${data.edges == null ? "" : `, over ${number(data.edges)} edges`}.`;
  byId("main").replaceChildren(...[
    ...additions.top(), tiles(), mapCard(), classesCard(), confidenceCard(), spendingCard(),
    noted.disputed.count > 0 && notedCard("Disputed answers", noted.disputed, "The other evidence says", nodes.rival),
    (noted.overruled.count > 0 || !noted.disputed.count) && notedCard("Where the LLM and the graph disagree", noted.overruled, "LLM's answer", nodes.answer),
    notedCard("Given labels that look wrong", noted.doubtful, "Likelier", nodes.rival),
    noted.outliers.count > 0 && notedCard("New nodes that fit no class", noted.outliers, "Runner-up", nodes.rival),
  ].filter(Boolean));
  drawMap();
}

function start() {
  byId("detail").append(make("p.quiet", null, "Pick a node, here or on the map, to see its text, neighbours and evidence."));
  byId("search").oninput = search;
  addEventListener("resize", drawMap);
  matchMedia("(prefers-color-scheme: dark)").onchange = drawMap;
  addEventListener("keydown", (event) => {
    const inSearch = event.target === byId("search"), inList = event.target.matches("button.node");
    if (event.key === "/" && !event.target.matches("input")) byId("search").select();
    else if (event.key === "Escape" && inSearch) event.target.blur();
    else if (event.key === "Enter" && inSearch) byId("found").querySelector("button")?.click();
    else if (event.key === "ArrowDown" && (inSearch || inList)) (inSearch ? byId("found").firstChild : event.target.nextSibling)?.focus();
    else if (event.key === "ArrowUp" && inList) event.target.previousSibling?.focus();
    else return;
    event.preventDefault();
  });
  draw();
}
