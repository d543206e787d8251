;; Threads contend for a counter, a maximum and a mutex that guards a histogram.
;; A driver calls "work" on each thread with its number, and then prints "checksum".
(import "env" "memory" (memory 1 1 shared))
(global $counter i32 (i32.const 0))
(global $maximum i32 (i32.const 64))
(global $mutex i32 (i32.const 128)) ;; 0 free, 1 held, 2 held and awaited

(func $lock (local $spins i32)
  (loop $spin
    (br_if 1 (i32.eqz (i32.atomic.rmw.cmpxchg (global.get $mutex) (i32.const 0) (i32.const 1))))
    (br_if $spin (i32.lt_u (local.tee $spins (i32.add (local.get $spins) (i32.const 1))) (i32.const 100))))
  (loop $sleep
    (br_if 1 (i32.eqz (i32.atomic.rmw.xchg (global.get $mutex) (i32.const 2))))
    (drop (memory.atomic.wait32 (global.get $mutex) (i32.const 2) (i64.const -1)))
    (br $sleep)))

(func $unlock
  (if (i32.eq (i32.atomic.rmw.xchg (global.get $mutex) (i32.const 0)) (i32.const 2))
    (then (drop (memory.atomic.notify (global.get $mutex) (i32.const 1))))))

(func $raise (param $value i32) (local $seen i32)
  (loop $retry
    (br_if 1 (i32.ge_u (local.tee $seen (i32.atomic.load (global.get $maximum))) (local.get $value)))
    (br_if $retry (i32.ne (local.get $seen) (i32.atomic.rmw.cmpxchg (global.get $maximum) (local.get $seen) (local.get $value))))))

(func $step (param $value i32) (local $bin i32)
  (drop (i64.atomic.rmw.add (global.get $counter) (i64.extend_i32_u (local.get $value))))
  (call $raise (local.get $value))
  (if (i32.eqz (i32.shr_u (local.get $value) (i32.const 30)))
    (then
      (call $lock)
      (local.set $bin (i32.and (i32.shr_u (local.get $value) (i32.const 20)) (i32.const 0xf8)))
      (i64.store offset=256 (local.get $bin) (i64.add (i64.load offset=256 (local.get $bin)) (i64.const 1)))
      (call $unlock))))

(func (export "work") (param $state i32) (local $i i32)
  (loop $steps
    (call $step (local.tee $state (i32.add (i32.mul (local.get $state) (i32.const 1664525)) (i32.const 1013904223))))
    (br_if $steps (i32.lt_u (local.tee $i (i32.add (local.get $i) (i32.const 1))) (i32.const 4000000)))))

(func (export "checksum") (result i64) (local $at i32) (local $sum i64)
  (loop $words
    (local.set $sum (i64.add (i64.mul (local.get $sum) (i64.const 1000003)) (i64.load (local.get $at))))
    (br_if $words (i32.lt_u (local.tee $at (i32.add (local.get $at) (i32.const 8))) (i32.const 512))))
  (local.get $sum))
