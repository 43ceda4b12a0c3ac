import { mapper } from "./sdk/millrace.js";

export default mapper(
  {
    takes: ["any", "text"],
    emits: ["text", "i64"],
    options: { minLength: { type: "integer", default: 1, about: "Shorter words are left out." } },
    // Nothing is kept from one record to the next, so all cores can share the work.
    stateless: true,
  },
  function* (_offset, line, { minLength }) {
    for (const word of line.match(/\S+/g) ?? []) {
      if ([...word].length >= minLength) yield [word, 1];
    }
  },
);
