(module
  (memory 1)

  ;; Shifted operands, a fused multiplication and a constant from the pool.
  (func $hash (param $at i32) (param $end i32) (param $h i64) (result i64)
    (loop
      (local.set $h (i64.add (local.get $h) (i64.mul (i64.load (local.get $at)) (i64.const 0xc2b2ae3d27d4eb4f))))
      (local.set $h (i64.xor (local.get $h) (i64.shr_u (local.get $h) (i64.const 29))))
      (br_if 0 (i32.lt_u (local.tee $at (i32.add (local.get $at) (i32.const 8))) (local.get $end))))
    (local.get $h))

  ;; The fields of a node share one sum and load in pairs, and the test of its link is the branch.
  (func $walk (param $node i32) (result i32) (local $sum i32)
    (loop
      (i32.store offset=8 (local.get $node)
        (local.tee $sum (i32.add (i32.sub (i32.load offset=12 (local.get $node)) (i32.load offset=8 (local.get $node))) (local.get $sum))))
      (br_if 0 (local.tee $node (i32.load offset=4 (local.get $node)))))
    (local.get $sum))

  ;; Bit fields, a test of one bit, and a choice of zero.
  (func $scan (param $at i32) (result i32) (local $byte i32) (local $run i32)
    (loop
      (local.set $byte (i32.load8_u (local.get $at)))
      (local.set $run (select (i32.const 0)
        (i32.add (local.get $run) (i32.and (i32.shr_u (local.get $byte) (i32.const 2)) (i32.const 7)))
        (i32.eq (local.get $byte) (i32.const 0x8a))))
      (local.set $at (i32.add (local.get $at) (i32.const 1)))
      (br_if 0 (i32.and (local.get $byte) (i32.const 0x80))))
    (local.get $run))

  (func $axpy (param $x i32) (param $y i32) (param $n i32) (param $a v128)
    (loop
      (v128.store (local.get $y) (f32x4.add (v128.load (local.get $y)) (f32x4.mul (local.get $a) (v128.load (local.get $x)))))
      (local.set $x (i32.add (local.get $x) (i32.const 16)))
      (local.set $y (i32.add (local.get $y) (i32.const 16)))
      (br_if 0 (local.tee $n (i32.sub (local.get $n) (i32.const 1))))))

  (func $fib (param $n i32) (result i32)
    (if (result i32) (i32.lt_u (local.get $n) (i32.const 2))
      (then (local.get $n))
      (else (i32.add (call $fib (i32.sub (local.get $n) (i32.const 1))) (call $fib (i32.sub (local.get $n) (i32.const 2))))))))
