// One op in full, beside the list.
import { follow, get, whenChanged } from "./api.js";
import { fill, h, notice } from "./dom.js";
import { sentence } from "./format.js";
import { facts, healthBadge } from "./links.js";
import { opFacts, opParts } from "./op_parts.js";
import { state } from "./state.js";

// `onLoad` is called with each op that has been fetched.
export function inspector(onLoad) {
  const parts = opParts(3);
  const heading = h(".heading");
  const body = h(".group", parts.code, parts.values, parts.plot, parts.stack);
  let loaded = null;

  const drawHeading = whenChanged((op, message) => {
    body.hidden = !op;
    if (!op) return fill(heading, notice(message));
    const remarks = op.remarks.map((text) => h("p.dim", sentence(text)));
    const title = h("h1", h("span.op", op.name), healthBadge(op.value));
    return fill(heading, title, facts([`id ${op.id}`, ...opFacts(op)]), remarks);
  });

  function draw() {
    if (loaded) parts.show(loaded.op, loaded.status, state().process);
  }

  function clear(message) {
    loaded = null;
    drawHeading(null, message);
  }

  const load = follow(
    async (id, status) => {
      if (!id) return clear("Choose an op to see its source, tensors and stack.");
      loaded = { op: await get("op", { id }), status };
      drawHeading(loaded.op);
      draw();
      onLoad(loaded.op);
    },
    (error) => clear(error.message),
  );
  return {
    element: h("aside.inspector", heading, body),
    place: () => loaded?.op.place,
    position: () => loaded?.op.position ?? null,
    update(status) {
      load(state().op, status);
      draw();
    },
  };
}
