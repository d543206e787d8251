(module $guest
  (import "host" "progress" (func $progress (param i64)))
  (import "wasi_snapshot_preview1" "fd_write" (func $fd_write (param i32 i32 i32 i32) (result i32)))

  (memory 1)
  (data (i32.const 0) "\10\00\00\00\15\00\00\00") ;; the address and length of the text
  (data (i32.const 16) "hello from the guest\n")

  (func $greet (export "_start")
    (drop (call $fd_write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 8))))

  (func $gcd (export "gcd") (param $a i64) (param $b i64) (result i64)
    (local $rest i64)
    (loop $next
      (local.set $rest (i64.rem_u (local.get $a) (local.get $b)))
      (call $progress (local.get $rest))
      (local.set $a (local.get $b))
      (local.set $b (local.get $rest))
      (br_if $next (i64.ne (local.get $b) (i64.const 0))))
    (local.get $a))

  (func $spin (export "spin")
    (loop $forever (br $forever))))
