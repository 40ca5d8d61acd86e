// The top of the page, and where its data comes from.

const kPollMilliseconds = 500;
let shown = null;
let connected = true;

function runState({ running, report }) {
  if (running) return connected ? "running" : "out of reach";
  return report.error ? "failed" : "done";
}

// A job's binary, or the file of the pipeline that `weir` runs.
function subject({ program, steps }) {
  return (program === "weir" && steps[0]?.step.place.replace(/:\d+$/, "")) || program;
}

function showHeading({ run }) {
  const state = runState(run);
  document.title = `${subject(run)}: ${state}`;
  update(byId("heading"), [document.title, time(run.report.seconds)], () => [
    html("span.brand", "Weir"),
    subject(run) !== "weir" && html("h1", subject(run)),
    pill(state),
    html("span", time(run.report.seconds)),
    html("span.faint.started", `started ${new Date(run.started * 1000).toLocaleString()}`),
  ]);
  byId("error").hidden = !run.report.error;
  update(byId("error"), run.report.error, () => run.report.error);
}

function showTotals({ run }) {
  const { stages, history } = run.report;
  const shuffles = stages.filter((stage) => stage.kind === "shuffle");
  const done = stages.filter((stage) => stageState(stage, run.running) === "done");
  const totals = [
    ["Stages", `${done.length}/${stages.length}`],
    ["Tasks", `${exact(sum(stages, (stage) => stage.details.finished_tasks))}/${exact(sum(stages, (stage) => stage.tasks))}`],
    ["Task time", time(sum(stages, (stage) => stage.task_seconds))],
    ["Shuffled", bytes(sum(shuffles, (stage) => stage.bytes_out))],
    ["Spilled", bytes(sum(stages, (stage) => stage.bytes_spilled))],
    ["Workers", exact(history.workers.filter((worker) => worker.state !== "lost").length)],
    ["Failures", exact(history.failures.length + history.forgotten_failures + failedSteps(run).length)],
  ];
  update(byId("totals"), totals, () =>
    totals.map(([name, value]) => html("div", html("span.faint", name), html("b", value))));
}

function show(view) {
  shown = view;
  for (const part of [showHeading, showTotals, showFailures, showSteps, showStages, showStageGraph,
                      showTimeline, showCaches, showTypesAndCounters, showLogs]) {
    part(view);
  }
}

function askForToken(note) {
  byId("login").hidden = false;
  byId("login-note").textContent = note;
  byId("token").focus();
  byId("login").onsubmit = (event) => {
    event.preventDefault();
    byId("login").hidden = true;
    poll(byId("token").value);
  };
}

async function poll(token) {
  let view = null;
  try {
    const response = await fetch("run.json", { headers: token ? { Authorization: `Bearer ${token}` } : {} });
    if (response.status === 401) return askForToken(token ? "That is not the token." : "");
    if (response.ok) view = await response.json();
  } catch {
    // The driver has gone, or the way to it has. The last state stays.
  }
  connected = view !== null;
  // Another run may have taken the port.
  if (view && shown && view.run.started !== shown.run.started) return location.reload();
  if (view ?? shown) show(view ?? shown);
  if (view?.run.running ?? true) setTimeout(poll, connected ? kPollMilliseconds : 4 * kPollMilliseconds, token);
}

addEventListener("resize", () => shown && show(shown));
const saved = JSON.parse(byId("data").textContent);
if (saved) show(saved);
else poll("");
