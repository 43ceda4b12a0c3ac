// From the flat columns of `wit/types.wit` to JavaScript values. It goes a row at a time, so that a value
// which cannot be read spoils one record.

/** @import { Type } from "./types.js" */
/** @typedef {{ rows: number, values: number, heap: number }} Column */
/** @typedef {(row: number) => any} Reader */

export const DAY = 86_400_000;
/** A Date has no finer digits, so finer timestamps are BigInts of their units. */
export const DATE_SCALE = 3;

const utf8 = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });

/**
 * Takes the type's columns from `columns`, and returns what reads one row.
 * @type {(type: Type, columns: Iterator<Column>, buffers: Uint8Array[]) => Reader}
 */
export function reader(type, columns, buffers) {
  const column = columns.next().value;
  const children = type.children.map((child) => reader(child, columns, buffers));
  switch (type.kind) {
    case "null":
      return () => null;
    case "tuple":
      return (row) => children.map((child) => child(row));
    case "row":
      return (row) => Object.fromEntries(children.map((child, index) => [type.children[index].name, child(row)]));
  }
  const [bytes, heap] = [buffers[column.values], buffers[column.heap]];
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  const word = (/** @type {number} */ index) => view.getUint32(4 * index, true);
  /** @type {(row: number, each: Reader) => any[]} */
  const items = (row, each) => {
    const start = row ? word(row - 1) : 0;
    return Array.from({ length: word(row) - start }, (_, index) => each(start + index));
  };
  switch (type.kind) {
    case "bool":
      return (row) => bytes[row] !== 0;
    case "i32":
      return (row) => view.getInt32(4 * row, true);
    case "i64":
      return (row) => view.getBigInt64(8 * row, true);
    case "f32":
      return (row) => view.getFloat32(4 * row, true);
    case "f64":
      return (row) => view.getFloat64(8 * row, true);
    case "text":
      return (row) => text(heap.subarray(word(2 * row), word(2 * row + 1)));
    case "bytes":
      return (row) => heap.slice(word(2 * row), word(2 * row + 1));
    case "date":
      return (row) => date(view.getInt32(4 * row, true) * DAY);
    case "timestamp":
    case "local-timestamp":
      if (type.scale > DATE_SCALE) return (row) => view.getBigInt64(8 * row, true);
      return (row) => date(Number(view.getBigInt64(8 * row, true)) * 10 ** (DATE_SCALE - type.scale));
    case "decimal":
      return (row) => decimal((view.getBigInt64(16 * row + 8, true) << 64n) | view.getBigUint64(16 * row, true), type);
    case "list":
      return (row) => items(row, children[0]);
    case "map":
      return (row) => new Map(items(row, (item) => [children[0](item), children[1](item)]));
    case "optional":
      return (row) => (bytes[row] ? children[0](row) : null);
    default:
      return (row) => children[word(2 * row)](word(2 * row + 1));
  }
}

/** @type {(bytes: Uint8Array) => string} */
function text(bytes) {
  try {
    return utf8.decode(bytes);
  } catch {
    throw new TypeError("the text is not UTF-8; set the format's `encoding`, or take `bytes` in the plugin");
  }
}

/** @type {(milliseconds: number) => Date} */
function date(milliseconds) {
  const made = new Date(milliseconds);
  if (Number.isNaN(made.getTime())) throw new RangeError("the time is past what a Date can hold");
  return made;
}

/** @type {(units: bigint, type: Type) => string} */
function decimal(units, { scale }) {
  const digits = String(units < 0n ? -units : units).padStart(scale + 1, "0");
  return (units < 0n ? "-" : "") + (scale ? `${digits.slice(0, -scale)}.${digits.slice(-scale)}` : digits);
}
