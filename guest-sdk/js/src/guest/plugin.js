// The `plugin` interface: the author's function, and its options.

/** @import { Marked, Option } from "../millrace.js" */
import { lookup } from "millrace:plugin/context@0.1.0";
import { context } from "../millrace.js";
import { parse } from "../types.js";
import { packBytes } from "../write.js";

const isText = (/** @type {unknown} */ value) => typeof value === "string";
/** @type {Record<string, (value: any) => boolean>} */
const KINDS = {
  boolean: (value) => typeof value === "boolean",
  integer: Number.isSafeInteger,
  number: (value) => typeof value === "number",
  text: isText,
  "text-list": (value) => Array.isArray(value) && value.every(isText),
  "text-table": (value) => value instanceof Map && [...value].flat().every(isText),
};

/** @typedef {ReturnType<typeof loadPlugin>} Loaded */

/**
 * Runs during the build, so that a mistake in a declaration fails that.
 * @param {string} role
 * @param {Marked} body
 * @param {string[]} package_ Its name, version and description.
 */
export function loadPlugin(role, body, [name, version, about]) {
  if (body?.millrace?.role !== role) throw new TypeError(`plugin.js must have \`export default ${role}(...)\``);
  const { declaration } = body.millrace;
  const declared = Object.entries(declaration.options ?? {});
  const infos = declared.map(describeOption);
  const options = Object.fromEntries(declared.map(([key, option]) => [key, option.default]));
  /** @type {[string | null, string[] | undefined][]} The main output has no name. */
  const outputs = [[null, declaration.emits], ...Object.entries(declaration.outputs ?? {})];
  const plugin = {
    describe: () => ({ name, version, about, options: infos }),
    /** @param {[string, { tag: string, val: any }][]} given */
    configure(given) {
      context.fetch = fetchFile;
      for (const [option, { tag, val }] of given) {
        const value = tag === "integer" ? Number(val) : tag === "text-table" ? new Map(val) : val;
        if (!KINDS[tag](value)) throw `option \`${option}\`: ${val} is out of range`;
        options[declared[infos.findIndex((info) => info.name === option)][0]] = value;
      }
    },
  };
  const emits = new Map(outputs.map(([output, types]) => [output, pair(types)]));
  return { plugin, declaration, options, takes: pair(declaration.takes), emits };
}

function pair(types = ["any", "any"]) {
  if (!Array.isArray(types) || types.length !== 2) {
    throw new TypeError(`expected the types of a key and a value, such as ["text", "i64"], not ${types}`);
  }
  return types.map(parse);
}

/** @param {[string, Option]} entry */
function describeOption([key, { type, default: fallback, required = fallback === undefined, about = "" }]) {
  if (!Object.hasOwn(KINDS, type)) {
    throw new TypeError(`the \`type\` of the option \`${key}\` must be one of ${Object.keys(KINDS).join(", ")}`);
  }
  if (fallback !== undefined && !KINDS[type](fallback)) {
    throw new TypeError(`the default of the option \`${key}\` is not of type ${type}`);
  }
  const name = key.replace(/[A-Z]/g, (capital) => `-${capital.toLowerCase()}`);
  const val = fallback instanceof Map ? [...fallback] : fallback;
  return { name, kind: type, about, required, default: val === undefined ? undefined : { tag: type, val } };
}

/** @param {string} name */
function fetchFile(name) {
  const pieces = [];
  for (let offset = 0n; ;) {
    const piece = lookup(name, offset, 1 << 20);
    if (!piece?.length) return piece && packBytes(pieces)[1];
    pieces.push(piece);
    offset += BigInt(piece.length);
  }
}
