// The `reducer` interface. `host build` writes the module that exports it.

/** @import { Marked } from "../millrace.js" */
/** @import { Reader } from "../read.js" */
/** @import { RecordType } from "./stage.js" */
import { next } from "millrace:plugin/groups@0.1.0";
import { loadPlugin } from "./plugin.js";
import { Failure, Stage, excerpt } from "./stage.js";

/**
 * One batch of sorted records. `edges` has where each group starts and the batch ends, last first.
 * @typedef {{ key: Reader, value: Reader, tag: Reader, edges: number[] }} Pulled
 */

/** The `Values` of one key, which pulls batches for as long as the group goes on. */
class Group {
  ended = false;
  /** Its first key, once that has been read. */
  key = undefined;

  constructor(/** @type {Pulled} */ batch, /** @type {() => Pulled | undefined} */ pull) {
    this.pull = pull;
    this.first = this.batch = batch;
    this.start = this.row = batch.edges.pop() ?? 0;
    this.end = batch.edges[batch.edges.length - 1];
  }

  /** Drops the rows that are left in this batch, and says whether the group goes on in the next. */
  advance() {
    const following = this.ended || this.batch.edges.length > 1 ? undefined : this.pull();
    this.batch = following ?? this.batch;
    this.row = 0;
    this.end = following?.edges.at(-1) ?? 0;
    this.ended = this.end === 0;
    return !this.ended;
  }

  [Symbol.iterator]() {
    return this;
  }

  next() {
    const done = this.row === this.end && !this.advance();
    return { done, value: done ? undefined : this.batch.value(this.row++) };
  }

  *entries() {
    for (const value of this) yield { key: this.batch.key(this.row - 1), value, tag: this.batch.tag(this.row - 1) };
  }
}

/** @type {(body: Marked, ...about: string[]) => object} */
export function load(body, ...about) {
  const loaded = loadPlugin("reducer", body, about);
  /** @type {string[]} */
  let tags = [];
  /** @type {Pulled | undefined} */
  let latest;
  /** @type {Stage<Group>} */
  const stage = new Stage(loaded, (message, group) => {
    // The host knows only its latest batch, which may have none of the group's rows.
    if (group && group.first === latest) return new Failure(message, group.start);
    return new Failure(group ? `key ${excerpt(group.key)}: ${message}` : message, undefined);
  });

  function pull() {
    const batch = next();
    if (!batch) return (latest = undefined);
    const [key, value] = stage.readers(batch.columns, batch.buffers);
    const edges = [...batch.starts, batch.columns[0].rows].reverse();
    return (latest = { key, value, tag: (row) => tags[batch.inputs[row]], edges });
  }

  const call = (/** @type {Group} */ group) => body((group.key = group.first.key(group.start)), group, loaded.options);
  const reducer = {
    /** @type {(input: RecordType, tags: string[]) => object} */
    open(input, given) {
      tags = given;
      return stage.open(input);
    },
    reduce() {
      for (pull(); latest;) {
        const group = new Group(latest, pull);
        const why = stage.take(group, call);
        if (why) throw stage.blame(why, group);
        while (group.advance());
        if (group.first !== latest) stage.flush();
      }
    },
    finish: () => stage.finish(),
  };
  return { plugin: loaded.plugin, reducer };
}
