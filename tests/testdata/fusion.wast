;; Instructions that the optimizer covers with one of the machine's.
(module
  (memory 1)
  (data (i32.const 0) "\ff\ff\ff\ff\ff\ff\ff\ff\05")
  (func (export "compare_as_value_and_branch") (param i32) (result i32 i32) (local i32)
    (local.set 1 (i64.lt_s (i64.load (local.get 0)) (i64.const 0)))
    (i32.store8 offset=32 (local.get 0) (local.get 1))
    (if (result i32) (local.get 1) (then (i32.const 10)) (else (i32.const 20)))
    (local.get 1))
  (func (export "byte_test_as_value_and_select") (param i32) (result i32 i32) (local i32)
    (local.tee 1 (i32.eqz (i32.load8_u (local.get 0))))
    (select (i32.const 10) (i32.const 20) (local.get 1))))

(assert_return (invoke "compare_as_value_and_branch" (i32.const 0)) (i32.const 10) (i32.const 1))
(assert_return (invoke "compare_as_value_and_branch" (i32.const 8)) (i32.const 20) (i32.const 0))
(assert_return (invoke "byte_test_as_value_and_select" (i32.const 8)) (i32.const 0) (i32.const 20))
(assert_return (invoke "byte_test_as_value_and_select" (i32.const 9)) (i32.const 1) (i32.const 10))
