(module
  (import "host" "log" (func $log (param i32)))
  (memory 1)
  (func $sum (param $p i32) (param $end i32) (result i64) (local $sum i64)
    (loop
      (local.set $sum (i64.add (local.get $sum) (i64.load (local.get $p))))
      (br_if 0 (i32.ne (local.tee $p (i32.add (local.get $p) (i32.const 8))) (local.get $end))))
    (local.get $sum))
  (func $swap (param $n i32) (param $a i64) (param $b i64) (result i64)
    (loop
      (local.get $a) (local.set $a (local.get $b)) (local.set $b)
      (br_if 0 (local.tee $n (i32.sub (local.get $n) (i32.const 1)))))
    (local.get $a))
  ;; Only the path that calls may touch the frame.
  (func $rare_call (param $p i32) (param $end i32)
    (loop
      (if (i32.load (local.get $p)) (then (call $log (local.get $p))))
      (br_if 0 (i32.ne (local.tee $p (i32.add (local.get $p) (i32.const 4))) (local.get $end)))))
  ;; The call in the outer loop must cost the inner one nothing.
  (func $nested (param $rows i32) (param $columns i32) (param $p i32) (param $scale f64) (result f64)
    (local $i i32) (local $row f64) (local $total f64)
    (loop
      (local.set $i (local.get $columns))
      (local.set $row (f64.const 0))
      (loop
        (local.set $row (f64.add (local.get $row) (f64.mul (f64.load (local.get $p)) (local.get $scale))))
        (local.set $p (i32.add (local.get $p) (i32.const 8)))
        (br_if 0 (local.tee $i (i32.sub (local.get $i) (i32.const 1)))))
      (call $log (i32.div_u (local.get $p) (local.get $rows)))
      (local.set $total (f64.max (local.get $total) (local.get $row)))
      (br_if 0 (local.tee $rows (i32.sub (local.get $rows) (i32.const 1)))))
    (local.get $total))
  ;; A resumable function whose loop goes through its dispatch.
  (func $dispatch (param $pc i32) (param $n i32) (result i32)
    (loop $dispatch
      (block $done (block $body (block $test (block $start
        (br_table $start $test $body $done (local.get $pc)))
        (local.set $n (i32.load (local.get $n))))
        (if (i32.eqz (local.get $n)) (then (local.set $pc (i32.const 3)) (br $dispatch))))
        (local.set $n (i32.load offset=4 (local.get $n)))
        (local.set $pc (i32.const 1))
        (br $dispatch)))
    (local.get $n)))
