// All the runs of the folder side by side, and what got slower.
import { follow, get, whenChanged } from "./api.js";
import { fill, h, notice, section } from "./dom.js";
import { baseName, count } from "./format.js";
import { choice, chosenMetric, chosenPath, duration, metricChoice, onWidth, toPath, trail } from "./regions.js";
import { COMBINE, columnsOf, stackedChart } from "./stacked.js";
import { linkTo, state } from "./state.js";

const FEWEST_RUNS = 4;
const MAX_FIRST_DEPTH = 4;

const ask = (path) => get("history", Object.fromEntries(path.map((name, i) => [`p${i}`, name])));

// Unless a path is chosen, starts where the tree first branches.
async function fetchLevel(chosen) {
  const path = chosen ?? [];
  let answer = await ask(path);
  while (!chosen && path.length < MAX_FIRST_DEPTH) {
    const inside = answer.levels.flatMap((level) => level.inside);
    const single = inside.every(({ name }) => name === inside[0].name);
    if (!single || !inside.some((each) => each.has_children)) break;
    path.push(inside[0].name);
    answer = await ask(path);
  }
  return { answer, path };
}

function slowdown({ region, path, before, after, noise, since, changed }) {
  const percent = (share, digits) => `${(100 * share).toFixed(digits)}%`;
  const changes = Object.entries(changed).map(
    ([key, values]) => `, with ${key} ${values.before ?? "unset"} → ${values.after ?? "unset"}`,
  );
  return h(
    "li",
    h("a.mono", { ...linkTo(toPath(path.slice(0, -1))), title: path.join(" > ") }, region),
    h("b.loss", before > 0 ? `+${percent(after / before - 1, 0)}` : "new"),
    `${duration(before)} → ${duration(after)} since ${baseName(since)}`,
    changes,
    ` (noise ${percent(noise, 1)})`,
  );
}

function findings({ runs, slower, errors }) {
  const none =
    runs.filter((run) => !run.left_out).length < FEWEST_RUNS
      ? `Telling a slower region from noise takes ${FEWEST_RUNS} runs.`
      : "No region got slower beyond the runs' noise.";
  return [slower.length ? h("ul.slowdowns", slower.map(slowdown)) : notice(none), errors.map(notice)];
}

function verdictRow({ path, time, verdict, left_out: leftOut }) {
  return h(
    "tr",
    h("td.mono", { title: path }, baseName(path)),
    h("td", time !== null && duration(time)),
    h(verdict === "fault" ? "td.loss" : "td", verdict),
    h("td.dim", leftOut && `${leftOut}, not compared`),
  );
}

function create() {
  const aside = h("span.aside");
  const controls = h(".time-controls");
  const body = h(".time-picture");
  const readout = h("p.time-readout");
  const slower = h("div");
  const verdicts = h("table.verdicts");
  const drawControls = whenChanged((path, keys, x, _metric, combine) =>
    fill(
      controls,
      trail(path),
      choice("X", "x", keys, x),
      metricChoice(),
      choice("At equal X", "combine", Object.keys(COMBINE), combine),
    ),
  );
  let shown = null;
  let width = 0;

  function draw() {
    if (!shown || !width) return;
    const { answer, path } = shown;
    const keys = Object.keys(answer.types);
    const x = [state().x, "launchdate"].find((key) => keys.includes(key)) ?? keys[0];
    const combine = Object.hasOwn(COMBINE, state().combine) ? state().combine : "avg";
    const columns = columnsOf(answer, x);
    const drawn = columns.reduce((sum, { runs }) => sum + runs.length, 0);
    const without = answer.levels.length - drawn;
    fill(aside, count(drawn, "run"), without > 0 && `; ${without} more have no ${x}`);
    drawControls(path, keys, x, chosenMetric(), combine);
    fill(readout, "Click a band to see what is inside it.");
    const chart = stackedChart(columns, path, chosenMetric(), COMBINE[combine], width, readout);
    fill(body, chart ?? notice("No run has times here."));
    fill(slower, findings(answer.report));
    fill(verdicts, answer.report.runs.map(verdictRow).reverse());
  }

  onWidth(body, (value) => {
    width = value;
    draw();
  });
  const load = follow(
    async (path) => {
      shown = await fetchLevel(path);
      draw();
    },
    (error) => fill(body, notice(error.message)),
  );
  const redraw = whenChanged(draw);
  return {
    element: h(
      ".time-page",
      section("Time across runs", aside, controls, body, readout),
      section("What got slower", null, slower),
      section("Verdicts", "latest first", verdicts),
    ),
    update(status) {
      load(chosenPath(), status.state);
      redraw(state().x, state().metric, state().combine);
    },
  };
}

export const runsTab = { id: "runs", title: "Runs", create };
