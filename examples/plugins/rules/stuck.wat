;; Never returns for account 99.
(module $stuck
  (func (export "score") (param $account i32) (param $amount i32) (result i32)
    (loop $forever (br_if $forever (i32.eq (local.get $account) (i32.const 99))))
    (i32.const 0)))
