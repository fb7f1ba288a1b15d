// What is shown of one op, in the verdict and beside the list.
import { whenChanged } from "./api.js";
import { excerpt } from "./code.js";
import { fill, h, section } from "./dom.js";
import { grouped, lineCondition, quoted, seconds } from "./format.js";
import { facts, healthBadge, opLink, placeLink } from "./links.js";
import { plotCard } from "./plot.js";
import { previewRow } from "./preview.js";
import { stackCard } from "./stack.js";

export function opFacts(op) {
  return [
    op.step !== 0 && `step ${grouped(op.step)}`,
    op.module && `module ${op.module}`,
    op.region && `region ${op.region}`,
    op.graph && `graph ${op.graph}`,
    op.thread > 1 && `thread ${op.thread}`,
    `${seconds(op.time)} into the run`,
    op.duration && `took ${op.duration}`,
  ];
}

function valueRows(label, word, values, total, process) {
  const link = (op) => ("id" in op ? opLink({ ...op, process }) : h("span.op", op.name));
  const rows = values.map((value, i) => [
    h(
      "tr",
      h("th", total > 1 ? `${label} ${i}` : label),
      h("td.mono", value.type),
      h("td", healthBadge(value), value.range || (!value.seen && h("span.dim", "not summarised"))),
      h("td.links", value.links.length > 0 && [h("span.dim", word), value.links.map(link)]),
    ),
    previewRow(value, process),
  ]);
  const more = total - values.length;
  return [rows, more > 0 && h("tr", h("td.dim", { colspan: 4 }, `and ${grouped(more)} more`))];
}

export function opParts(context) {
  const code = excerpt(context);
  const where = h("span.aside");
  const table = h("table.values");
  const plot = plotCard();
  const stack = stackCard();
  const drawValues = whenChanged((op, process) => {
    fill(where, op.place && facts([op.place.function, placeLink(op.place, process)]));
    fill(
      table,
      valueRows("input", "from", op.inputs, op.input_count, process),
      valueRows("output", "to", op.outputs, op.output_count, process),
    );
  });
  return {
    code: section("Source", where, code.element),
    values: section("Inputs and outputs", null, h(".scroll", table)),
    plot: plot.element,
    stack: stack.element,
    show(op, status, process) {
      drawValues(op, process);
      code.show(op.place ?? null, process, Boolean(op.value?.counts));
      const site = [
        `op == ${quoted(op.type)}`,
        op.place?.file && lineCondition(op.place),
        op.module && `module == ${quoted(op.module)}`,
      ];
      plot.show(site.filter(Boolean).join(" and "), status, op.position, process);
      stack.show(op.stack, process);
    },
  };
}
