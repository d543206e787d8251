;; Scores a point for each 1,000 of an amount above the host's threshold.
(module $large
  (import "host" "threshold" (func $threshold (result i32)))
  (func (export "score") (param $account i32) (param $amount i32) (result i32)
    (if (result i32) (i32.gt_u (local.get $amount) (call $threshold))
      (then (i32.div_u (i32.sub (local.get $amount) (call $threshold)) (i32.const 1000)))
      (else (i32.const 0)))))
