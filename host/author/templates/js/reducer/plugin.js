import { reducer } from "./sdk/millrace.js";

export default reducer(
  {
    takes: ["text", "i64"],
    emits: ["text", "i64"],
    options: { atLeast: { type: "integer", default: 1, about: "Keys with a smaller total are left out." } },
    // Nothing is kept from one key to the next, so all cores can share the work.
    stateless: true,
  },
  function* (word, counts, { atLeast }) {
    let total = 0n;
    for (const count of counts) total += count;
    if (total >= atLeast) yield [word, total];
  },
);
