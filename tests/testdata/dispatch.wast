;; A dispatch whose selector also waits on the operand stack, for the cases to use.
(module
  (memory 1)
  (data (i32.const 0) "\05\07\0b")

  (func (export "selector outlives the switch") (param $state i32) (result i32) (local $sum i32)
    (loop $dispatch (result i32)
      (local.get $state)
      (block $two (block $one (block $zero
        (br_table $zero $one $two (local.get $state)))
        (local.set $sum (i32.add (local.get $sum) (i32.const 100)))
        (local.set $state (i32.const 1))
        (br $dispatch))
        (local.set $sum (i32.add (local.get $sum) (i32.const 1000)))
        (local.set $state (i32.const 2))
        (br $dispatch))
      (i32.load8_u)
      (i32.add (local.get $sum))))

  (func (export "selector of a join") (param $state i32) (result i32)
    (if (i32.eq (local.get $state) (i32.const 9)) (then (local.set $state (i32.const 2))))
    (local.get $state)
    (block $rest (block $zero (br_table $zero $rest (local.get $state)))
      (return (i32.const -1)))
    (i32.mul (i32.const 3))))

(assert_return (invoke "selector outlives the switch" (i32.const 0)) (i32.const 1111))
(assert_return (invoke "selector outlives the switch" (i32.const 1)) (i32.const 1011))
(assert_return (invoke "selector outlives the switch" (i32.const 2)) (i32.const 11))
(assert_return (invoke "selector of a join" (i32.const 0)) (i32.const -1))
(assert_return (invoke "selector of a join" (i32.const 5)) (i32.const 15))
(assert_return (invoke "selector of a join" (i32.const 9)) (i32.const 6))
