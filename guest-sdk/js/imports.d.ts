// The parts of `wit/host.wit` that the SDK imports, as componentize-js binds them.

declare module "millrace:plugin/context@0.1.0" {
  export function count(name: string, amount: bigint): void;
  export function lookup(name: string, offset: bigint, length: number): Uint8Array | undefined;
  export function openOutput(name: string, records: import("./src/guest/stage.js").RecordType): number;
}

declare module "millrace:plugin/emitter@0.1.0" {
  type Column = import("./src/read.js").Column;
  export function emit(target: number, columns: Column[], buffers: Uint8Array[], offsets: BigUint64Array): void;
  export function reject(at: bigint, reason: string): void;
}

declare module "millrace:plugin/groups@0.1.0" {
  type Column = import("./src/read.js").Column;
  type GroupBatch = { columns: Column[]; buffers: Uint8Array[]; starts: Uint32Array; inputs: Uint16Array };
  export function next(): GroupBatch | undefined;
}
