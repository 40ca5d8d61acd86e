// The list of stages, each of which opens to show its operators and its output.

const stageCards = new Map(); // By number.
const kSkewed = 5; // Times the median.

function stageState({ tasks, attempts, details }, running) {
  if (details.failed) return "failed";
  if (details.running_tasks > 0 && running) return "running";
  if (attempts > 0 && details.finished_tasks === tasks) return "done";
  if (running) return "waiting";
  return attempts > 0 ? "stopped" : "not run";
}

function progress({ tasks, details }, state) {
  const finished = details.finished_tasks;
  const running = state === "running" ? Math.min(details.running_tasks, tasks - finished) : 0;
  return html(
    "span.progress." + stateClass(state),
    bar(["finished", finished / tasks], ["active", running / tasks]),
    html("span", tasks > 0 ? `${exact(finished)}/${exact(tasks)}` : state),
  );
}

function revealStage(number) {
  const card = stageCards.get(number);
  if (!card) return;
  card.open = true;
  card.scrollIntoView({ block: "center" });
  card.firstChild.focus({ preventScroll: true });
}

function stageLink(number) {
  return html("button.link", { onclick: () => revealStage(number) }, `stage ${number}`);
}

// Small partitions differ by chance, and harm nobody.
function skew({ median, largest }) {
  if (median === 0) return orDash(0);
  const ratio = largest / median;
  const harmful = ratio >= kSkewed && largest >= 1 << 20;
  return html(harmful ? "span.warning" : "span", `${ratio.toFixed(ratio < 10 ? 1 : 0)}×`);
}

function stageSummary(stage, state) {
  const figure = (value, format) => html("span.number", orDash(value, format));
  return [
    html("span.name", html("i.swatch." + stageColor(stage.stage)), html("b", stage.stage)),
    html("span.operators", { title: stage.operators }, stage.details.step && html("span.tag", stage.details.step), stage.operators),
    progress(stage, state),
    figure(stage.seconds, time),
    figure(stage.rows_in, count),
    figure(stage.rows_out, count),
    figure(stage.kind === "shuffle" && stage.bytes_out, bytes),
    figure(stage.bytes_spilled, bytes),
    html("span.number", skew(stage.details.partition_bytes)),
  ];
}

function operatorTable(operators) {
  const longest = Math.max(...operators.map((op) => op.seconds));
  const key = (kind) => [html("i.swatch." + kind), kind[0].toUpperCase() + kind.slice(1)];
  const rows = operators.map((op) => {
    const [, name, place] = /^(Read stage \d+|\S*) ?(?:at )?(.*)$/s.exec(op.label);
    const compute = Math.max(0, op.seconds - op.fetch_seconds - op.spill_seconds);
    return [
      html("span.operator", html("b", name), " ", html("code", place)),
      exact(op.rows),
      orDash(compute, time),
      orDash(op.fetch_seconds, time),
      orDash(op.spill_seconds, time),
      bar(["compute", compute / longest], ["fetch", op.fetch_seconds / longest],
          ["spill", op.spill_seconds / longest]),
    ];
  });
  const result = table(["Operator", ">Rows", ">", ">", ">", ""], rows);
  ["compute", "fetch", "spill"].forEach((kind, at) => result.rows[0].cells[2 + at].append(...key(kind)));
  return result;
}

function stageFacts(stage, place) {
  const { type, codec, zstd_level, partition_bytes, seconds_per_task } = stage.details;
  const spread = ({ median, largest }, format) => `median ${format(median)}, most ${format(largest)}`;
  const records = type !== "table" && [" of ", html("code", type)];
  const facts = [
    place && ["Step", [stage.details.step, " ", html("code.faint", place)]],
    ["Tasks", `${exact(stage.tasks)} in ${plural(stage.attempts, "attempt")}`],
    seconds_per_task.largest > 0 && ["Task time", spread(seconds_per_task, time)],
    stage.bytes_in > 0 && ["Input", bytes(stage.bytes_in)],
    codec && [stage.kind === "cache" ? "Cache" : "Shuffle", [bytes(stage.bytes_out), records]],
    codec && ["Codec", `${codec}, ${zstd_level === null ? "not compressed" : `zstd level ${zstd_level}`}`],
    partition_bytes.largest > 0 && ["Partitions", `${spread(partition_bytes, bytes)}, in memory`],
  ];
  return html("dl", facts.filter(Boolean).map(([name, value]) => [html("dt", name), html("dd", value)]));
}

function heavyKeys({ details, by_operator }) {
  if (details.heavy_keys.length === 0) return null;
  const total = by_operator.at(-2).rows; // The shuffle's input comes just before it.
  const rows = details.heavy_keys.map(({ key, rows }) => [
    html("code.key", { title: key }, key),
    count(rows),
    percent(rows / total),
    bar(["compute", rows / total]),
  ]);
  return html("div.keys", table(["Heaviest keys, sampled", ">Rows", ">Share", ""], rows));
}

function stageCard(number) {
  if (!stageCards.has(number)) {
    const card = html("details.stage", { "data-stage": number }, html("summary.row"), html("div.body"));
    card.ontoggle = () => card.fillBody();
    stageCards.set(number, card);
  }
  return stageCards.get(number);
}

function showStages({ run }) {
  const stages = run.report.stages;
  const list = byId("stages");
  list.closest("section").hidden = stages.length === 0;
  list.parentNode.classList.toggle("long", stages.length > 20);
  const hidden = run.report.forgotten_stages;
  byId("stage-note").textContent = hidden ? `${exact(hidden)} more are not shown` : "";
  update(byId("stage-head"), null, () =>
    html("div.row.head", ["Stage", "Operators", "Tasks"].map((text) => html("span", text)),
         ["Time", "Rows in", "Rows out", "Shuffle", "Spilled", "Skew"].map((text) => html("span.number", text))));

  const numbers = new Set(stages.map((stage) => stage.stage));
  for (const [number, card] of stageCards) {
    if (!numbers.has(number) && stageCards.delete(number)) card.remove();
  }
  const places = new Map(run.steps.map(({ step }) => [step.name, step.place]));
  const longest = Math.max(...stages.map((stage) => stage.task_seconds));
  stages.forEach((stage, index) => {
    const card = stageCard(stage.stage);
    if (list.children[index] !== card) list.insertBefore(card, list.children[index] ?? null);
    const state = stageState(stage, run.running);
    update(card.firstChild, [stage, state], () => stageSummary(stage, state));
    // It opens by itself once, if it is where a reader would look first.
    const notable = state === "failed" || (!run.running && longest > 0 && stage.task_seconds === longest);
    if (notable && !card.hasOpened) card.open = card.hasOpened = true;
    card.fillBody = () => {
      if (!card.open) return;
      update(card.lastChild, stage, () => [
        html("div", operatorTable(stage.by_operator)),
        html("div", stageFacts(stage, places.get(stage.details.step)), heavyKeys(stage)),
      ]);
    };
    card.fillBody();
  });
}

function showCaches({ run }) {
  const caches = run.report.stages.filter((stage) => stage.details.cache && stage.attempts > 0);
  updateSection("caches", caches, caches, () =>
    table(
      ["Stage", "Type", "Level", "State", ">Rows", ">Encoded size", "Where"],
      caches.map(({ stage, partitions, rows_out, bytes_out, details: { type, cache } }) => [
        stageLink(stage),
        html("code", type),
        cache.level,
        cache.held_partitions ? `${exact(cache.held_partitions)} of ${plural(partitions, "partition")}` : "freed",
        exact(rows_out),
        bytes(bytes_out),
        cache.holders.map(([worker, part]) =>
          html("div", `${workerName(run, worker)}: ${plural(part.partitions, "partition")}, ${bytes(part.bytes)}`)),
      ]),
    ));
}

function showTypesAndCounters({ run: { report } }) {
  updateSection("types", report.types, report.types, () =>
    table(
      ["Type", "Use", "Codec", ">Rows", ">Size", ">Codec time"],
      report.types.map((entry) => [
        html("code", entry.type), entry.use, entry.codec, exact(entry.rows), bytes(entry.bytes), time(entry.seconds),
      ]),
    ));
  const counters = Object.entries(report.counters);
  updateSection("counters", counters, counters, () =>
    table(["Counter", ">Total"], counters.map(([name, total]) => [name, exact(total)])));
}

