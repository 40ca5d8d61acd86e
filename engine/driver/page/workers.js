// What happened on the workers: the timeline, failures and logs.

let zoomed = null; // [from, to] in seconds, or null for the whole run.
let dragging = false;

function workerName(run, number) {
  const worker = run.report.history.workers.find((entry) => entry.worker === number);
  return worker ? worker.address || "this machine" : "a lost worker";
}

function axis(from, to) {
  const power = 10 ** Math.floor(Math.log10((to - from) / 4));
  const step = power * [1, 2, 5, 10].find((factor) => (to - from) / (power * factor) <= 8);
  const digits = Math.max(0, -Math.floor(Math.log10(step) + 1e-9));
  const ticks = [];
  for (let tick = Math.ceil(from / step); tick * step < to - step / 3; ++tick) {
    const left = `${(100 * (tick * step - from)) / (to - from)}%`;
    ticks.push(html("span", { style: { left } }, `${(tick * step).toFixed(digits)} s`));
  }
  return html("div.axis", ticks);
}

function describeSpan({ stage, task, tasks, start, end, outcome }) {
  const what = tasks === 1 ? `task ${task}` : plural(tasks, "task");
  return `stage ${stage}, ${what}: ${time(end - start)}, ${outcome}`;
}

function track(worker, from, to, slotHeight) {
  const place = (seconds) => (100 * (Math.min(Math.max(seconds, from), to) - from)) / (to - from);
  const boxes = worker.timeline.map((spans, slot) =>
    spans
      .filter((span) => span.end >= from && span.start <= to)
      .map((span) => {
        const width = place(span.end) - place(span.start);
        const box = svg("rect", {
          x: `${place(span.start)}%`,
          width: `${Math.max(width - 0.1, span.outcome === "failed" ? 0.4 : 0.1)}%`,
          y: slot * slotHeight,
          height: slotHeight - 1,
          class: `${stageColor(span.stage)} ${stateClass(span.outcome)}`,
        });
        box.span = span;
        return box;
      }));
  const slots = Math.max(worker.slots, worker.timeline.length);
  return svg("svg", { class: "track", height: slots * slotHeight }, boxes);
}

function workerLabel(run, worker) {
  return html(
    "div.worker",
    html("b", workerName(run, worker.worker)),
    worker.state !== "ready" && pill(worker.state),
    html("div.faint", `${plural(worker.slots, "slot")}, ${bytes(worker.memory)}, ${plural(worker.finished_tasks, "task")}`),
  );
}

// Pointing describes a task, and dragging zooms in on a stretch.
function followPointer(container, from, to, redraw) {
  const note = byId("timeline-note");
  const hint = zoomed ? "Double-click to zoom out" : "Drag to zoom in";
  if (!container.matches(":hover") || !note.textContent) note.textContent = hint;
  container.onpointerover = ({ target }) => {
    note.textContent = target.span ? describeSpan(target.span) : hint;
  };
  container.ondblclick = () => redraw(null);
  container.onpointerdown = (down) => {
    const area = down.target.closest(".track")?.getBoundingClientRect();
    if (!area || down.button !== 0) return;
    const origin = container.getBoundingClientRect().left;
    const shade = container.appendChild(html("div.selection"));
    let ends = [down.clientX, down.clientX];
    dragging = true;
    onpointermove = ({ clientX }) => {
      ends = [down.clientX, Math.min(Math.max(clientX, area.left), area.right)].sort((a, b) => a - b);
      Object.assign(shade.style, { left: `${ends[0] - origin}px`, width: `${ends[1] - ends[0]}px` });
    };
    onpointerup = onpointercancel = () => {
      onpointermove = onpointerup = onpointercancel = null;
      dragging = false;
      shade.remove();
      const stretch = ends.map((x) => from + ((to - from) * (x - area.left)) / area.width);
      if (ends[1] - ends[0] > 4 && stretch[1] - stretch[0] > 1e-5) redraw(stretch);
    };
  };
}

function showTimeline(view) {
  if (dragging) return;
  const { workers, seconds } = view.run.report.history;
  const spans = workers.flatMap((worker) => worker.timeline.flat());
  const first = spans.reduce((least, span) => Math.min(least, span.start), seconds);
  const last = view.run.running ? seconds : spans.reduce((most, span) => Math.max(most, span.end), 0);
  const [from, to] = zoomed ?? [first < last / 20 ? 0 : first, Math.max(last, first + 1e-4)];
  const slotHeight = Math.max(3, Math.min(18, Math.floor(600 / sum(workers, (worker) => worker.slots))));
  updateSection("timeline", spans, [workers, from, to], () => [
    html("div"),
    axis(from, to),
    workers.map((worker) => [workerLabel(view.run, worker), track(worker, from, to, slotHeight)]),
  ]);
  followPointer(byId("timeline"), from, to, (stretch) => {
    zoomed = stretch;
    showTimeline(view);
  });
}

const firstLine = (text) => text.split("\n")[0];

// Retries of one fault are shown as one, with the last of their messages and logs.
function groupFailures(failures) {
  const groups = new Map();
  for (const failure of failures) {
    const key = JSON.stringify([failure.stage, failure.task, firstLine(failure.message)]);
    groups.set(key, [...(groups.get(key) ?? []), failure]);
  }
  return [...groups.values()];
}

function failureCard(run, group, open) {
  const last = group.at(-1);
  const workers = new Set(group.filter(({ worker }) => worker !== null).map(({ worker }) => worker));
  const facts = [
    last.stage !== null && `stage ${last.stage}, task ${last.task}`,
    workers.size > 0 && `on ${[...workers].map((worker) => workerName(run, worker)).join(", ")}`,
    `at ${time(last.time)}`,
    group.length > 1 && `${group.length} times`,
  ];
  return html(
    "details.failure",
    open ? { open: "" } : {},
    html("summary", html("b", firstLine(last.message)), html("span.faint", facts.filter(Boolean).join(" · "))),
    html("pre", last.message),
    last.log && [html("h3", "The executor's log until then"), html("pre.log", last.log)],
  );
}

// Those that no task's failure explains: a check, a command, or an exception in Python.
function failedSteps({ steps, report }) {
  const explained = new Set(report.stages.filter(({ details }) => details.failed).map(({ details }) => details.step));
  return steps.filter(({ step, state }) => state === "failed" && !explained.has(step.name));
}

function failedStepCard({ step, note }, workers) {
  return html(
    "details.failure",
    { open: "" },
    html("summary", html("b", `step ${step.name}`), html("span.faint", step.place)),
    html("pre", note),
    workers.map(({ name, log }) => [html("h3", `The executor's log on ${name}`), html("pre.log", log)]),
  );
}

function showFailures({ run }) {
  const { failures, forgotten_failures } = run.report.history;
  const steps = failedSteps(run);
  const logs = run.report.history.workers
    .filter(({ log }) => log && steps.length > 0)
    .map(({ worker, log }) => ({ name: workerName(run, worker), log }));
  updateSection("failures", [...steps, ...failures], [steps, logs, failures], () => [
    steps.map((entry, index) => failedStepCard(entry, index === 0 ? logs : [])),
    groupFailures(failures).map((group, index) => failureCard(run, group, index === 0)),
    forgotten_failures > 0 && html("p.faint", `${exact(forgotten_failures)} more are not shown`),
  ]);
}

function showLogs({ run }) {
  const workers = run.report.history.workers.filter((worker) => worker.log);
  updateSection("logs", workers, workers.map((worker) => worker.worker), () =>
    workers.map((worker) =>
      html("details", workers.length === 1 ? { open: "" } : {},
           html("summary", workerName(run, worker.worker)), html("pre.log"))));
  workers.forEach(({ log }, index) => update(byId("logs").children[index].lastChild, log, () => log));
}

