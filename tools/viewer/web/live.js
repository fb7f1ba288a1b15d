// A live program: the op at which it has stopped, and the buttons that move it on.
import { follow, get, post, whenChanged } from "./api.js";
import { fill, h } from "./dom.js";
import { sentence } from "./format.js";
import { facts, opLink, placeLink } from "./links.js";
import { attachCard, breakpointsCard, programsCard } from "./live_cards.js";
import { opFacts, opParts } from "./op_parts.js";
import { birthText } from "./preview.js";
import { chosenProgram, live } from "./programs.js";
import { go, linkTo } from "./state.js";

const ORDERS = [
  { route: "step", label: "Step", key: "s", from: "stopped" },
  { route: "continue", label: "Continue", key: "c", from: "stopped" },
  { route: "pause", label: "Pause", key: "p", from: "running" },
];

// These outlast the tab, which is created anew for each process.
const noticed = new Set();
let stepping = null;

// A program that has just stopped, or else just come, takes the place of one with less to show.
function moreUrgent(chosen) {
  const mark = ({ run, number, state, op }) => `${run} ${number} ${state === "stopped" ? op : ""}`;
  const news = live().programs.filter((each) => each.state !== "ended" && !noticed.has(mark(each)));
  for (const each of news) noticed.add(mark(each));
  const alive = chosen && chosen.state !== "ended";
  if (alive && (chosen.state === "stopped" || chosen.number === stepping)) return null;
  return news.find((each) => each.state === "stopped") ?? (alive ? null : news[0]);
}

async function loadStop({ run, process, op: id }) {
  const stop = await get("stop", { run, process, id });
  const op = await get("op", { run, process, id });
  const joined = (side) => op[side].map((value, i) => ({ ...value, ...stop[side][i] }));
  return { ...op, hits: stop.hits, inputs: joined("inputs"), outputs: joined("outputs") };
}

function stopRemarks(op, process) {
  const bad = [...op.outputs, ...op.inputs].find((value) => value.born);
  const whose = op.outputs.includes(bad) ? "output" : "input";
  return [
    bad && [`Its ${whose} holds ${bad.counts}, `, birthText(bad.born, process), ". "],
    op.remarks.map(sentence).join(" "),
  ];
}

function headline(program, op) {
  if (!program) {
    const where = live().programs.length > 0 ? " to this run" : "";
    return { word: "waiting", title: `No program is attached${where}` };
  }
  if (program.state === "ended") {
    const verdict = h("a", linkTo({ tab: "verdict" }), "verdict");
    const remarks = ["See its ", verdict, ", or attach another."];
    return { word: "ended", title: "The program has ended or left", remarks };
  }
  if (!op) {
    const running = program.state === "running";
    const remarks = running && [
      "It stops at the first op for which a breakpoint holds. ",
      "The other tabs catch up when it stops or ends.",
    ];
    return { word: program.state, title: running ? "The program is running" : "Reading…", remarks };
  }
  return {
    word: "stopped",
    title: ["After ", opLink({ ...op, process: program.process })],
    place: placeLink(op.place, program.process),
    remarks: stopRemarks(op, program.process),
  };
}

function labelOf({ run, process }, status) {
  const listed = run === status?.run && status.processes.find((each) => each.key === process);
  return listed ? listed.label : `${run}${process === "main" ? "" : `/${process}`}`;
}

function create() {
  const top = h(".group");
  const problem = h("p.mistake", { role: "alert" });
  const parts = opParts(5);
  const attach = h(".group");
  const opLeft = h(".group", { hidden: "" }, parts.code, parts.values);
  const opRight = h(".group", { hidden: "" }, parts.stack, parts.plot);
  const programs = programsCard(order);
  const breakpoints = breakpointsCard(order);
  const buttons = ORDERS.map((each) =>
    h("button", { title: `Key: ${each.key}`, onclick: () => move(each) }, each.label),
  );
  const controls = h(".controls", buttons);
  let status = null;
  let loaded = null;

  async function order(route, parameters) {
    fill(problem);
    await post(route, parameters).catch((error) => fill(problem, error.message));
  }

  function move({ route, from }) {
    const program = chosenProgram(status);
    if (program?.state !== from) return;
    stepping = route === "step" ? program.number : null;
    order(route, { program: program.number });
  }

  const drawAttach = whenChanged((address) => fill(attach, address && attachCard(address)));
  const drawTop = whenChanged((program, op, label) => {
    const { word, title, place, remarks } = headline(program, op);
    const heading = h("h1", h("span.outcome", word), h("span", title), place);
    const details = facts([label, op && `id ${op.id}`, ...(op ? opFacts(op) : [])]);
    fill(top, h(`.hero.${word}`, heading, h("p", remarks), details));
  });

  function draw() {
    const program = chosenProgram(status);
    const alive = Boolean(program) && program.state !== "ended";
    const stopped = program?.state === "stopped";
    // Through a step the last op stays in place, so that the page does not flash.
    const kept = alive && (stopped || program.number === stepping);
    const op = kept && loaded?.number === program.number ? loaded.op : null;
    const current = stopped && op?.id === program.op;
    drawTop(program, op, program && labelOf(program, status));
    drawAttach(!alive && live().address);
    controls.hidden = !alive;
    for (const [i, { from }] of ORDERS.entries()) buttons[i].disabled = program?.state !== from;
    opLeft.hidden = opRight.hidden = !op;
    element.setAttribute("aria-busy", Boolean(op) && !current);
    if (op) parts.show(op, status, program.process);
    const attached = live().programs.filter((each) => each.state !== "ended");
    programs.show(
      attached.map((each) => ({ ...each, label: labelOf(each, status) })),
      program?.number,
    );
    breakpoints.show(live().breakpoints, current ? op.hits : []);
  }

  // The breakpoints are arguments because they decide which of them hold.
  const load = follow(
    async (program, _breakpoints) => {
      if (program?.state === "stopped") {
        loaded = { number: program.number, op: await loadStop(program) };
        fill(problem);
      } else if (program?.number !== stepping) loaded = null;
      draw();
    },
    (error) => fill(problem, error.message),
  );

  const element = h(
    ".page.live",
    h(".helm", top, controls),
    problem,
    h(
      ".columns",
      h(".column", attach, opLeft),
      h(".column", programs.element, breakpoints.element, opRight),
    ),
  );
  return {
    element,
    update(latest) {
      status = latest;
      const chosen = chosenProgram(status);
      const other = moreUrgent(chosen);
      load(chosen, live().breakpoints);
      draw();
      if (other) go({ run: other.run, process: other.process, op: "" }, { replace: true });
      // Else a lower rank that comes later would take its place.
      else if (chosen) go({ process: chosen.process }, { replace: true });
    },
    key(event) {
      const wanted = ORDERS.find(({ key }) => key === event.key);
      if (wanted) move(wanted);
      return Boolean(wanted);
    },
  };
}

export const liveTab = { id: "live", title: "Live", create };
