// What mappers and reducers share: their types, and gathering what they yield into batches.

/** @import { Column } from "../read.js" */
/** @import { Node, Type } from "../types.js" */
/** @import { Loaded } from "./plugin.js" */
import { count, openOutput } from "millrace:plugin/context@0.1.0";
import { emit } from "millrace:plugin/emitter@0.1.0";
import { Fatal, context } from "../millrace.js";
import { reader } from "../read.js";
import { fromNodes, seenAs, show, toNodes } from "../types.js";
import { Batch } from "../write.js";

/** What one call may yield before that is sent on, and can no longer be taken back. */
const HELD_RECORDS = 16384;
/** Enough to make a call to the host cheap. */
const BATCH_RECORDS = 2048;

/** @typedef {{ key: Node[], value: Node[] }} RecordType */

/** The WIT's `failure`. The bindings return what is thrown, unless it is an Error. */
export class Failure {
  constructor(/** @type {string} */ message, /** @type {number | undefined} */ row) {
    this.message = message;
    this.at = row === undefined ? undefined : BigInt(row);
  }
}

/** @template Source What a call is for: a row or a group. */
export class Stage {
  /** @type {Type[]} */
  takes = [];
  /** @type {Map<string | null, Type[]>} */
  emits = new Map();
  /** @type {Map<string | null, number>} */
  targets = new Map();
  /** @type {any[]} */
  records = [];
  /** @type {[number, Source | undefined][]} Where each call's records start, and its source. */
  calls = [];

  /**
   * @param {Loaded} loaded
   * @param {(message: string, source: Source | undefined) => Failure} blame
   */
  constructor(loaded, blame) {
    this.loaded = loaded;
    this.blame = blame;
  }

  /** @param {RecordType} input */
  open({ key, value }) {
    const { takes, emits, declaration } = this.loaded;
    this.takes = [key, value].flatMap((nodes, side) => seenAs(fromNodes(nodes.values()), takes[side]) ?? []);
    if (this.takes.length !== 2) throw `it takes (${takes.map(show).join(", ")})`;
    for (const [output, types] of emits) {
      const resolved = types.map((type, side) => (type.kind === "any" ? this.takes[side] : type));
      this.emits.set(output, resolved);
    }
    return { output: this.recordType(null), stateless: declaration.stateless ?? false };
  }

  /** @param {string | null} output */
  recordType(output) {
    const [key, value] = (this.emits.get(output) ?? []).map(toNodes);
    return { key, value };
  }

  /** @type {(columns: Column[], buffers: Uint8Array[]) => import("../read.js").Reader[]} */
  readers(columns, buffers) {
    const remaining = columns.values();
    // The bindings' arrays are of another realm, and so are no `instanceof Uint8Array` here.
    const own = buffers.map((buffer) => new Uint8Array(buffer));
    return this.takes.map((type) => reader(type, remaining, own));
  }

  /**
   * Keeps what `call(source)` yields. If that throws, takes it back and returns why.
   * @type {<S extends Source | undefined>(source: S, call: (source: S) => Iterable<unknown>) => string | undefined}
   */
  take(source, call) {
    const { records } = this;
    let start = records.length;
    let sentEarly = false;
    this.calls.push([start, source]);
    try {
      for (const record of call(source)) {
        if (records.push(record) - start < HELD_RECORDS) continue;
        this.flush();
        [start, sentEarly] = [0, true];
        this.calls.push([start, source]);
      }
    } catch (error) {
      if (error instanceof Failure) throw error;
      // The engine throws this string, and not an Error.
      if (sentEarly || error instanceof Fatal || error === "out of memory") throw this.blame(explain(error), source);
      records.length = start;
      return explain(error);
    }
    if (records.length >= BATCH_RECORDS || this.calls.length >= BATCH_RECORDS) this.flush();
  }

  finish() {
    const why = this.take(undefined, () => this.loaded.declaration.finish?.() ?? []);
    if (why) throw this.blame(why, undefined);
    this.flush();
  }

  flush() {
    let batches;
    try {
      batches = this.encode(this.records);
    } catch (error) {
      throw this.findMisfit(error);
    }
    for (const [output, { columns, buffers }] of batches) {
      const target = output === null ? 0 : (this.targets.get(output) ?? openOutput(output, this.recordType(output)));
      this.targets.set(output, target);
      emit(target, columns, buffers, new BigUint64Array());
    }
    this.records.length = this.calls.length = 0;
    context.counters.forEach((amount, name) => count(name, amount));
    context.counters.clear();
  }

  /** @type {(records: any[]) => [string | null, Batch][]} */
  encode(records) {
    /** @type {Map<string | null, [any[], any[]]>} */
    const streams = new Map([...this.emits.keys()].map((output) => [output, [[], []]]));
    const [keys, values] = streams.get(null) ?? [[], []];
    for (let index = 0; index < records.length; index++) {
      const record = records[index];
      if (Array.isArray(record) && record.length === 2) {
        keys.push(record[0]);
        values.push(record[1]);
        continue;
      }
      if (typeof record?.output !== "string") throw new TypeError("expected a key and a value");
      const stream = streams.get(record.output);
      if (!stream) throw new TypeError(`\`${record.output}\` is not among its \`outputs\``);
      stream[0].push(record.key);
      stream[1].push(record.value);
    }
    const used = [...streams].filter(([, sides]) => sides[0].length);
    return used.map(([output, sides]) => {
      const batch = new Batch();
      this.emits.get(output)?.forEach((type, side) => batch.add(type, sides[side]));
      return [output, batch];
    });
  }

  /** @param {unknown} error */
  findMisfit(error) {
    for (const [index, record] of this.records.entries()) {
      try {
        this.encode([record]);
      } catch (why) {
        const source = this.calls.findLast(([start]) => start <= index)?.[1];
        return this.blame(`it yielded ${excerpt(record)}: ${why}`, source);
      }
    }
    return this.blame(String(error), undefined);
  }
}

/**
 * An exception, after the last line of plugin.js that it passed through.
 * @param {any} error
 */
function explain(error) {
  const line = /(?:@|@\/|@\.\/)plugin\.js:(\d+)/.exec(error?.stack ?? "")?.[1];
  return (line ? `plugin.js:${line}: ` : "") + (String(error) || "it threw nothing to say why");
}

/** @param {unknown} value */
export function excerpt(value) {
  try {
    return String(JSON.stringify(value, (_, part) => (typeof part === "bigint" ? `${part}n` : part))).slice(0, 200);
  } catch {
    return "a value that holds itself";
  }
}
