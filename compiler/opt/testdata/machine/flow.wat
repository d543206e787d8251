;; Jumps that give way to the code they lead to.
(module
  (memory 1)
  (global $sp (mut i32) (i32.const 0))
  (func $tested_at_the_top (param $p i32) (param $end i32)
    (block $done
      (loop $next
        (br_if $done (i32.ge_u (local.get $p) (local.get $end)))
        (global.set $sp (i32.add (global.get $sp) (i32.load (local.get $p))))
        (local.set $p (i32.add (local.get $p) (i32.const 4)))
        (br $next))))
  (func $interpreter (param $pc i32) (result i32) (local $x i32)
    (loop $next
      (block $halt
        (block $negate
          (block $double
            (block $increment
              (br_table $increment $double $negate $halt
                (i32.load8_u (local.tee $pc (i32.add (local.get $pc) (i32.const 1))))))
            (local.set $x (i32.add (local.get $x) (i32.const 1)))
            (br $next))
          (local.set $x (i32.shl (local.get $x) (i32.const 1)))
          (br $next))
        (local.set $x (i32.xor (local.get $x) (i32.const -1)))
        (br $next)))
    (local.get $x)))
