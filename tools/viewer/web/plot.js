// The largest magnitude of some ops' outputs through the run, on a logarithmic scale.
import { follow, get } from "./api.js";
import { fill, h, notice, section, svg } from "./dom.js";
import { count, number, seconds } from "./format.js";
import { go, state } from "./state.js";

const HEIGHT = 200;
const MARGIN = { left: 60, right: 14, top: 34, bottom: 24 };
const BAD_ROW = 13; // Above the scale, for ops that are not finite.
const MAX_SERIES = 6;

const when = (sample, { last }) => (last.step ? `step ${sample.step}` : seconds(sample.time));

// About four round steps that span the values: powers of ten, or within one of those, even steps.
function tickValues(all) {
  const values = all.filter((value) => value > 0);
  const [low, high] = values.length ? [Math.min(...values), Math.max(...values)] : [1, 1];
  const steps = (from, to, step) => {
    const first = Math.floor(from / step);
    const count = Math.max(1, Math.ceil(to / step) - first);
    return Array.from({ length: count + 1 }, (_, i) => (first + i) * step);
  };
  if (high < 10 * low && high > 1.01 * low) {
    const power = 10 ** Math.floor(Math.log10((high - low) / 4));
    const step = [1, 2, 5, 10].map((each) => each * power).find((each) => 4 * each >= high - low);
    return steps(low, high, step).map((value) => value || low);
  }
  const [from, to] = [Math.log10(low), Math.log10(high)];
  const powers = steps(from, to, Math.max(1, Math.ceil((to - from) / 4)));
  return powers.map((power) => Number(`1e${Math.max(-323, Math.min(power, 308))}`));
}

function scales(series, width) {
  const points = series.flatMap((each) => each.points);
  const samples = points.flatMap((point) => (point.bad ? [point, point.bad] : [point]));
  samples.sort((a, b) => a.position - b.position);
  const [first, last] = [samples[0], samples.at(-1)];
  const ticks = tickValues(points.flatMap((point) => [point.low, point.high]));
  const between = (from, to, share) => Number((from + (to - from) * share).toFixed(1));
  const x = (position) => {
    const share = (position - first.position) / (last.position - first.position);
    return between(MARGIN.left + 6, width - MARGIN.right, Number.isFinite(share) ? share : 0.5);
  };
  const [bottom, top] = [ticks[0], ticks.at(-1)].map(Math.log10);
  const y = (value) => {
    const share = Math.max(0, (Math.log10(value) - bottom) / (top - bottom));
    return between(HEIGHT - MARGIN.bottom, MARGIN.top, share || 0);
  };
  return { x, y, ticks, first, last };
}

function axes({ y: yOf, ticks, first, last }, width, anyBad) {
  const label = (x, y, anchor, text) => svg("text", { x, y, "text-anchor": anchor }, text);
  const rule = (y, text) => [
    svg("line.grid", { x1: MARGIN.left, x2: width - MARGIN.right, y1: y, y2: y }),
    label(MARGIN.left - 6, y + 4, "end", text),
  ];
  return [
    ticks.map((value) => rule(yOf(value), number(value))),
    anyBad && svg("g.bad-row", rule(BAD_ROW, "Inf/NaN")),
    label(MARGIN.left, HEIGHT - 6, "start", when(first, { last })),
    last !== first && label(width - MARGIN.right, HEIGHT - 6, "end", when(last, { last })),
  ];
}

// Adds what can be pointed at to `targets`.
function seriesMarks({ name, points }, index, { x, y, last }, targets) {
  const finite = points.filter((point) => point.high !== null);
  const path = (key) => finite.map((point) => `${x(point.position)},${y(point[key])}`);
  const target = (sample, cy, text) => {
    targets.push({ sample, cx: x(sample.position), cy, text: `${name}, ${when(sample, { last })}: ${text}` });
    return { cx: x(sample.position), cy, r: 3 };
  };
  const dots = finite.map((point) => {
    const among = point.ops > 1 ? `, the most of ${count(point.ops, "op")}` : "";
    return target(point, y(point.high), number(point.high) + among);
  });
  return svg(
    `g.series-${index}`,
    svg("polygon.spread", { points: [...path("high"), ...path("low").reverse()].join(" ") }),
    svg("polyline", { points: path("high").join(" ") }),
    dots.length <= 40 && dots.map((dot) => svg("circle", dot)),
    points.map(({ bad }) => bad && svg("circle.bad", target(bad, BAD_ROW, "not finite"))),
  );
}

function chart(series, width, { position, process, warned }) {
  const scale = scales(series, width);
  const targets = [];
  const anyBad = series.some((each) => each.points.some((point) => point.bad));
  const pointer = svg("circle.pointer", { r: 5, cx: -10, cy: -10 });
  const readout = h("span.readout");
  const nearest = ({ offsetX, offsetY }) => {
    const distance = ({ cx, cy }) => Math.hypot(cx - offsetX, (cy - offsetY) / 3);
    return targets.reduce((a, b) => (distance(b) < distance(a) ? b : a));
  };
  const point = ({ cx, cy, text }) => {
    pointer.setAttribute("cx", cx);
    pointer.setAttribute("cy", cy);
    fill(readout, text);
  };
  const rule = (name, at) => {
    const x = Math.max(MARGIN.left, Math.min(scale.x(at), width - MARGIN.right));
    return svg(`line.${name}`, { x1: x, x2: x, y1: 4, y2: HEIGHT - MARGIN.bottom });
  };
  const atStep = (step) => step > 0 && series[0].points.find((point) => point.step >= step);
  const picture = svg(
    "svg.plot",
    {
      width,
      height: HEIGHT,
      role: "img",
      "aria-label": `Largest magnitude from ${when(scale.first, scale)} to ${when(scale.last, scale)}`,
      onpointermove: (event) => point(nearest(event)),
      onpointerleave: () => point({ cx: -10, cy: -10, text: "" }),
      onclick: (event) => go({ tab: "ops", op: nearest(event).sample.id, process }),
    },
    axes(scale, width, anyBad),
    position != null && rule("here", position),
    warned.map(atStep).map((point) => point && rule("warned", point.position)),
    series.map((each, index) => seriesMarks(each, index, scale, targets)),
    pointer,
  );
  const keys = series.map(({ name }, index) => h(`span.key.series-${index}`, name));
  return [picture, h(".legend", keys, readout)];
}

// An optional card is hidden while it has nothing to draw.
export function plotCard(title = "Magnitude over time", { optional = false, by = "op" } = {}) {
  const body = h(".plot-body");
  const aside = h("span.aside");
  const element = section(title, aside, body);
  element.hidden = optional;
  let shown = null;
  let width = 0;

  function draw() {
    if (!shown) return;
    const { answer } = shown;
    element.hidden = optional && answer.series.length === 0;
    if (!width) return;
    const peak = (each) => Math.max(...each.points.map((point) => point.high ?? 0));
    const anyBad = (each) => each.points.some((point) => point.bad);
    const all = answer.series
      .filter((each) => anyBad(each) || each.points.some((point) => point.high !== null))
      .sort((a, b) => anyBad(b) - anyBad(a) || (by === "op" ? 0 : peak(b) - peak(a)));
    const unfinished = answer.tested < answer.size;
    const ops = all.flatMap((each) => each.points).reduce((sum, point) => sum + point.ops, 0);
    fill(
      aside,
      `largest |x| of ${count(ops, "op")}`,
      all.length > MAX_SERIES && `; ${MAX_SERIES} of ${all.length} ${by === "op" ? "types" : "modules"} shown`,
      unfinished && `; ${Math.floor((100 * answer.tested) / answer.size)}% read`,
    );
    const empty = notice(unfinished ? "Reading…" : "The recording has no magnitudes for these.");
    fill(body, all.length ? chart(all.slice(0, MAX_SERIES), width, shown) : empty);
  }

  new ResizeObserver(([{ contentRect }]) => {
    if (Math.floor(contentRect.width) === width) return;
    width = Math.floor(contentRect.width);
    requestAnimationFrame(draw);
  }).observe(body);

  const load = follow(
    async (where, position, process, warned) => {
      const answer = await get("plot", { where, process, by });
      shown = { answer, position, process, warned };
      draw();
      return answer.tested < answer.size && body.isConnected;
    },
    (error) => fill(body, notice(error.message)),
  );
  return {
    element,
    show: (where, status, position = null, process = state().process, warned = []) =>
      load(where, position, process, warned, status.version),
  };
}
