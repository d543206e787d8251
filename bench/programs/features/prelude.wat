;; The fields that precede those of each WASI program here. The program defines
;; $main, whose result is printed as its checksum.
(import "wasi_snapshot_preview1" "fd_write" (func $fd_write (param i32 i32 i32 i32) (result i32)))
(memory (export "memory") 1)
(data (i32.const 0) "\20\00\00\00\11\00\00\00") ;; an I/O vector: 17 bytes at 32
(data (i32.const 16) "0123456789abcdef................\n")

(func (export "_start") (local $sum i64) (local $i i32)
  (local.set $sum (call $main))
  (loop $digits
    (local.set $sum (i64.rotl (local.get $sum) (i64.const 4)))
    (i32.store8 offset=32 (local.get $i)
      (i32.load8_u offset=16 (i32.and (i32.wrap_i64 (local.get $sum)) (i32.const 15))))
    (br_if $digits (i32.lt_u (local.tee $i (i32.add (local.get $i) (i32.const 1))) (i32.const 16))))
  (drop (call $fd_write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 8))))

(func $mix (param $sum i64) (param $value i32) (result i64)
  (i64.add (i64.mul (local.get $sum) (i64.const 1000003)) (i64.extend_i32_u (local.get $value))))

;; $random returns a number below $bound.
(global $seed (mut i64) (i64.const 1))
(func $random (param $bound i32) (result i32)
  (global.set $seed (i64.add (i64.mul (global.get $seed) (i64.const 6364136223846793005)) (i64.const 1442695040888963407)))
  (i32.rem_u (i32.wrap_i64 (i64.shr_u (global.get $seed) (i64.const 33))) (local.get $bound)))
