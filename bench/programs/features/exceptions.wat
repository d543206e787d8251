;; Requests descend through up to eight calls, every other one with a finally
;; clause, and one in eight fails at the bottom. As in Kotlin and Dart, one tag
;; carries an object, and a handler tests its class and throws on what is not its own.
(type $Throwable (sub (struct (field $code i32))))
(type $FormatError (sub final $Throwable (struct (field i32) (field $position i32))))
(type $StateError (sub final $Throwable (struct (field i32) (field $cause (ref null $Throwable)))))
(tag $exception (param (ref $Throwable)))
(global $open (mut i32) (i32.const 0))

(func $check (param $value i32) (result i32)
  (if (i32.eqz (i32.and (local.get $value) (i32.const 7)))
    (then
      (if (i32.and (local.get $value) (i32.const 24))
        (then (throw $exception (struct.new $FormatError (local.get $value) (global.get $open)))))
      (throw $exception (struct.new $StateError (local.get $value) (ref.null none)))))
  (i32.mul (local.get $value) (i32.const 7)))

(func $descend (param $value i32) (param $depth i32) (result i32)
  (if (i32.eqz (local.get $depth)) (then (return (call $check (local.get $value)))))
  (i32.add (call $guarded (local.get $value) (i32.sub (local.get $depth) (i32.const 1))) (local.get $depth)))

(func $guarded (param $value i32) (param $depth i32) (result i32)
  (global.set $open (i32.add (global.get $open) (i32.const 1)))
  (block $finally (result exnref)
    (try_table (result i32) (catch_all_ref $finally) (call $descend (local.get $value) (local.get $depth)))
    (global.set $open (i32.sub (global.get $open) (i32.const 1)))
    (return))
  (global.set $open (i32.sub (global.get $open) (i32.const 1)))
  (throw_ref))

(func $parse (param $value i32) (result i32)
  (block $other (result (ref $Throwable))
    (block $caught (result (ref $Throwable))
      (try_table (catch $exception $caught) (return (call $descend (local.get $value) (call $random (i32.const 4)))))
      (unreachable))
    (return (struct.get $FormatError $position (br_on_cast_fail $other (ref $Throwable) (ref $FormatError)))))
  (throw $exception))

(func $serve (result i32)
  (block $caught (result (ref $Throwable))
    (try_table (catch $exception $caught) (return (call $parse (call $random (i32.const 1000000)))))
    (unreachable))
  (struct.get $Throwable $code))

(func $main (result i64) (local $i i32) (local $sum i64)
  (loop $requests
    (local.set $sum (call $mix (local.get $sum) (call $serve)))
    (br_if $requests (i32.lt_u (local.tee $i (i32.add (local.get $i) (i32.const 1))) (i32.const 5000000))))
  (call $mix (local.get $sum) (global.get $open)))
