;; A resolver that maps note:NAME to resources/notes/NAME.md.
;; Build it with: wat2wasm note.wat
(module
  (memory (export "memory") 1)
  (data (i32.const 0) "{\"path\":\"resources/notes/") ;; 25 bytes
  (data (i32.const 32) ".md\"}")                      ;; 5 bytes
  (global $free (mut i32) (i32.const 64))

  ;; Every call gets a fresh instance, so nothing is ever freed.
  (func $alloc (export "alloc") (param $len i32) (result i32)
    (global.get $free)
    (global.set $free (i32.add (global.get $free) (local.get $len))))

  (func $append (param $from i32) (param $len i32)
    (memory.copy (call $alloc (local.get $len)) (local.get $from) (local.get $len)))

  (func (export "resolve")
    (param $uri i32) (param $len i32) (param $dir i32) (param $dirLen i32) (result i64)
    (local $answer i32)

    ;; Step past the colon, so that the module serves any scheme.
    (loop $scheme
      (local.set $uri (i32.add (local.get $uri) (i32.const 1)))
      (local.set $len (i32.sub (local.get $len) (i32.const 1)))
      (br_if $scheme
        (i32.ne (i32.load8_u (i32.sub (local.get $uri) (i32.const 1))) (i32.const 0x3a))))

    ;; A URI holds no quote or backslash, so the name is valid inside JSON.
    (local.set $answer (global.get $free))
    (call $append (i32.const 0) (i32.const 25))
    (call $append (local.get $uri) (local.get $len))
    (call $append (i32.const 32) (i32.const 5))

    (i64.or
      (i64.shl (i64.extend_i32_u (local.get $answer)) (i64.const 32))
      (i64.extend_i32_u (i32.sub (global.get $free) (local.get $answer))))))
