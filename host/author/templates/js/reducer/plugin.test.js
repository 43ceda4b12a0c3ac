import assert from "node:assert/strict";
import test from "node:test";
import frequent from "./plugin.js";

test("rare words are left out", () => {
  assert.deepEqual([...frequent("mill", [1n, 2n], { atLeast: 2 })], [["mill", 3n]]);
  assert.deepEqual([...frequent("race", [1n], { atLeast: 2 })], []);
});
