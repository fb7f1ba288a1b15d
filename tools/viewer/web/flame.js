// A run's regions and ops as a flame graph, roots at the top.
import { follow, get } from "./api.js";
import { fill, h, notice, section, svg } from "./dom.js";
import { count } from "./format.js";
import { choice, chosenMetric, chosenPath, duration, metricChoice, onWidth, toPath, trail } from "./regions.js";
import { link, state } from "./state.js";

const ROW = 24;
const CHARACTER = 7.3;
const GROUPINGS = ["region", "module"];

const grouping = () => (GROUPINGS.includes(state().by) ? state().by : GROUPINGS[0]);

function rootOf(nodes) {
  const root = { children: [] };
  const all = nodes.map((node) => ({ ...node, children: [] }));
  for (const node of all) (all[node.parent] ?? root).children.push(node);
  return root;
}

function picture(top, path, metric, width, readout) {
  const total = (list) => list.reduce((sum, node) => sum + node[metric], 0);
  const tops = path.length ? [top] : top.children;
  const whole = total(tops);
  const bars = [];
  let rows = 0;
  const pending = [{ nodes: tops, way: path.slice(0, -1), row: 0, left: 0, room: width }];
  while (pending.length) {
    let { nodes, way, row, left, room } = pending.pop();
    // Figures over ranks need not add up, so children may have to shrink to fit.
    const scale = Math.min(width / whole, room / total(nodes));
    for (const node of nodes) {
      const [x, size] = [left, node[metric] * scale];
      left += size;
      if (!(size >= 0.5)) continue;
      const own = [...way, node.name];
      const share = ((100 * node[metric]) / whole).toFixed(1);
      const text = `${node.name}: ${duration(node[metric])}, ${share}%, ${count(node.calls, "call")}`;
      const fits = Math.floor((size - 10) / CHARACTER);
      const label = node.name.length > fits ? `${node.name.slice(0, fits - 1)}…` : node.name;
      const tell = () => fill(readout, text);
      bars.push(
        svg(
          node.is_op ? "a.flame-bar.is-op" : "a.flame-bar",
          { href: link(toPath(own)), "aria-label": text, onpointerenter: tell, onfocus: tell },
          svg("rect", { x, y: row * ROW, width: Math.max(size - 1, 0.5), height: ROW - 1, rx: 3 }),
          fits >= 3 && svg("text", { x: x + 6, y: row * ROW + 16 }, label),
        ),
      );
      rows = Math.max(rows, row + 1);
      pending.push({ nodes: node.children, way: own, row: row + 1, left: x, room: size });
    }
  }
  if (!rows) return notice("The run has no timed regions or ops.");
  fill(readout, `${duration(whole)} in all. Click a bar to zoom in.`);
  return svg("svg.flame", { width, height: rows * ROW }, bars);
}

function create() {
  const controls = h(".time-controls");
  const body = h(".time-picture");
  const readout = h("p.time-readout");
  const notes = h("div");
  let tree = null;
  let width = 0;

  function draw() {
    if (!tree || !width) return;
    let top = tree.root;
    const path = [];
    for (const name of chosenPath() ?? []) {
      const inner = top.children.find((child) => child.name === name);
      if (!inner) break;
      top = inner;
      path.push(name);
    }
    fill(controls, trail(path), choice("By", "by", GROUPINGS, grouping()), tree.ranks > 1 && metricChoice());
    fill(body, picture(top, path, chosenMetric(), width, readout));
    fill(notes, tree.notes.map(notice));
  }

  onWidth(body, (value) => {
    width = value;
    draw();
  });
  const load = follow(
    async (by) => {
      const answer = await get("tree", { by });
      tree = { ...answer, root: rootOf(answer.nodes) };
      draw();
    },
    (error) => fill(body, notice(error.message)),
  );
  let address = null;
  return {
    element: h(".time-page", section("Where the time went", null, controls, body, readout, notes)),
    update(status) {
      load(grouping(), status.version);
      if (address !== location.hash) draw();
      address = location.hash;
    },
  };
}

export const timeTab = { id: "time", title: "Time", create };
