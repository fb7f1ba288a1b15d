// The largest magnitude of some ops' outputs through the run, on a logarithmic scale.
import { follow, get } from "./api.js";
import { fill, h, notice, section, svg } from "./dom.js";
import { count, number, seconds } from "./format.js";
import { go, state } from "./state.js";

const HEIGHT = 200;
const MARGIN = { left: 52, right: 14, top: 34, bottom: 24 };
const BAD_ROW = 13; // Above the scale, for ops that are not finite.
const MAX_SERIES = 6;

const when = (sample) => (sample.step ? `step ${sample.step}` : seconds(sample.time));

// Whole powers of ten, about four steps of them.
function decades(values) {
  const powers = values.filter((value) => value > 0).map(Math.log10);
  const low = powers.length ? Math.floor(Math.min(...powers)) : -1;
  const span = Math.max(1, Math.ceil(Math.max(low, ...powers)) - low);
  const step = Math.ceil(span / 4);
  return Array.from({ length: Math.ceil(span / step) + 1 }, (_, i) => low + i * step);
}

function scales(series, width) {
  const points = series.flatMap((each) => each.points);
  const samples = points.flatMap((point) => (point.bad ? [point, point.bad] : [point]));
  samples.sort((a, b) => a.position - b.position);
  const [first, last] = [samples[0], samples.at(-1)];
  const ticks = decades(points.flatMap((point) => [point.low, point.high]));
  const between = (from, to, share) => Number((from + (to - from) * share).toFixed(1));
  const x = (position) => {
    const share = (position - first.position) / (last.position - first.position);
    return between(MARGIN.left + 6, width - MARGIN.right, Number.isFinite(share) ? share : 0.5);
  };
  const yOfPower = (power) => {
    const share = Math.max(0, (power - ticks[0]) / (ticks.at(-1) - ticks[0]));
    return between(HEIGHT - MARGIN.bottom, MARGIN.top, share);
  };
  return { x, y: (value) => yOfPower(Math.log10(value)), yOfPower, ticks, first, last };
}

function axes({ yOfPower, ticks, first, last }, width, anyBad) {
  const label = (x, y, anchor, text) => svg("text", { x, y, "text-anchor": anchor }, text);
  const rule = (y, text) => [
    svg("line.grid", { x1: MARGIN.left, x2: width - MARGIN.right, y1: y, y2: y }),
    label(MARGIN.left - 6, y + 4, "end", text),
  ];
  return [
    ticks.map((power) => rule(yOfPower(power), Math.abs(power) < 3 ? 10 ** power : `1e${power}`)),
    anyBad && svg("g.bad-row", rule(BAD_ROW, "Inf/NaN")),
    label(MARGIN.left, HEIGHT - 6, "start", when(first)),
    last !== first && label(width - MARGIN.right, HEIGHT - 6, "end", when(last)),
  ];
}

// Adds what can be pointed at to `targets`.
function seriesMarks({ name, points }, index, { x, y }, targets) {
  const finite = points.filter((point) => point.high !== null);
  const path = (key) => finite.map((point) => `${x(point.position)},${y(point[key])}`);
  const target = (sample, cy, text) => {
    targets.push({ sample, cx: x(sample.position), cy, text: `${name}, ${when(sample)}: ${text}` });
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

function chart(series, width, position, process) {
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
  const here = position != null && scale.x(position);
  const picture = svg(
    "svg.plot",
    {
      width,
      height: HEIGHT,
      role: "img",
      "aria-label": `Largest magnitude from ${when(scale.first)} to ${when(scale.last)}`,
      onpointermove: (event) => point(nearest(event)),
      onpointerleave: () => point({ cx: -10, cy: -10, text: "" }),
      onclick: (event) => go({ tab: "ops", op: nearest(event).sample.id, process }),
    },
    axes(scale, width, anyBad),
    here && svg("line.here", { x1: here, x2: here, y1: 4, y2: HEIGHT - MARGIN.bottom }),
    series.map((each, index) => seriesMarks(each, index, scale, targets)),
    pointer,
  );
  const keys = series.map(({ name }, index) => h(`span.key.series-${index}`, name));
  return [picture, h(".legend", keys, readout)];
}

export function plotCard() {
  const body = h(".plot-body");
  const aside = h("span.aside");
  let shown = null;
  let width = 0;

  function draw() {
    if (!shown || !width) return;
    const { answer, position, process } = shown;
    const anyBad = (each) => each.points.some((point) => point.bad);
    const all = answer.series
      .filter((each) => anyBad(each) || each.points.some((point) => point.high !== null))
      .sort((a, b) => anyBad(b) - anyBad(a));
    const unfinished = answer.tested < answer.size;
    const ops = all.flatMap((each) => each.points).reduce((sum, point) => sum + point.ops, 0);
    fill(
      aside,
      `largest |x| of ${count(ops, "op")}`,
      all.length > MAX_SERIES && `; ${MAX_SERIES} of ${all.length} types shown`,
      unfinished && `; ${Math.floor((100 * answer.tested) / answer.size)}% read`,
    );
    const empty = notice(unfinished ? "Reading…" : "The recording has no magnitudes for these ops.");
    fill(body, all.length ? chart(all.slice(0, MAX_SERIES), width, position, process) : empty);
  }

  new ResizeObserver(([{ contentRect }]) => {
    if (Math.floor(contentRect.width) === width) return;
    width = Math.floor(contentRect.width);
    requestAnimationFrame(draw);
  }).observe(body);

  const load = follow(
    async (where, position, process) => {
      const answer = await get("plot", { where, process });
      shown = { answer, position, process };
      draw();
      return answer.tested < answer.size && body.isConnected;
    },
    (error) => fill(body, notice(error.message)),
  );
  return {
    element: section("Magnitude over time", aside, body),
    show: (where, status, position = null, process = state().process) =>
      load(where, position, process, status.version),
  };
}
