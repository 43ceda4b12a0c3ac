// Write Millrace mappers and reducers in JavaScript, as generator functions that yield `[key, value]`.
// `mapper` and `reducer` return the function that they are given, so a test can call it. Only the
// modules in `guest/` need the sandbox.

/**
 * @typedef {object} Option
 * @property {"boolean" | "integer" | "number" | "text" | "text-list" | "text-table"} type
 * @property {unknown} [default]
 * @property {boolean} [required] By default, whether it has no default.
 * @property {string} [about]
 */

/**
 * What a plugin says of itself. A type is spelled as in a job file, or is `any`.
 * @typedef {object} Declaration
 * @property {[string, string]} [takes] The types of the keys and values that it accepts; by default any.
 * @property {[string, string]} [emits] The types that it yields; `any`, the default, is the type that came in.
 * @property {Record<string, [string, string]>} [outputs] The types that it yields with `to`, for each output.
 * @property {Record<string, Option>} [options] The job file spells `minLength` as `min-length`.
 * @property {boolean} [stateless] Promises that nothing is kept between calls, so that all cores can share a task.
 * @property {() => Iterable<unknown>} [finish] Yields last records, after a mapper's split or a reducer's task.
 */

/**
 * One key's values in input order. They are streamed, so they can be read once. `entries` gives those
 * that are left, each with its whole key and its input's tag.
 * @typedef {Iterable<any> & { entries(): Iterable<{ key: any, value: any, tag: string }> }} Values
 */

/** @typedef {(key: any, value: any, options: any) => Iterable<unknown>} Body */
/** @typedef {Body & { millrace: { role: string, declaration: Declaration } }} Marked */

const KEYS = ["takes", "emits", "outputs", "options", "stateless", "finish"];

/** @type {(role: string, declaration: Declaration, body: Body) => Marked} */
function mark(role, declaration, body) {
  const unknown = Object.keys(declaration).find((key) => !KEYS.includes(key));
  if (unknown) throw new TypeError(`a ${role} has no \`${unknown}\`; it takes ${KEYS.join(", ")}`);
  if (declaration.stateless && declaration.finish) throw new TypeError("a stateless plugin cannot have `finish`");
  return Object.assign(body, { millrace: { role, declaration } });
}

/**
 * Marks a function of a key, a value and the options. An exception makes that a bad record.
 * @type {(declaration: Declaration, body: Body) => Marked}
 */
export const mapper = (declaration, body) => mark("mapper", declaration, body);

/**
 * Marks a function of a key, its values and the options. An exception fails the job.
 * @type {(declaration: Declaration, body: (key: any, values: Values, options: any) => Iterable<unknown>) => Marked}
 */
export const reducer = (declaration, body) => mark("reducer", declaration, body);

/**
 * A record for `[outputs.NAME]`: `yield to("rejects", key, value)`.
 * @type {(output: string, key: unknown, value: unknown) => { output: string, key: unknown, value: unknown }}
 */
export const to = (output, key, value) => ({ output, key, value });

/** Fails the job, whatever `bad-records` allows. */
export class Fatal extends Error {
  name = "Fatal";
}

/** What the host tells a plugin, and the reverse. A test may set and read it. */
export const context = {
  /** In a mapper, the file or directory being read. */
  path: "",
  /** In a mapper, its input's tag. */
  tag: "",
  /** @type {Map<string, bigint>} */
  counters: new Map(),
  /** @type {Map<string, Uint8Array>} */
  files: new Map(),
  /** @type {(name: string) => Uint8Array | undefined} */
  fetch: () => undefined,
};

/**
 * Adds to a counter in the job's summary.
 * @type {(name: string, amount?: number | bigint) => void}
 */
export function count(name, amount = 1n) {
  context.counters.set(name, (context.counters.get(name) ?? 0n) + BigInt(amount));
}

/**
 * The bytes of a file that the job grants with `files = { name = "path" }`.
 * @type {(name: string) => Uint8Array}
 */
export function lookup(name) {
  const found = context.files.get(name) ?? context.fetch(name);
  if (!found) throw new Fatal(`it needs a lookup file; add \`files = { ${name} = "PATH" }\` to its table`);
  context.files.set(name, found);
  return found;
}
