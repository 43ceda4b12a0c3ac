// `mode` names something for the SDK to do. `python/reducer/plugin.py` does the same.
import { reducer, to } from "./sdk/millrace.js";

export default reducer(
  { outputs: { notes: ["any", "text"] }, options: { mode: { type: "text" } }, stateless: true },
  function* (key, values, { mode }) {
    if (mode === "copy") {
      for (const value of values) yield [key, value];
    } else if (mode === "tags") {
      for (const entry of values.entries()) yield to("notes", entry.key, `${entry.tag} ${entry.value}`);
    } else if (mode === "second") {
      const [, second] = values;
      if (second !== undefined) yield [key, second];
    } else if ([...values].length > 2) {
      throw new Error("too many");
    }
  },
);
