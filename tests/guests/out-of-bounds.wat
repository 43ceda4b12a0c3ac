;; Reads the first byte past its memory as it starts, after growing it onto huge pages.
(component
  (core module $peek
    (memory 1)
    (func $peek
      (drop (memory.grow (i32.const 100)))
      (i32.store8 (i32.const 0) (i32.load8_u (i32.mul (memory.size) (i32.const 65536)))))
    (start $peek))
  (core instance (instantiate $peek))
  (instance $nothing)
  (export "millrace:plugin/plugin@0.1.0" (instance $nothing))
  (export "millrace:plugin/mapper@0.1.0" (instance $nothing)))
