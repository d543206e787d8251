;; Complains of a payment of nothing, and then divides by it.
(module $careless
  (import "host" "log" (func $log (param i32 i32)))
  (memory 1)
  (data (i32.const 0) "a payment of nothing")
  (func $score (export "score") (param $account i32) (param $amount i32) (result i32)
    (if (i32.eqz (local.get $amount)) (then (call $log (i32.const 0) (i32.const 20))))
    (i32.div_u (i32.const 100) (local.get $amount))))
