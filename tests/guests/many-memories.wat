;; Eight memories of 32 MiB: each is within a limit of 64 MiB, and together they are not.
(component
  (core module $hoard (memory 512))
  (core instance (instantiate $hoard)) (core instance (instantiate $hoard))
  (core instance (instantiate $hoard)) (core instance (instantiate $hoard))
  (core instance (instantiate $hoard)) (core instance (instantiate $hoard))
  (core instance (instantiate $hoard)) (core instance (instantiate $hoard))
  (instance $nothing)
  (export "millrace:plugin/plugin@0.1.0" (instance $nothing))
  (export "millrace:plugin/mapper@0.1.0" (instance $nothing)))
