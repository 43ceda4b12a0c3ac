import assert from "node:assert/strict";
import test from "node:test";
import words from "./plugin.js";

test("short words are left out", () => {
  assert.deepEqual([...words(0n, "a mill", { minLength: 4 })], [["mill", 1]]);
});
