;; Allocates 10 GB, counting the bytes of fields alone, while 10 MB stay alive.
;; A message is a list of 16 cells, each with 16 bytes and an array of 240. One
;; message in 16 replaces the oldest of the 2,500 that are kept.
(type $Words (array (mut i64)))
(type $Cell (struct (field $id i64) (field $words (ref $Words)) (field $next (ref null $Cell))))
(type $Messages (array (mut (ref null $Cell))))
(global $kept (ref $Messages) (array.new_default $Messages (i32.const 2500)))

(func $message (param $id i32) (result (ref null $Cell)) (local $list (ref null $Cell)) (local $i i32)
  (loop $cells
    (local.set $list (struct.new $Cell (i64.extend_i32_u (local.get $i))
      (array.new $Words (i64.extend_i32_u (local.get $id)) (i32.const 30)) (local.get $list)))
    (br_if $cells (i32.lt_u (local.tee $i (i32.add (local.get $i) (i32.const 1))) (i32.const 16))))
  (local.get $list))

(func $digest (param $list (ref null $Cell)) (result i32) (local $sum i64)
  (block $done
    (loop $cells
      (local.set $sum (i64.add (local.get $sum)
        (array.get $Words (struct.get $Cell $words (br_on_null $done (local.get $list)))
          (i32.wrap_i64 (struct.get $Cell $id (local.get $list))))))
      (local.set $list (struct.get $Cell $next (local.get $list)))
      (br $cells)))
  (i32.wrap_i64 (local.get $sum)))

(func $handle (param $id i32) (result i32) (local $message (ref null $Cell)) (local $slot i32)
  (local.set $message (call $message (local.get $id)))
  (if (i32.and (local.get $id) (i32.const 15)) (then (return (call $digest (local.get $message)))))
  (local.set $slot (i32.rem_u (i32.shr_u (local.get $id) (i32.const 4)) (array.len (global.get $kept))))
  (call $digest (array.get $Messages (global.get $kept) (local.get $slot)))
  (array.set $Messages (global.get $kept) (local.get $slot) (local.get $message)))

(func $main (result i64) (local $i i32) (local $sum i64)
  (loop $messages
    (local.set $sum (call $mix (local.get $sum) (call $handle (local.get $i))))
    (br_if $messages (i32.lt_u (local.tee $i (i32.add (local.get $i) (i32.const 1))) (i32.const 2450000))))
  (local.get $sum))
