;; Scores five points if an account pays the same amount twice in a row. It keeps
;; each account's last amount in its memory.
(module $repeat
  (memory 1)
  (func (export "score") (param $account i32) (param $amount i32) (result i32)
    (local $place i32)
    (local.set $place (i32.shl (local.get $account) (i32.const 2)))
    (i32.mul (i32.const 5) (i32.eq (i32.load (local.get $place)) (local.get $amount)))
    (i32.store (local.get $place) (local.get $amount))))
