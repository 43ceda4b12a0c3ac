;; Grows two tables without end as it starts.
(component
  (core module $hoard
    (table $first 0 funcref)
    (table $second 0 funcref)
    (func $grow
      (loop $again
        (drop (table.grow $first (ref.null func) (i32.const 100000)))
        (drop (table.grow $second (ref.null func) (i32.const 100000)))
        (br $again)))
    (start $grow))
  (core instance (instantiate $hoard))
  (instance $nothing)
  (export "millrace:plugin/plugin@0.1.0" (instance $nothing))
  (export "millrace:plugin/mapper@0.1.0" (instance $nothing)))
