; RUN: splitcheck verify %s -- -regalloc=pbqp
; PBQP reloads %d into x10, which already holds %c for the same instruction. Greedy's code is proved.
target triple = "riscv64"

define void @f(i64 %a, i64 %b, i64 %c, i64 %d) #0 {
  %results = call {i64, i64, i64} asm sideeffect "", "=r,=r,=r,{x10},{x13},r,{x11}"(i64 %c, i64 %b, i64 %d, i64 %a)
  %e = extractvalue {i64, i64, i64} %results, 1
  br label %loop
loop:
  call void asm sideeffect "", "{x13},{x10}"(i64 %b, i64 %e)
  %f = call i64 asm sideeffect "", "=r,{x13},r,r,{x10}"(i64 %d, i64 %b, i64 %a, i64 %e)
  br label %loop
}

; Only x10 to x13 are left.
attributes #0 = { "target-features"="+reserve-x5,+reserve-x6,+reserve-x7,+reserve-x8,+reserve-x9,+reserve-x14,+reserve-x15,+reserve-x16,+reserve-x17,+reserve-x18,+reserve-x19,+reserve-x20,+reserve-x21,+reserve-x22,+reserve-x23,+reserve-x24,+reserve-x25,+reserve-x26,+reserve-x27,+reserve-x28,+reserve-x29,+reserve-x30,+reserve-x31,+reserve-x1" }
