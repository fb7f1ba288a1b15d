// Numbers and places in words.

export const grouped = (number) => number.toLocaleString("en-US");

export const count = (number, noun) => `${grouped(number)} ${noun}${number === 1 ? "" : "s"}`;

export const baseName = (path) => path.slice(path.lastIndexOf("/") + 1);

export function number(value) {
  const size = Math.abs(value);
  if (size === 0 || (size >= 1e-3 && size < 1e5)) return String(Number(value.toPrecision(4)));
  return value.toExponential(2).replace(/\.?0*e/, "e").replace("e+", "e");
}

export function seconds(value) {
  if (Math.abs(value) < 1) return `${Number((value * 1e3).toPrecision(3))} ms`;
  return `${Number(value.toPrecision(4))} s`;
}

export function placeText(place) {
  if (!place) return "";
  return place.file ? `${baseName(place.file)}:${place.line}` : baseName(place.module);
}

export const quoted = (text) => `"${text.replace(/["\\]/g, "\\$&")}"`;

export const lineCondition = ({ file, line }) => `file == ${quoted(file)} and line == ${line}`;

export const capital = (text) => text.replace(/^./, (first) => first.toUpperCase());
export const sentence = (text) => capital(text).replace(/\.?$/, ".");
