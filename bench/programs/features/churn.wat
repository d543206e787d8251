;; A hash map of about 300,000 records, some 40 MB, whose entries are looked up,
;; replaced, removed and added. As with erased generics, keys are boxed and
;; values are cast on the way out.
(type $Object (sub (struct (field $class i32))))
(type $Int (sub final $Object (struct (field i32) (field $value i32))))
(type $Chars (array (mut i16)))
(type $Record (sub final $Object (struct (field i32) (field $name (ref $Chars)) (field $visits (mut i32)) (field $balance f64))))
(type $Entry (sub final $Object (struct (field i32) (field $hash i32) (field $key (ref $Object))
  (field $value (mut (ref null $Object))) (field $next (mut (ref null $Entry))))))
(type $Buckets (array (mut (ref null $Entry))))
(global $buckets (ref $Buckets) (array.new_default $Buckets (i32.const 0x40000)))

(func $box (param $value i32) (result (ref $Object)) (struct.new $Int (i32.const 1) (local.get $value)))
(func $unbox (param $boxed (ref $Object)) (result i32) (struct.get $Int $value (ref.cast (ref $Int) (local.get $boxed))))
(func $hash (param $key (ref $Object)) (result i32)
  (i32.shr_u (i32.mul (call $unbox (local.get $key)) (i32.const 0x9e3779b1)) (i32.const 14)))

(func $find (param $key (ref $Object)) (result (ref null $Entry)) (local $hash i32) (local $entry (ref null $Entry))
  (local.set $entry (array.get $Buckets (global.get $buckets) (local.tee $hash (call $hash (local.get $key)))))
  (block $absent
    (loop $chain
      (if (i32.eq (struct.get $Entry $hash (br_on_null $absent (local.get $entry))) (local.get $hash))
        (then (if (i32.eq (call $unbox (struct.get $Entry $key (local.get $entry))) (call $unbox (local.get $key)))
          (then (return (local.get $entry))))))
      (local.set $entry (struct.get $Entry $next (local.get $entry)))
      (br $chain)))
  (ref.null none))

(func $put (param $key (ref $Object)) (param $value (ref $Object)) (local $hash i32)
  (block $absent
    (struct.set $Entry $value (br_on_null $absent (call $find (local.get $key))) (local.get $value))
    (return))
  (array.set $Buckets (global.get $buckets) (local.tee $hash (call $hash (local.get $key)))
    (struct.new $Entry (i32.const 3) (local.get $hash) (local.get $key) (local.get $value)
      (array.get $Buckets (global.get $buckets) (local.get $hash)))))

;; $evict removes the first entry of the key's bucket.
(func $evict (param $key (ref $Object)) (local $hash i32)
  (array.set $Buckets (global.get $buckets) (local.tee $hash (call $hash (local.get $key)))
    (struct.get $Entry $next (br_on_null 0 (array.get $Buckets (global.get $buckets) (local.get $hash))))))

(func $record (param $id i32) (result (ref $Record))
  (struct.new $Record (i32.const 2)
    (array.new $Chars (local.get $id) (i32.add (call $random (i32.const 40)) (i32.const 8)))
    (i32.const 0) (f64.convert_i32_s (local.get $id))))

(func $visit (param $key (ref $Object)) (result i32) (local $record (ref $Record))
  (block $absent
    (local.set $record (ref.cast (ref $Record) (struct.get $Entry $value (br_on_null $absent (call $find (local.get $key))))))
    (struct.set $Record $visits (local.get $record) (i32.add (struct.get $Record $visits (local.get $record)) (i32.const 1)))
    (return (i32.add (struct.get $Record $visits (local.get $record))
      (array.get_u $Chars (struct.get $Record $name (local.get $record)) (i32.const 5)))))
  (i32.const 0))

(func $key (result (ref $Object)) (call $box (call $random (i32.const 400000))))

(func $request (param $id i32) (result i32)
  (call $put (call $key) (call $record (local.get $id)))
  (if (i32.eqz (i32.and (local.get $id) (i32.const 3))) (then (call $evict (call $key))))
  (call $visit (call $key)))

(func $main (result i64) (local $i i32) (local $sum i64)
  (loop $requests
    (local.set $sum (call $mix (local.get $sum) (call $request (local.get $i))))
    (br_if $requests (i32.lt_u (local.tee $i (i32.add (local.get $i) (i32.const 1))) (i32.const 800000))))
  (local.get $sum))
