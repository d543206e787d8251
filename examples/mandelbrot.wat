;; Draws the Mandelbrot set in text. Nearly all of the time goes to the loop in
;; $escape_time, for the points inside the set.
;;
;;   wasmjit run examples/mandelbrot.wat --perf
(module $mandelbrot
  (import "wasi_snapshot_preview1" "fd_write"
    (func $fd_write (param $fd i32) (param $vectors i32) (param $count i32) (param $written i32) (result i32)))

  ;; 0: the shades   16: a buffer's address and length   24: bytes written   32: one row of text
  (memory (export "memory") 1)
  (data (i32.const 0) " .,:-=+*%#")

  (global $columns i32 (i32.const 72))
  (global $rows i32 (i32.const 23))
  (global $limit i32 (i32.const 700_000))

  ;; Counts the steps of z = z*z + c until |z| exceeds 2, up to $limit.
  (func $escape_time (param $cx f64) (param $cy f64) (result i32)
    (local $x f64) (local $y f64) (local $xx f64) (local $yy f64) (local $steps i32)
    (loop $step
      (local.set $y (f64.add (f64.mul (f64.add (local.get $x) (local.get $x)) (local.get $y)) (local.get $cy)))
      (local.set $x (f64.add (f64.sub (local.get $xx) (local.get $yy)) (local.get $cx)))
      (local.set $xx (f64.mul (local.get $x) (local.get $x)))
      (local.set $yy (f64.mul (local.get $y) (local.get $y)))
      (local.set $steps (i32.add (local.get $steps) (i32.const 1)))
      (br_if $step
        (i32.and
          (f64.le (f64.add (local.get $xx) (local.get $yy)) (f64.const 4))
          (i32.lt_u (local.get $steps) (global.get $limit)))))
    (local.get $steps))

  ;; Picks a character: one shade darker each time the steps double.
  (func $shade (param $steps i32) (result i32)
    (local $level i32)
    (local.set $level (i32.sub (i32.const 31) (i32.clz (i32.shr_u (i32.add (local.get $steps) (i32.const 1)) (i32.const 1)))))
    (i32.load8_u (select (local.get $level) (i32.const 9) (i32.lt_u (local.get $level) (i32.const 9)))))

  (func $print (param $address i32) (param $length i32)
    (i32.store (i32.const 16) (local.get $address))
    (i32.store (i32.const 20) (local.get $length))
    (drop (call $fd_write (i32.const 1) (i32.const 16) (i32.const 1) (i32.const 24))))

  (func $draw_row (param $cy f64)
    (local $column i32)
    (loop $next
      (i32.store8 offset=32 (local.get $column)
        (call $shade
          (call $escape_time
            (f64.sub (f64.div (f64.convert_i32_s (local.get $column)) (f64.const 26)) (f64.const 2.1))
            (local.get $cy))))
      (local.set $column (i32.add (local.get $column) (i32.const 1)))
      (br_if $next (i32.lt_u (local.get $column) (global.get $columns))))
    (i32.store8 offset=32 (local.get $column) (i32.const 10)) ;; a newline
    (call $print (i32.const 32) (i32.add (local.get $column) (i32.const 1))))

  (func $main (export "_start")
    (local $row i32)
    (loop $next
      (call $draw_row (f64.div (f64.convert_i32_s (i32.sub (local.get $row) (i32.const 11))) (f64.const 10)))
      (local.set $row (i32.add (local.get $row) (i32.const 1)))
      (br_if $next (i32.lt_u (local.get $row) (global.get $rows))))))
