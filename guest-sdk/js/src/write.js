// From JavaScript values to the flat columns of `wit/types.wit`. It goes a column at a time, which leaves
// most of the work to the engine's own loops.

/** @import { Column } from "./read.js" */
/** @import { Type } from "./types.js" */
import { DATE_SCALE, DAY } from "./read.js";
import { show } from "./types.js";

const utf8 = new TextEncoder();

const isTime = (/** @type {any} */ value) => value instanceof Date || typeof value === "bigint";
const isNumber = (/** @type {any} */ value) => typeof value === "number";
/** @type {Record<string, (value: any) => boolean>} */
const FITS = {
  null: (value) => value === null || value === undefined,
  bool: (value) => typeof value === "boolean",
  i32: (value) => typeof value === "number" && (value | 0) === value,
  i64: (value) => (typeof value === "bigint" ? BigInt.asIntN(64, value) === value : Number.isSafeInteger(value)),
  f32: isNumber,
  f64: isNumber,
  text: (value) => typeof value === "string",
  bytes: (value) => value instanceof Uint8Array,
  date: (value) => value instanceof Date && value.getTime() % DAY === 0,
  timestamp: isTime,
  "local-timestamp": isTime,
  decimal: (value) => ["string", "bigint", "number"].includes(typeof value) && /^-?\d+(\.\d+)?$/.test(String(value)),
  tuple: Array.isArray,
  row: (value) => Object.prototype.toString.call(value) === "[object Object]",
  list: Array.isArray,
  map: (value) => value instanceof Map,
};

/** Columns that are being written. */
export class Batch {
  /** @type {Column[]} */
  columns = [];
  /** @type {Uint8Array[]} */
  buffers = [];

  /**
   * Adds the columns of a type. Throws if a value does not fit it.
   * @type {(type: Type, values: any[]) => void}
   */
  add(type, values) {
    if (FITS[type.kind] && !values.every(FITS[type.kind])) throw new TypeError(`expected ${show(type)}`);
    const [own, children = []] = split(type, values);
    this.columns.push({ rows: values.length, values: this.buffers.length, heap: this.buffers.length + 1 });
    this.buffers.push(...own.map((array) => new Uint8Array(array.buffer, array.byteOffset, array.byteLength)));
    type.children.forEach((child, index) => this.add(child, children[index]));
  }
}

/**
 * A column's own buffers, and the values of each child.
 * @type {(type: Type, values: any[]) => [ArrayBufferView[], any[][]?]}
 */
function split(type, values) {
  const { children } = type;
  switch (type.kind) {
    case "null":
      return [[]];
    case "bool":
      return [[new Uint8Array(values)]];
    case "i32":
      return [[new Int32Array(values)]];
    case "i64":
      return [[new BigInt64Array(values.map(BigInt))]];
    case "f32":
      return [[new Float32Array(values)]];
    case "f64":
      return [[new Float64Array(values)]];
    case "text":
      return [packText(values)];
    case "bytes":
      return [packBytes(values)];
    case "date":
      return [[Int32Array.from(values, (day) => day.getTime() / DAY)]];
    case "timestamp":
    case "local-timestamp":
      return [[BigInt64Array.from(values, (time) => timeUnits(type, time))]];
    case "decimal": {
      const units = values.map((number) => decimalUnits(type, String(number)));
      return [[new BigInt64Array(units.flatMap((whole) => [whole, whole >> 64n]))]];
    }
    case "tuple":
      if (values.some((value) => value.length !== children.length)) throw new TypeError(`expected ${show(type)}`);
      return [[], children.map((_, index) => values.map((value) => value[index]))];
    case "row": {
      const names = new Set(children.map(({ name }) => name));
      const unknown = values.flatMap(Object.keys).find((name) => !names.has(name));
      if (unknown !== undefined) throw new TypeError(`${show(type)} has no field \`${unknown}\``);
      return [[], children.map(({ name }) => values.map((row) => (Object.hasOwn(row, name) ? row[name] : null)))];
    }
    case "list":
    case "map": {
      let end = 0;
      const ends = Uint32Array.from(values, (value) => (end += value.length ?? value.size));
      const items = values.flatMap((value) => [...value]);
      return [[ends], type.kind === "list" ? [items] : children.map((_, side) => items.map((pair) => pair[side]))];
    }
    case "optional": {
      const absent = filler(children[0]);
      return [[Uint8Array.from(values, (value) => +!FITS.null(value))], [values.map((value) => value ?? absent)]];
    }
    default: {
      const variants = children.map(() => /** @type {any[]} */ ([]));
      const places = values.flatMap((value) => {
        const index = children.findIndex((child) => fits(child, value));
        if (index < 0) throw new TypeError(`expected ${show(type)}`);
        return [index, variants[index].push(value) - 1];
      });
      return [[new Uint32Array(places)], variants];
    }
  }
}

/**
 * Encodes all the strings in one call, with a NUL after each to show where it ends.
 * @type {(values: string[]) => ArrayBufferView[]}
 */
function packText(values) {
  const joined = values.join("\0") + "\0";
  if (!joined.isWellFormed()) throw new TypeError("the text has half of a surrogate pair");
  if (values.join("").includes("\0")) return packBytes(values.map((value) => utf8.encode(value)));
  const [spans, heap] = [new Uint32Array(2 * values.length), utf8.encode(joined)];
  for (let row = 0, at = 0; row < values.length; row++) {
    spans[2 * row] = at;
    // UTF-8 is never shorter than UTF-16 has units.
    for (at += values[row].length; heap[at] !== 0;) at++;
    spans[2 * row + 1] = at++;
  }
  return [spans, heap];
}

/** @type {(values: Uint8Array[]) => [Uint32Array, Uint8Array]} */
export function packBytes(values) {
  const spans = new Uint32Array(2 * values.length);
  const heap = new Uint8Array(values.reduce((total, value) => total + value.length, 0));
  for (let row = 0, at = 0; row < values.length; row++) {
    heap.set(values[row], at);
    spans[2 * row] = at;
    spans[2 * row + 1] = at += values[row].length;
  }
  return [spans, heap];
}

/** @type {(type: Type, value: unknown) => boolean} */
function fits(type, value) {
  try {
    new Batch().add(type, [value]);
    return true;
  } catch {
    return false;
  }
}

/**
 * From units of 10^-`scale` to the type's own.
 * @type {(type: Type, units: bigint, scale: number) => bigint}
 */
function rescale(type, units, scale) {
  const [scaled, divisor] = [units * 10n ** BigInt(type.scale), 10n ** BigInt(scale)];
  if (scaled % divisor) {
    throw new RangeError(`${show(type)} has only ${type.scale} digits after the point; round it first`);
  }
  return scaled / divisor;
}

/** @type {(type: Type, time: Date | bigint) => bigint} */
function timeUnits(type, time) {
  const units = time instanceof Date ? rescale(type, BigInt(time.getTime()), DATE_SCALE) : time;
  if (!FITS.i64(units)) throw new RangeError(`the time is past what ${show(type)} can hold`);
  return units;
}

/** @type {(type: Type, text: string) => bigint} */
function decimalUnits(type, text) {
  const [whole, fraction = ""] = text.split(".");
  const units = rescale(type, BigInt(whole + fraction), fraction.length);
  if ((units < 0n ? -units : units) >= 10n ** BigInt(type.precision)) {
    throw new RangeError(`${show(type)} has only ${type.precision} digits`);
  }
  return units;
}

/**
 * Any value of the type, to stand under an absent one.
 * @type {(type: Type) => unknown}
 */
function filler({ kind, children }) {
  if (kind === "tuple") return children.map(filler);
  if (kind === "row") return Object.fromEntries(children.map((field) => [field.name, filler(field)]));
  if (kind === "one-of") return filler(children[0]);
  return [null, false, 0, "", new Uint8Array(), new Date(0), [], new Map()].find(FITS[kind] ?? FITS.null);
}
