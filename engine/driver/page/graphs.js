// The graphs of steps and of stages. The driver has laid them out.

let chosenStep = null;

// Each node is {state, title, aside, hint, content(), onclick()}, and whatever its content shows.
function drawGraph(container, layout, nodes) {
  const kLeastZoom = 0.75;
  const zoom = Math.min(1, Math.max(kLeastZoom, container.clientWidth / layout.size.width));
  const pixels = ({ x = 0, y = 0, width, height }) => ({
    left: `${x}px`,
    top: `${y}px`,
    width: `${width}px`,
    height: `${height}px`,
  });
  if (container.childElementCount === 0) container.append(html("div.canvas"));
  const canvas = container.firstChild;
  Object.assign(canvas.style, pixels(layout.size), { zoom });
  // The buttons outlast their contents, so that a click or the focus survives an update.
  update(canvas, layout, () => [
    svg("svg", layout.size, layout.edges.map((d) => svg("path", { d }))),
    layout.nodes.map((box) => html("button", { style: pixels(box) })),
  ]);
  nodes.forEach((node, index) => {
    const button = canvas.children[index + 1];
    button.className = `node ${stateClass(node.state)}`;
    button.title = node.hint;
    button.onclick = node.onclick;
    update(button, node, () => [
      html("span.line", html("b", node.title), html("span.faint", node.aside)),
      node.content(),
    ]);
  });
  const front = layout.nodes[nodes.findIndex(({ state }) => state === "failed" || state === "running")];
  if (front) follow(container, zoom * (front.x + front.width / 2), zoom * (front.y + front.height / 2));
}

// Keeps a point of a large graph in the middle, until the reader scrolls.
function follow(container, x, y) {
  container.onwheel = container.onpointerdown = container.onkeydown = () => (container.isSteered = true);
  if (!container.isSteered) container.scrollTo(x - container.clientWidth / 2, y - container.clientHeight / 2);
}

function showSteps(view) {
  const steps = view.run.steps;
  byId("step-graph").closest("section").hidden = steps.length === 0;
  const nodes = steps.map(({ step, state, seconds, note }) => ({
    state,
    seconds,
    title: step.name,
    aside: step.kind,
    hint: [step.name, note].filter(Boolean).join(": "),
    content: () => html("span.line", html("span.state", state), seconds >= 0.001 && time(seconds)),
    onclick() {
      chosenStep = step.name;
      showSteps(view);
    },
  }));
  drawGraph(byId("step-graph"), view.step_graph, nodes);

  const entry =
    steps.find(({ step }) => step.name === chosenStep) ??
    steps.find(({ state }) => state === "failed");
  const stages = view.run.report.stages
    .filter((stage) => stage.details.step === entry?.step.name)
    .map((stage) => stage.stage);
  update(byId("step-note"), [entry, stages], () => {
    if (!entry) return null;
    return [
      html("p", html("b", entry.step.name), pill(entry.state), html("code", entry.step.place),
           stages.map(stageLink)),
      entry.note && html("pre", entry.note),
    ];
  });
}

function showStageGraph(view) {
  const nodes = view.run.report.stages.map((stage) => {
    const state = stageState(stage, view.run.running);
    return {
      state,
      stage,
      title: `Stage ${stage.stage}`,
      aside: stage.details.step || stage.kind,
      hint: stage.operators,
      content: () => [html("span.operators", stage.operators), progress(stage, state)],
      onclick: () => revealStage(stage.stage),
    };
  });
  drawGraph(byId("stage-graph"), view.stage_graph, nodes);
}

