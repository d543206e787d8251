;; An accumulator machine whose handlers pass control by tail calls, as clang
;; compiles musttail. Its program sums the lengths of Collatz sequences.
(type $Handler (func (param i32 i32 i64) (result i64)))
(table funcref (elem $load $store $const $add $addi $muli $andi $shri $jz $jnz $jump $halt))

;; An instruction is an opcode and an operand. The frame holds the start at 0,
;; the current number at 8, the length at 16 and the sum at 24.
(data (i32.const 256)
  "\00\00" ;; outer: load 0
  "\01\08" ;; store 8
  "\00\08" ;; inner: load 8
  "\04\ff" ;; addi -1
  "\08\20" ;; jz done
  "\00\10" ;; load 16
  "\04\01" ;; addi 1
  "\01\10" ;; store 16
  "\00\08" ;; load 8
  "\06\01" ;; andi 1
  "\09\0a" ;; jnz odd
  "\00\08" ;; load 8
  "\07\01" ;; shri 1
  "\01\08" ;; store 8
  "\0a\e8" ;; jump inner
  "\00\08" ;; odd: load 8
  "\05\03" ;; muli 3
  "\04\01" ;; addi 1
  "\01\08" ;; store 8
  "\0a\de" ;; jump inner
  "\00\18" ;; done: load 24
  "\05\1f" ;; muli 31
  "\03\10" ;; add 16
  "\01\18" ;; store 24
  "\02\00" ;; const 0
  "\01\10" ;; store 16
  "\00\00" ;; load 0
  "\04\ff" ;; addi -1
  "\01\00" ;; store 0
  "\09\c6" ;; jnz outer
  "\00\18" ;; load 24
  "\0b\00" ;; halt 0
)

(func $load (type $Handler) (param $pc i32) (param $frame i32) (param $acc i64) (result i64)
  (local.set $acc (i64.load (i32.add (local.get $frame) (i32.load8_u offset=1 (local.get $pc)))))
  (return_call_indirect (type $Handler) (local.tee $pc (i32.add (local.get $pc) (i32.const 2)))
    (local.get $frame) (local.get $acc) (i32.load8_u (local.get $pc))))
(func $store (type $Handler) (param $pc i32) (param $frame i32) (param $acc i64) (result i64)
  (i64.store (i32.add (local.get $frame) (i32.load8_u offset=1 (local.get $pc))) (local.get $acc))
  (return_call_indirect (type $Handler) (local.tee $pc (i32.add (local.get $pc) (i32.const 2)))
    (local.get $frame) (local.get $acc) (i32.load8_u (local.get $pc))))
(func $const (type $Handler) (param $pc i32) (param $frame i32) (param $acc i64) (result i64)
  (local.set $acc (i64.load8_s offset=1 (local.get $pc)))
  (return_call_indirect (type $Handler) (local.tee $pc (i32.add (local.get $pc) (i32.const 2)))
    (local.get $frame) (local.get $acc) (i32.load8_u (local.get $pc))))
(func $add (type $Handler) (param $pc i32) (param $frame i32) (param $acc i64) (result i64)
  (local.set $acc (i64.add (local.get $acc) (i64.load (i32.add (local.get $frame) (i32.load8_u offset=1 (local.get $pc))))))
  (return_call_indirect (type $Handler) (local.tee $pc (i32.add (local.get $pc) (i32.const 2)))
    (local.get $frame) (local.get $acc) (i32.load8_u (local.get $pc))))
(func $addi (type $Handler) (param $pc i32) (param $frame i32) (param $acc i64) (result i64)
  (local.set $acc (i64.add (local.get $acc) (i64.load8_s offset=1 (local.get $pc))))
  (return_call_indirect (type $Handler) (local.tee $pc (i32.add (local.get $pc) (i32.const 2)))
    (local.get $frame) (local.get $acc) (i32.load8_u (local.get $pc))))
(func $muli (type $Handler) (param $pc i32) (param $frame i32) (param $acc i64) (result i64)
  (local.set $acc (i64.mul (local.get $acc) (i64.load8_s offset=1 (local.get $pc))))
  (return_call_indirect (type $Handler) (local.tee $pc (i32.add (local.get $pc) (i32.const 2)))
    (local.get $frame) (local.get $acc) (i32.load8_u (local.get $pc))))
(func $andi (type $Handler) (param $pc i32) (param $frame i32) (param $acc i64) (result i64)
  (local.set $acc (i64.and (local.get $acc) (i64.load8_s offset=1 (local.get $pc))))
  (return_call_indirect (type $Handler) (local.tee $pc (i32.add (local.get $pc) (i32.const 2)))
    (local.get $frame) (local.get $acc) (i32.load8_u (local.get $pc))))
(func $shri (type $Handler) (param $pc i32) (param $frame i32) (param $acc i64) (result i64)
  (local.set $acc (i64.shr_u (local.get $acc) (i64.load8_s offset=1 (local.get $pc))))
  (return_call_indirect (type $Handler) (local.tee $pc (i32.add (local.get $pc) (i32.const 2)))
    (local.get $frame) (local.get $acc) (i32.load8_u (local.get $pc))))
(func $jz (type $Handler) (param $pc i32) (param $frame i32) (param $acc i64) (result i64)
  (if (i64.eqz (local.get $acc))
    (then (return_call $jump (local.get $pc) (local.get $frame) (local.get $acc))))
  (return_call_indirect (type $Handler) (local.tee $pc (i32.add (local.get $pc) (i32.const 2)))
    (local.get $frame) (local.get $acc) (i32.load8_u (local.get $pc))))
(func $jnz (type $Handler) (param $pc i32) (param $frame i32) (param $acc i64) (result i64)
  (if (i64.ne (local.get $acc) (i64.const 0))
    (then (return_call $jump (local.get $pc) (local.get $frame) (local.get $acc))))
  (return_call_indirect (type $Handler) (local.tee $pc (i32.add (local.get $pc) (i32.const 2)))
    (local.get $frame) (local.get $acc) (i32.load8_u (local.get $pc))))
(func $jump (type $Handler) (param $pc i32) (param $frame i32) (param $acc i64) (result i64)
  (return_call_indirect (type $Handler) (local.tee $pc (i32.add (local.get $pc) (i32.load8_s offset=1 (local.get $pc))))
    (local.get $frame) (local.get $acc) (i32.load8_u (local.get $pc))))
(func $halt (type $Handler) (local.get 2))

(func $main (result i64)
  (i64.store (i32.const 1024) (i64.const 150000))
  (call_indirect (type $Handler) (i32.const 256) (i32.const 1024) (i64.const 0) (i32.load8_u (i32.const 256))))
