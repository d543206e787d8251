;; Binary trees of many depths are built, walked and dropped beside one that stays.
;; Objects have Dart's header: a class id and an identity hash.
(type $Object (sub (struct (field $class i32) (field $hash (mut i32)))))
(type $Tree (sub final $Object (struct (field i32) (field (mut i32))
  (field $left (ref null $Tree)) (field $right (ref null $Tree)))))

(func $build (param $depth i32) (result (ref $Tree))
  (if (i32.eqz (local.get $depth))
    (then (return (struct.new $Tree (i32.const 7) (i32.const 0) (ref.null none) (ref.null none)))))
  (struct.new $Tree (i32.const 7) (i32.const 0)
    (call $build (i32.sub (local.get $depth) (i32.const 1)))
    (call $build (i32.sub (local.get $depth) (i32.const 1)))))

(func $count (param $tree (ref $Tree)) (result i32)
  (block $leaf
    (return (i32.add
      (i32.add (call $count (br_on_null $leaf (struct.get $Tree $left (local.get $tree)))) (i32.const 1))
      (call $count (ref.as_non_null (struct.get $Tree $right (local.get $tree)))))))
  (i32.const 1))

(func $batch (param $depth i32) (param $trees i32) (result i32) (local $nodes i32)
  (loop $next
    (local.set $nodes (i32.add (local.get $nodes) (call $count (call $build (local.get $depth)))))
    (br_if $next (local.tee $trees (i32.sub (local.get $trees) (i32.const 1)))))
  (local.get $nodes))

(func $main (result i64) (local $kept (ref $Tree)) (local $depth i32) (local $sum i64)
  (local.set $sum (i64.extend_i32_u (call $count (call $build (i32.const 18)))))
  (local.set $kept (call $build (i32.const 17)))
  (local.set $depth (i32.const 4))
  (loop $depths
    (local.set $sum (call $mix (local.get $sum)
      (call $batch (local.get $depth) (i32.shr_u (i32.const 0x400000) (local.get $depth)))))
    (br_if $depths (i32.le_u (local.tee $depth (i32.add (local.get $depth) (i32.const 2))) (i32.const 16))))
  (call $mix (local.get $sum) (call $count (local.get $kept))))
