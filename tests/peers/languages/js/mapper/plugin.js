// Each line names something for the SDK to do. `python/mapper/plugin.py` does the same.
import { context, count, lookup, mapper, to } from "./sdk/millrace.js";

const ROW = `row<n: null, b: bool, i: i32, l: i64, f: f32, d: f64, t: text, y: bytes, day: date, at: timestamp(3),
  fine: timestamp(9), wall: local-timestamp, price: decimal(38, 2), pair: tuple<text, i32>, items: list<list<i64>>,
  table: map<text, optional<f64>>, maybe: optional<row<on: date, what: one-of<text, i64>>>>`;
const FULL = {
  n: null,
  b: true,
  i: -7,
  l: 2n ** 63n - 1n,
  f: 0.5,
  d: -1e100,
  t: "\ufeffé😀",
  y: Uint8Array.of(1, 255),
  day: new Date("1969-12-31"),
  at: new Date("2024-02-29T01:02:03.004Z"),
  fine: 1_000_000_001n,
  wall: new Date("2001-02-03T04:05:06.007Z"),
  price: "-123456789012345678901234567890123456.05",
  pair: ["a", 1],
  items: [[1, 2], [], [3]],
  table: new Map(Object.entries({ x: 1.5, y: null })),
  maybe: { on: new Date("2000-01-01"), what: 5 },
};
const MISFITS = { type: { i: "7" }, range: { i: 2 ** 31 }, digits: { price: "0.001" }, field: { extra: 1 } };
let seen = 0;

export default mapper(
  {
    takes: ["any", "text"],
    emits: ["text", ROW],
    outputs: { notes: ["text", "text"] },
    options: {
      flag: { type: "boolean", default: false },
      wholeNumber: { type: "integer", default: 1 },
      ratio: { type: "number", default: 1 },
      label: { type: "text", required: false },
      names: { type: "text-list", default: [] },
      table: { type: "text-table", default: new Map() },
    },
    finish: () => [to("notes", "lines", String(seen))],
  },
  function* (_, line, { flag, wholeNumber, ratio, label, names, table }) {
    seen++;
    count("lines");
    if (line === "full") {
      yield ["k", FULL];
    } else if (line === "sparse") {
      yield ["k", { ...FULL, t: "", items: [], table: new Map(), maybe: null }];
    } else if (line in MISFITS) {
      yield ["k", { ...FULL, ...MISFITS[line] }];
    } else if (line === "options") {
      yield to("notes", line, `${+flag} ${wholeNumber + 1} ${ratio / 2} ${label} ${names[1]} ${table.get("b")}`);
    } else if (line === "context") {
      yield to("notes", line, `${context.path} ${context.tag} ${new TextDecoder().decode(lookup("extra"))}`);
    } else if (line === "many") {
      for (let index = 0; index < 40000; index++) yield to("notes", "many", index === 5 ? "é\0" : "");
    } else {
      yield to("notes", "taken", "back");
      throw new Error(`no such ${line}`);
    }
  },
);
