// Types, as job files spell them.

/** @typedef {{ kind: string, children: Type[], name: string, class: string, precision: number, scale: number }} Type */
/** @typedef {Omit<Type, "children"> & { children: number }} Node The WIT's `node`. */

const PLAIN = "null bool i32 i64 f32 f64 text bytes date timestamp local-timestamp decimal".split(" ");
const NESTED = "tuple row list map optional one-of".split(" ");
/** @type {Record<string, number>} */
const CHILDREN = { list: 1, optional: 1, map: 2 };
/** @type {Record<string, string>} */
const IN_WIT = { bool: "boolean", i32: "int32", i64: "int64", f32: "float32", f64: "float64" };

/**
 * Reads a type such as `row<at: timestamp(3), tags: list<text>>`.
 * @type {(text: string) => Type}
 */
export function parse(text) {
  const tokens = text.split(/(\([^)]*\)|[<>,:])/).flatMap((token) => token.trim() || []);
  const wrong = (/** @type {string} */ why) => new TypeError(`\`${text}\` is not a type: ${why}`);
  const eat = (/** @type {string} */ sign) => tokens[0] === sign && tokens.shift();
  const digits = (/** @type {string | undefined} */ number) => {
    if (!/^\s*\d\d?\s*$/.test(number ?? "")) throw wrong("expected a number of digits");
    return Number(number);
  };

  /** @type {(named: boolean) => Type} */
  function one(named) {
    const name = named ? (tokens.shift() ?? "") : "";
    if (named && !eat(":")) throw wrong(`the field \`${name}\` has no type`);
    /** @type {Type} */
    const type = { kind: tokens.shift() ?? "", children: [], name, class: "", precision: 0, scale: 0 };
    const { kind, children } = type;
    const detail = () => (tokens[0]?.startsWith("(") ? tokens.shift()?.slice(1, -1).trim() : undefined);
    if (NESTED.includes(kind)) {
      while (eat(children.length ? "," : "<")) children.push(one(kind === "row"));
      if (!eat(">") || children.length !== (CHILDREN[kind] ?? children.length)) {
        throw wrong(`the \`<...>\` of ${kind} is wrong`);
      }
    } else if (kind === "bytes") {
      type.class = detail() ?? "";
    } else if (kind === "decimal") {
      const [precision, scale] = detail()?.split(",") ?? [];
      [type.precision, type.scale] = [digits(precision), digits(scale)];
    } else if (kind === "timestamp" || kind === "local-timestamp") {
      type.scale = digits(detail() ?? "6");
    } else if (kind !== "any" && !PLAIN.includes(kind)) {
      throw wrong(`there is no \`${kind}\`; the types are ${[...PLAIN, ...NESTED].join(", ")}`);
    }
    return type;
  }

  const parsed = one(false);
  if (tokens.length) throw wrong(`\`${tokens[0]}\` is left over`);
  return parsed;
}

/** @type {(type: Type) => string} */
export function show({ kind, children, precision, scale }) {
  const parts = children.map((child) => (kind === "row" ? `${child.name}: ` : "") + show(child));
  if (parts.length) return `${kind}<${parts.join(", ")}>`;
  if (kind === "decimal") return `decimal(${precision}, ${scale})`;
  return kind.endsWith("timestamp") ? `${kind}(${scale})` : kind;
}

/**
 * A type as a plugin that takes `wanted` reads it, if that can. Text and bytes stand for each other,
 * and a row may have fields that are not asked for.
 * @type {(type: Type, wanted: Type | undefined) => Type | undefined}
 */
export function seenAs(type, wanted) {
  if (!wanted || wanted.kind === "any") return type;
  if ([type, wanted].every(({ kind }) => kind === "text" || kind === "bytes")) return { ...type, kind: wanted.kind };
  if (wanted.kind === "optional" && type.kind !== "optional") return seenAs(type, wanted.children[0]);
  if (type.kind !== wanted.kind || type.precision !== wanted.precision || type.scale !== wanted.scale) return;
  const isRow = type.kind === "row";
  const asked = isRow ? type.children.map(({ name }) => wanted.children.find((f) => f.name === name)) : wanted.children;
  if (asked.length !== type.children.length || asked.filter(Boolean).length < wanted.children.length) return;
  const children = type.children.flatMap((child, index) => seenAs(child, asked[index]) ?? []);
  return children.length === asked.length ? { ...type, children } : undefined;
}

/** @type {(type: Type) => Node[]} */
export function toNodes(type) {
  if (type.kind === "any") throw "in what it emits, `any` can stand only for a whole key or value";
  const own = { ...type, kind: IN_WIT[type.kind] ?? type.kind, children: type.children.length };
  return [own, ...type.children.flatMap(toNodes)];
}

/** @type {(nodes: Iterator<Node>) => Type} */
export function fromNodes(nodes) {
  const node = nodes.next().value;
  const kind = Object.keys(IN_WIT).find((ours) => IN_WIT[ours] === node.kind) ?? node.kind;
  return { ...node, kind, children: Array.from({ length: node.children }, () => fromNodes(nodes)) };
}
