// The verdict: where the fault was born, and its way to the symptom.
import { follow, get, whenChanged } from "./api.js";
import { coloured, excerpt } from "./code.js";
import { fill, h, notice, section } from "./dom.js";
import { capital, count, grouped, sentence } from "./format.js";
import { facts, healthBadge, opLink, placeLink } from "./links.js";
import { opFacts, opParts } from "./op_parts.js";
import { plotCard } from "./plot.js";
import { stackCard } from "./stack.js";

function steps(sightings, remark = () => null) {
  const step = (sighting, index) =>
    h(
      "li",
      opLink(sighting),
      healthBadge(sighting.value),
      h("span.remark", remark(sighting, index)),
      placeLink(sighting.place, sighting.process),
      sighting.code && h("code", coloured(sighting.code.trim(), sighting.place.file)),
    );
  return h("ol.steps", sightings.map(step));
}

function wayCard(fault) {
  const remark = (sighting, index) =>
    [
      index === 0 && fault.origin && "origin",
      index === (fault.origin ? 1 : 0) && fault.gap && "after ops that were not kept",
      sighting.inferred && "inferred",
      index === fault.way.length - 1 && "symptom",
    ]
      .filter(Boolean)
      .join(", ");
  const list = steps(fault.way, remark);
  list.classList.add("way");
  return section("The way to the symptom", null, list);
}

function headline(verdict) {
  const { fault, failure } = verdict;
  if (fault?.origin) {
    const { origin, inner, other_ranks: ranks } = fault;
    return {
      title: [verdict.headline, opLink(origin)],
      place: placeLink(origin.place, origin.process),
      remarks: [
        inner && `Inside a library: ${inner}.`,
        fault.remarks.map(sentence),
        ranks.length > 0 && `A fault also showed on rank ${ranks.join(", ")}.`,
      ],
    };
  }
  if (failure && !fault) {
    const { type, message } = failure.chain[0];
    return { title: type, place: placeLink(failure.place, failure.process), remarks: [message] };
  }
  return { title: capital(verdict.headline), remarks: [] };
}

function hero(verdict, op, processes) {
  const { title, place, remarks } = headline(verdict);
  const key = (verdict.fault?.origin ?? verdict.failure)?.process;
  const process = processes.length > 1 && processes.find((each) => each.key === key);
  return h(
    `.hero.${verdict.outcome}`,
    h("h1", h("span.outcome", verdict.outcome), h("span", title), place),
    h("p", remarks.flat().filter(Boolean).join(" ")),
    facts([process?.label, ...(op ? opFacts(op) : [])]),
  );
}

function findings(verdict) {
  const { fault, failure, harmless, failed_check: check } = verdict;
  const card = (title, sightings, remark) =>
    sightings?.length > 0 && section(title, null, steps(sightings, remark));
  return [
    fault?.cause && card("Cause: it read a non-finite value from here", [fault.cause]),
    fault && wayCard(fault),
    card("Other candidates", fault?.candidates),
    card("Other faults", verdict.other_faults, ({ symptom }) => symptom),
    card("Suspect, though the recording shows no harm", verdict.suspects),
    card("Warnings", verdict.warnings, ({ words, step }) => (step ? `step ${step}: ${words}` : words)),
    card("The last ops", failure?.last_ops),
    check && card("A check failed", [check]),
    card("Non-finite values that did no harm", harmless, ({ times }) => count(times, "time")),
  ];
}

function runCard({ info, notes }) {
  const rows = [
    ["Folder", info.folder],
    ["Mode", info.mode],
    ["Processes", info.processes > 1 && grouped(info.processes)],
    ["Ops recorded", grouped(info.ops_recorded)],
    ["Ops kept", info.ops_kept !== info.ops_recorded && grouped(info.ops_kept)],
    ["Ops dropped", info.ops_dropped > 0 && grouped(info.ops_dropped)],
    ...Object.entries(info.metadata).map(([key, value]) => [key, String(value)]),
    ...[...new Set([...notes, ...info.notes])].map((note) => ["Note", sentence(note)]),
  ];
  const pairs = rows.filter(([, text]) => text).map(([key, text]) => [h("dt", key), h("dd", text)]);
  return section("This run", null, h("dl", pairs));
}

// An uncaught error or a fatal signal, with its causes.
function failureParts(failure) {
  const code = excerpt(5);
  code.show(failure.place ?? null, failure.process, true);
  const stacks = failure.chain.map(({ type, message }, i) =>
    stackCard(`${i > 0 ? "Caused by " : ""}${type}${message && `: ${message}`}`),
  );
  return {
    left: section("Where it failed", placeLink(failure.place, failure.process), code.element),
    right: stacks.map((stack) => stack.element),
    show() {
      for (const [i, stack] of stacks.entries()) stack.show(failure.chain[i].stack, failure.process);
    },
  };
}

function create() {
  const [top, found, run, failedLeft, failedRight] = Array.from({ length: 5 }, () => h(".group"));
  const parts = opParts(5);
  const originLeft = h(".group", { hidden: "" }, parts.code, parts.values);
  const originRight = h(".group", { hidden: "" }, parts.plot, parts.stack);
  const text = h("pre");
  const printed = h("details.card", { hidden: "" }, h("summary", "As text"), text);
  const left = h(".column", originLeft, failedLeft, found);
  const loss = plotCard("Loss", { optional: true });
  const gradients = plotCard("Gradient norm (largest element)", { optional: true, by: "gradient" });
  const modules = plotCard("Magnitude by module", { optional: true, by: "module" });
  const right = h(".column", loss.element, gradients.element, originRight, modules.element, failedRight, run, printed);
  let failed = null;
  let loaded = null;

  const drawTop = whenChanged((...values) => fill(top, hero(...values)));
  const drawFound = whenChanged((verdict) => fill(found, findings(verdict)));
  const drawFailure = whenChanged((failure) => {
    failed = failure && failureParts(failure);
    fill(failedLeft, failed?.left);
    fill(failedRight, failed?.right);
  });

  function draw() {
    if (!loaded) return;
    const { verdict, op, status } = loaded;
    originLeft.hidden = originRight.hidden = !op;
    if (op) parts.show(op, status, verdict.fault.origin.process);
    failed?.show();
    const process = verdict.fault?.origin?.process;
    const warned = verdict.warnings.map(({ step }) => step);
    loss.show('op == "backward"', status, op?.position, process, warned);
    gradients.show("", status, op?.position, process, warned);
    modules.show('module ~ "."', status, op?.position, process, warned);
  }

  const load = follow(
    async (status) => {
      const verdict = await get("verdict");
      const origin = verdict.fault?.origin;
      const op = origin && (await get("op", { id: origin.id, process: origin.process }));
      const { info, text: printedText, ...steady } = verdict;
      drawTop(verdict.fault ? steady : verdict, op, status.processes);
      drawFound(steady);
      drawFailure(verdict.failure);
      fill(run, runCard(verdict));
      fill(text, printedText);
      printed.hidden = false;
      loaded = { verdict, op, status };
      draw();
    },
    (error) => fill(top, notice(error.message)),
  );

  fill(top, notice("Reading…"));
  return {
    element: h(".page.verdict", top, h(".columns", left, right)),
    update(status) {
      load(status);
      draw();
    },
  };
}

export const verdictTab = { id: "verdict", title: "Verdict", create };
