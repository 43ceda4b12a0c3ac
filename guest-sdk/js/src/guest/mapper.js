// The `mapper` interface. `host build` writes the module that exports it.

/** @import { Marked } from "../millrace.js" */
/** @import { Column } from "../read.js" */
/** @import { RecordType } from "./stage.js" */
import { reject } from "millrace:plugin/emitter@0.1.0";
import { context } from "../millrace.js";
import { loadPlugin } from "./plugin.js";
import { Failure, Stage } from "./stage.js";

/** @type {(body: Marked, ...about: string[]) => object} */
export function load(body, ...about) {
  const loaded = loadPlugin("mapper", body, about);
  /** @type {Stage<number>} */
  const stage = new Stage(loaded, (message, row) => new Failure(message, row));
  const mapper = {
    open: (/** @type {RecordType} */ input) => stage.open(input),
    /** @type {(path: Uint8Array, tag: string) => void} */
    start(path, tag) {
      Object.assign(context, { path: new TextDecoder().decode(path), tag });
    },
    /** @type {(columns: Column[], buffers: Uint8Array[]) => void} */
    map(columns, buffers) {
      const [key, value] = stage.readers(columns, buffers);
      const call = (/** @type {number} */ row) => body(key(row), value(row), loaded.options);
      for (let row = 0; row < columns[0].rows; row++) {
        const why = stage.take(row, call);
        if (!why) continue;
        stage.flush();
        reject(BigInt(row), why);
      }
      stage.flush();
    },
    finish: () => stage.finish(),
  };
  return { plugin: loaded.plugin, mapper };
}
