// In review, every correction goes to the server, one at a time, before the page moves on.
const desk = { audit: false, skipped: new Set(), waiting: Promise.resolve(), message: "", failed: false };

function send(action, body = {}) {
  desk.waiting = desk.waiting.then(async () => {
    const request = typeof body === "function" ? body() : body;
    if (!request) return;
    try {
      const options = { method: "POST", headers: { "Content-Type": "application/json" } };
      const sent = { version: data.version, skipped: [...desk.skipped], precision: data.review.audit.precision, ...request };
      const reply = await (await fetch(action, { ...options, body: JSON.stringify(sent) })).json();
      Object.assign(desk, { message: reply.error ?? reply.message, failed: Boolean(reply.error) });
      if (reply.review) take(reply);
    } catch {
      Object.assign(desk, { message: "The server is gone, so that was not saved. Start graphlabel review again.", failed: true });
    }
    const inside = byId("desk").contains(document.activeElement);
    byId("desk").replaceWith(deskCard());
    if (inside) byId("desk").focus();
  });
  return desk.waiting;
}

function take(reply) {
  const shown = data.nodes.id[selected];
  data = { ...data, ...reply };
  selected = null;
  if (reply.nodes) draw(), byId("found").replaceChildren();
  const node = data.nodes.id.indexOf(shown);
  if (node >= 0) show(node, false);
  else if (shown != null) byId("detail").replaceChildren();
}

const current = () => (desk.audit ? data.review.sample : data.review.queue)[0];
const decide = (rank) => send("decide", () => {
  const item = current(), label = item?.choices[rank];
  return label != null && { node: data.nodes.id[item.node], label: data.classes[label].name };
});

// With several labels a node, the keys tick classes, and the ticked ones are then saved together.
function ticked(item) {
  const id = data.nodes.id[item.node];
  if (desk.ticks?.id !== id) desk.ticks = { id, names: new Set(partsOf(item.node).map(([index]) => data.classes[index].name)) };
  return desk.ticks.names;
}
const tickedText = (item) => [...ticked(item)].join("; ");
const tick = (rank) => send("state", () => {
  const item = current(), name = data.classes[item?.choices[rank]]?.name;
  return name != null && (ticked(item).delete(name) || ticked(item).add(name)) && {};
});
const saveTicked = () => send("decide", () => current() && { node: data.nodes.id[current().node], label: tickedText(current()) });
const choiceKeys = (item) => (data.several
  ? [key("A", "Save these", saveTicked, { disabled: !ticked(item).size }),
    item.choices.map((label, rank) => key(String(rank + 1), named(label), () => tick(rank), { ariaPressed: String(ticked(item).has(data.classes[label].name)) }))]
  : item.choices.map((label, rank) => key(rank ? String(rank + 1) : "A", [rank ? "" : "Accept ", named(label)], () => decide(rank))));
const skip = () => send("state", () => !desk.audit && current() && desk.skipped.add(data.nodes.id[current().node]) && {});
const refit = () => ((byId("status").textContent = "Refitting…"), send("refit"));
const key = (name, text, onclick, properties) => make("button", { onclick, ...properties }, make("kbd", null, name), text);

function askName(title, value, then) {
  const input = make("input", { value, ariaLabel: title, required: true, maxLength: 1000 });
  input.setAttribute("list", "names");
  const done = () => input.value.trim() && (dialog.close(), then(input.value.trim()));
  input.addEventListener("keydown", (event) => event.key === "Enter" && (event.preventDefault(), done()));
  const dialog = make("dialog.card", { onclose: () => dialog.remove() }, make("h2", null, title), input,
    make("datalist", { id: "names" }, data.classes.map((item) => make("option", { value: item.name }))),
    make("div.row", null, make("button.primary", { onclick: done }, "Save"), make("button", { onclick: () => dialog.close() }, "Cancel")));
  document.body.append(dialog);
  dialog.showModal();
  input.select();
}

function relabel(node) {
  const id = data.nodes.id[node];
  const start = node === current()?.node ? tickedText(current()) : labelText(node);
  const [title, value] = data.several ? ["Type the classes, with ; between them", start] : ["Pick a class, or type a new one", ""];
  askName(title, value, (label) => send("decide", { node: id, label }));
}

function auditText() {
  const { checked, accuracy, interval, precision, threshold, coverage, micro_f1 } = data.review.audit;
  const choices = [0.7, 0.8, 0.9, 0.95].map((value) =>
    make("button", { ariaPressed: String(value === precision), onclick: () => send("state", { precision: value }) }, percent(value)));
  const earlier = data.review.earlierAudit;
  const range = `${percent(interval[0])} to ${percent(interval[1])}`;
  return [
    make("p", { id: "audit" }, checked
      ? `Accuracy ${percent(accuracy)}, with a 95% interval of ${range}, from ${checked} random nodes. ${micro_f1 == null ? "" : `That counts wholly right nodes; micro-F1 is ${percent(micro_f1)}. `}`
      : "Check random nodes to measure the accuracy: 100 give about ± 8 points. ",
    threshold == null
      ? `No confidence is yet shown to give ${percent(precision)} precision.`
      : `From confidence ${threshold} up, ${percent(coverage)} of the nodes, precision is at least ${percent(precision)}.`),
    earlier && make("p.quiet", null, `Before a refit: ${percent(earlier.accuracy)}, from ${earlier.checked} random nodes.`),
    make("div.row", null, make("span.quiet", null, "Precision wanted"), choices),
  ];
}

function deskCard() {
  const { corrections, pending, learns } = data.review, item = current();
  const tab = (name, audit) => make("button", { ariaPressed: String(desk.audit === audit), onclick: () => ((desk.audit = audit), send("state")) }, name);
  const question = item && [
    make("h2", { id: "current" }, data.nodes.id[item.node]), make("p.text", { dir: "auto" }, data.nodes.text[item.node]), evidence(item.node),
    make("div.row", null,
      choiceKeys(item),
      key("O", "Other…", () => relabel(item.node)), !desk.audit && key("S", "Skip", skip)),
  ];
  return make("section.card", { id: "desk", tabIndex: -1, ariaLabel: "Review" },
    make("div.row", null, tab("Queue", false), tab("Audit", true),
      make("span.quiet.push", null, `${number(corrections)} saved`),
      key("U", "Undo", () => send("undo"), { disabled: !corrections }),
      key("R", `${learns ? "Refit" : "Apply"}${pending ? ` (${pending})` : ""}`, refit, { disabled: !pending })),
    desk.audit && auditText(), question ?? make("p", null, "Nothing is left to check."),
    make(`div.${desk.failed ? "bad" : "quiet"}`, { id: "status", role: "status" }, desk.message || "Each correction is saved at once."));
}

byId("kind").textContent = "review";
additions.top = () => [deskCard()];
additions.search = (query) => send("find", () => byId("search").value.trim() === query && { query });
additions.nodeTools = (node) => {
  const label = data.review.decided[node];
  return make("div.row", null, make("button", { onclick: () => relabel(node) }, "Change the label…"), label && make("span.quiet", null, `You chose ${label}.`));
};
additions.classTools = (index) => {
  const { name } = data.classes[index];
  const tool = (text, onclick) => make("button", { onclick, ariaLabel: `${text} ${name}` }, text);
  return make("div.row", null,
    tool("Rename", () => askName("New name", name, (to) => send("rename", { name, to }))),
    tool("Merge", () => askName("Merge into which class?", "", (to) => send("merge", { name, to }))),
    tool("Dismiss", () => send("dismiss", { name })));
};
addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat || event.target.closest("input, dialog")) return;
  const other = () => current() && relabel(current().node);
  const act = /^[1-9]$/.test(event.key) ? () => (data.several ? tick : decide)(event.key - 1)
    : { a: data.several ? saveTicked : () => decide(0), o: other, s: skip, u: () => send("undo"), r: refit }[event.key.toLowerCase()];
  if (act) event.preventDefault(), act();
});
