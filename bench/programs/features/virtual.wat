;; Expression trees are evaluated through virtual methods and inspected with type
;; tests. As in Kotlin, an object points to its class's table of methods, and each
;; method casts its receiver.
(rec
  (type $Eval (func (param (ref $Expr) (ref $Ints)) (result i32)))
  (type $Apply (func (param (ref $Expr) i32 i32) (result i32)))
  (type $Ints (array (mut i32)))
  (type $Methods (sub (struct (field $eval (ref $Eval)))))
  (type $BinaryMethods (sub $Methods (struct (field (ref $Eval)) (field $apply (ref $Apply)))))
  (type $Expr (sub (struct (field $methods (ref $Methods)))))
  (type $Const (sub final $Expr (struct (field (ref $Methods)) (field $value i32))))
  (type $Var (sub final $Expr (struct (field (ref $Methods)) (field $slot i32))))
  (type $Binary (sub $Expr (struct (field $methods (ref $BinaryMethods)) (field $left (ref $Expr)) (field $right (ref $Expr)))))
  (type $Add (sub final $Binary (struct (field (ref $BinaryMethods)) (field (ref $Expr)) (field (ref $Expr)))))
  (type $Mul (sub final $Binary (struct (field (ref $BinaryMethods)) (field (ref $Expr)) (field (ref $Expr)))))
  (type $Mix (sub final $Binary (struct (field (ref $BinaryMethods)) (field (ref $Expr)) (field (ref $Expr)) (field $turn i32))))
  (type $List (array (mut anyref))))

(global $Const (ref $Methods) (struct.new $Methods (ref.func $Const.eval)))
(global $Var (ref $Methods) (struct.new $Methods (ref.func $Var.eval)))
(global $Add (ref $BinaryMethods) (struct.new $BinaryMethods (ref.func $Binary.eval) (ref.func $Add.apply)))
(global $Mul (ref $BinaryMethods) (struct.new $BinaryMethods (ref.func $Binary.eval) (ref.func $Mul.apply)))
(global $Mix (ref $BinaryMethods) (struct.new $BinaryMethods (ref.func $Binary.eval) (ref.func $Mix.apply)))

(func $Const.eval (type $Eval) (struct.get $Const $value (ref.cast (ref $Const) (local.get 0))))
(func $Var.eval (type $Eval) (array.get $Ints (local.get 1) (struct.get $Var $slot (ref.cast (ref $Var) (local.get 0)))))
(func $Binary.eval (type $Eval) (local $this (ref $Binary)) (local $operand (ref $Expr))
  (call_ref $Apply (local.tee $this (ref.cast (ref $Binary) (local.get 0)))
    (call_ref $Eval (local.tee $operand (struct.get $Binary $left (local.get $this))) (local.get 1)
      (struct.get $Methods $eval (struct.get $Expr $methods (local.get $operand))))
    (call_ref $Eval (local.tee $operand (struct.get $Binary $right (local.get $this))) (local.get 1)
      (struct.get $Methods $eval (struct.get $Expr $methods (local.get $operand))))
    (struct.get $BinaryMethods $apply (struct.get $Binary $methods (local.get $this)))))
(func $Add.apply (type $Apply) (i32.add (local.get 1) (local.get 2)))
(func $Mul.apply (type $Apply) (i32.mul (local.get 1) (i32.or (local.get 2) (i32.const 1))))
(func $Mix.apply (type $Apply)
  (i32.xor (local.get 1) (i32.rotl (local.get 2) (struct.get $Mix $turn (ref.cast (ref $Mix) (local.get 0))))))

(func $weigh (param $e (ref $Expr)) (result i32) (local $binary (ref $Binary))
  (if (ref.test (ref $Const) (local.get $e)) (then (return (i32.const 1))))
  (block $other (result (ref $Expr))
    (local.set $binary (br_on_cast_fail $other (ref $Expr) (ref $Binary) (local.get $e)))
    (return (i32.add (select (i32.const 5) (i32.const 3) (ref.test (ref $Mul) (local.get $e)))
      (i32.add (call $weigh (struct.get $Binary $left (local.get $binary)))
        (call $weigh (struct.get $Binary $right (local.get $binary)))))))
  (struct.get $Var $slot (ref.cast (ref $Var))))

(func $build (param $depth i32) (result (ref $Expr)) (local $left (ref $Expr)) (local $right (ref $Expr))
  (if (i32.le_s (local.get $depth) (i32.const 0))
    (then
      (if (call $random (i32.const 3)) (then (return (struct.new $Var (global.get $Var) (call $random (i32.const 8))))))
      (return (struct.new $Const (global.get $Const) (call $random (i32.const 1000))))))
  (local.set $left (call $build (i32.sub (local.get $depth) (i32.const 1))))
  (local.set $right (call $build (call $random (local.get $depth))))
  (block $mix
    (block $mul
      (block $add (br_table $mix $mul $add (call $random (i32.const 5))))
      (return (struct.new $Add (global.get $Add) (local.get $left) (local.get $right))))
    (return (struct.new $Mul (global.get $Mul) (local.get $left) (local.get $right))))
  (struct.new $Mix (global.get $Mix) (local.get $left) (local.get $right) (call $random (i32.const 32))))

(func $round (param $list (ref $List)) (param $vars (ref $Ints)) (result i32) (local $i i32) (local $sum i32) (local $e (ref $Expr))
  (loop $each
    (local.set $e (ref.cast (ref $Expr) (array.get $List (local.get $list) (local.get $i))))
    (local.set $sum (i32.add (i32.add (local.get $sum) (call $weigh (local.get $e)))
      (call_ref $Eval (local.get $e) (local.get $vars) (struct.get $Methods $eval (struct.get $Expr $methods (local.get $e))))))
    (array.set $Ints (local.get $vars) (i32.and (local.get $i) (i32.const 7)) (local.get $sum))
    (br_if $each (i32.lt_u (local.tee $i (i32.add (local.get $i) (i32.const 1))) (array.len (local.get $list)))))
  (local.get $sum))

(func $main (result i64) (local $list (ref $List)) (local $vars (ref $Ints)) (local $i i32) (local $sum i64)
  (local.set $list (array.new_default $List (i32.const 40)))
  (local.set $vars (array.new $Ints (i32.const 3) (i32.const 8)))
  (loop $fill
    (array.set $List (local.get $list) (local.get $i) (call $build (i32.const 6)))
    (br_if $fill (i32.lt_u (local.tee $i (i32.add (local.get $i) (i32.const 1))) (array.len (local.get $list)))))
  (loop $rounds
    (local.set $sum (call $mix (local.get $sum) (call $round (local.get $list) (local.get $vars))))
    (br_if $rounds (i32.lt_u (local.tee $i (i32.add (local.get $i) (i32.const 1))) (i32.const 50000))))
  (local.get $sum))
