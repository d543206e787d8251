;; Running out of stack is a trap, whatever the size of the frames, and leaves the instance usable.
(module
  (import "spectest" "print" (func $host))
  (table funcref (elem $indirect))
  (func $plain (export "plain") (call $plain))
  (func $indirect (export "indirect") (call_indirect (i32.const 0)))
  (func $with_host (export "with host") (call $host) (call $with_host))
  (func $sum (export "sum") (param i64) (result i64)
    (if (result i64) (i64.eqz (local.get 0))
      (then (i64.const 0))
      (else (i64.add (local.get 0) (call $sum (i64.sub (local.get 0) (i64.const 1)))))))
)
(assert_exhaustion (invoke "plain") "call stack exhausted")
(assert_exhaustion (invoke "indirect") "call stack exhausted")
(assert_exhaustion (invoke "with host") "call stack exhausted")
(assert_exhaustion (invoke "sum" (i64.const -1)) "call stack exhausted")
(assert_return (invoke "sum" (i64.const 1000)) (i64.const 0x7a314))

;; Operands make this frame larger than 64 KiB, and no optimizer can drop them.
(module
  (type $take (func (param
    v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128
    v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128
    v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128
    v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128
    v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128
    v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128)))
  (func $many (result
    v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128
    v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128
    v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128
    v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128
    v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128
    v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128 v128)
    (global.get 0) (global.get 0) (global.get 0) (global.get 0) (global.get 0) (global.get 0) (global.get 0)
    (global.get 0) (global.get 0) (global.get 0) (global.get 0) (global.get 0) (global.get 0) (global.get 0)
    (global.get 0) (global.get 0) (global.get 0) (global.get 0) (global.get 0) (global.get 0) (global.get 0)
    (global.get 0) (global.get 0) (global.get 0) (global.get 0) (global.get 0) (global.get 0) (global.get 0)
    (global.get 0) (global.get 0) (global.get 0) (global.get 0) (global.get 0) (global.get 0) (global.get 0)
    (global.get 0) (global.get 0) (global.get 0) (global.get 0) (global.get 0) (global.get 0) (global.get 0)
    (global.get 0) (global.get 0) (global.get 0) (global.get 0) (global.get 0) (global.get 0) (global.get 0)
    (global.get 0) (global.get 0) (global.get 0) (global.get 0) (global.get 0) (global.get 0) (global.get 0)
    (global.get 0) (global.get 0) (global.get 0) (global.get 0) (global.get 0) (global.get 0) (global.get 0)
    (global.get 0) (global.get 0) (global.get 0) (global.get 0) (global.get 0) (global.get 0) (global.get 0)
    (global.get 0) (global.get 0) (global.get 0) (global.get 0) (global.get 0) (global.get 0) (global.get 0)
    (global.get 0) (global.get 0) (global.get 0) (global.get 0) (global.get 0) (global.get 0) (global.get 0)
    (global.get 0) (global.get 0) (global.get 0) (global.get 0) (global.get 0) (global.get 0) (global.get 0)
    (global.get 0) (global.get 0) (global.get 0) (global.get 0) (global.get 0) (global.get 0) (global.get 0)
    (global.get 0) (global.get 0) (global.get 0) (global.get 0) (global.get 0) (global.get 0) (global.get 0)
    (global.get 0) (global.get 0) (global.get 0) (global.get 0) (global.get 0) (global.get 0) (global.get 0)
    (global.get 0) (global.get 0) (global.get 0) (global.get 0) (global.get 0) (global.get 0) (global.get 0)
    (global.get 0) (global.get 0) (global.get 0) (global.get 0) (global.get 0) (global.get 0) (global.get 0)
    (global.get 0) (global.get 0))
  (global (mut v128) (v128.const i64x2 1 2))
  (global $sum (mut i64) (i64.const 0))
  (func $take (type $take)
    (global.set $sum (i64.add (global.get $sum) (i64x2.extract_lane 1 (i64x2.add (local.get 0) (local.get 127))))))
  (func $huge (export "huge") (param i32) (result i64)
    (call $many) (call $many) (call $many) (call $many) (call $many) (call $many) (call $many) (call $many)
    (call $many) (call $many) (call $many) (call $many) (call $many) (call $many) (call $many) (call $many)
    (call $many) (call $many) (call $many) (call $many) (call $many) (call $many) (call $many) (call $many)
    (call $many) (call $many) (call $many) (call $many) (call $many) (call $many) (call $many) (call $many)
    (call $many) (call $many) (call $many) (call $many)
    (if (local.get 0) (then (drop (call $huge (i32.sub (local.get 0) (i32.const 1))))))
    (call $take) (call $take) (call $take) (call $take) (call $take) (call $take) (call $take) (call $take)
    (call $take) (call $take) (call $take) (call $take) (call $take) (call $take) (call $take) (call $take)
    (call $take) (call $take) (call $take) (call $take) (call $take) (call $take) (call $take) (call $take)
    (call $take) (call $take) (call $take) (call $take) (call $take) (call $take) (call $take) (call $take)
    (call $take) (call $take) (call $take) (call $take)
    (global.get $sum))
)
(assert_return (invoke "huge" (i32.const 3)) (i64.const 576))
(assert_exhaustion (invoke "huge" (i32.const -1)) "call stack exhausted")
(assert_return (invoke "huge" (i32.const 0)) (i64.const 720))

;; The most locals that a function may have, which only the binary format says briefly:
;; (func $f (export "f") (param i32) (result i64) (local v128 ... v128)
;;   (if (local.get 0) (then (drop (call $f (i32.sub (local.get 0) (i32.const 1))))))
;;   (i64x2.extract_lane 1 (local.get 49999)))
(module binary
  "\00asm\01\00\00\00"
  "\01\06\01\60\01\7f\01\7e" "\03\02\01\00" "\07\05\01\01f\00\00"
  "\0a\1c\01\1a" "\01\cf\86\03\7b"
  "\20\00\04\40\20\00\41\01\6b\10\00\1a\0b"
  "\20\cf\86\03\fd\1d\01\0b"
)
(assert_return (invoke "f" (i32.const 2)) (i64.const 0))
(assert_exhaustion (invoke "f" (i32.const -1)) "call stack exhausted")
