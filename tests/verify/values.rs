//! Each way in which LLVM moves a value: proved where it is right, and rejected where it is not.

use crate::dump::{allocated, coalesced};

#[test]
fn a_value_crosses_a_call_in_a_slot_or_a_preserved_register() {
    let it = allocated(
        "riscv64",
        "%0:gpr = COPY $x10
         %1:gpr = COPY $x11
         PseudoCALL @g, <regmask $x8 $x9>, implicit-def dead $x1
         SD %0:gpr, %1:gpr, 0, debug-location !1 :: (store (s64)); f.c:3:7",
        "SD $x10, %stack.0, 0
         $x8 = COPY $x11
         PseudoCALL @g, <regmask $x8 $x9>, implicit-def dead $x1
         $x10 = LD %stack.0, 0
         SD $x10, $x8, 0, debug-location !1 :: (store (s64)); f.c:3:7",
    );
    it.is_proved();
    it.with("$x10, $x8, 0", "$x10, $x11, 0").exits(1).says("destroyed-by-call").says("f.c:3:7");
    it.with("LD %stack.0", "LD %stack.1").exits(1).says("the last write to $x10");
    it.with("SD $x10, %stack.0", "SW $x10, %stack.0").exits(1).says("higher ones");
    it.with("SD $x10, %stack.0", "SD $x10, %stack.2").exits(1).says("beyond the end of its slot");
}

#[test]
fn an_upper_half_that_the_hardware_zeroes_must_be_spilled_too() {
    let it = allocated(
        "x86_64",
        "undef %0.sub_32bit:gr64 = MOV32rm $rdi, 1, $noreg, 0, $noreg :: (load (s32))
         PUSH64r %0:gr64",
        "$eax = MOV32rm $rdi, 1, $noreg, 0, $noreg, implicit-def $rax :: (load (s32))
         MOV64mr %stack.0, 1, $noreg, 0, $noreg, $rax
         $rcx = MOV64rm %stack.0, 1, $noreg, 0, $noreg
         PUSH64r $rcx",
    );
    it.is_proved();
    it.with(
        "MOV64mr %stack.0, 1, $noreg, 0, $noreg, $rax",
        "MOV32mr %stack.0, 1, $noreg, 0, $noreg, $eax",
    )
    .exits(1);
}

#[test]
fn a_slot_is_folded_into_an_instruction_that_may_commute() {
    let it = allocated(
        "x86_64",
        "%0:gr64 = COPY $rdi
         %1:gr64 = COPY $rsi
         TEST64rr %1:gr64, %0:gr64, implicit-def $eflags
         CMP64rr %0:gr64, %1:gr64, implicit-def $eflags",
        "MOV64mr %stack.0, 1, $noreg, 0, $noreg, $rdi
         TEST64mr %stack.0, 1, $noreg, 0, $noreg, $rsi, implicit-def $eflags
         CMP64mr %stack.0, 1, $noreg, 0, $noreg, $rsi, implicit-def $eflags",
    );
    it.is_proved();
    it.with("CMP64mr %stack.0", "CMP64mr %stack.1").exits(1);
    it.with(
        "CMP64mr %stack.0, 1, $noreg, 0, $noreg, $rsi",
        "CMP64rm $rsi, %stack.0, 1, $noreg, 0, $noreg",
    )
    .exits(2)
    .says("does not list it as commutative");
}

#[test]
fn a_constant_is_computed_again_but_not_between_a_comparison_and_its_use() {
    let it = allocated(
        "x86_64",
        "%0:gr32 = MOV32r0 implicit-def dead $eflags
         CMP32ri $edi, 1, implicit-def $eflags
         %0:gr32 = ADC32ri %0:gr32(tied-def 0), 2, implicit-def $eflags, implicit $eflags",
        "CMP32ri $edi, 1, implicit-def $eflags
         $eax = MOV32ri 0
         $eax = ADC32ri $eax(tied-def 0), 2, implicit-def $eflags, implicit $eflags",
    );
    it.is_proved();
    it.with("MOV32ri 0", "MOV32ri 256").exits(1).says("wrong-constant");
    it.with("MOV32ri 0", "MOV32r0 implicit-def dead $eflags").exits(1).says("$eflags");
}

#[test]
fn a_computed_constant_becomes_a_load_from_the_pool() {
    let it = allocated(
        "x86_64",
        "%0:vr128 = V_SET0
         $xmm0 = PCMPEQWrr $xmm0(tied-def 0), %0:vr128",
        "cp#0: zeroinitializer, align=16
         cp#1: <2 x i64> <i64 -1, i64 -1>, align=16
         bb.0:
         $xmm0 = PCMPEQWrm $xmm0(tied-def 0), $rip, 1, $noreg, %const.0, $noreg",
    );
    it.is_proved().with("%const.0", "%const.1").exits(1);
}

#[test]
fn flags_that_a_pure_instruction_sets_are_followed() {
    let it = allocated(
        "thumbv7",
        "%0:rgpr = t2SUBri $r0, 1, 14, $noreg, def $cpsr
         %1:rgpr = t2MOVi 1, 14, $noreg, $noreg
         t2STRi12 %1:rgpr, %0:rgpr, 0, 1, $cpsr :: (store (s32))",
        "$r2 = t2SUBri $r0, 1, 14, $noreg, def $cpsr
         $r1 = t2MOVi 1, 14, $noreg, $noreg
         t2STRi12 $r1, $r2, 0, 1, $cpsr :: (store (s32))",
    );
    it.is_proved();
    it.with("$r1 = t2MOVi", "$r3 = t2ADDri $r0, 1, 14, $noreg, def $cpsr\n$r1 = t2MOVi").exits(1);
}

#[test]
fn an_opcode_that_has_moved_without_being_listed_is_unsupported_and_not_wrong() {
    let it = allocated(
        "riscv64",
        "%0:gpr = CLZ $x10
         %1:gpr = CLZ $x11
         SD %0:gpr, %1:gpr, 0 :: (store (s64))",
        "$x5 = CLZ $x10
         $x6 = CLZ $x11
         SD $x5, $x6, 0 :: (store (s64))",
    );
    it.is_proved();
    let both = "$x5 = CLZ $x10\n         $x6 = CLZ $x11";
    it.with(both, "$x6 = CLZ $x11\n$x5 = CLZ $x10").exits(2).says("does not list it as pure");
    it.with(both, "$x5 = CLZ $x11\n$x6 = CLZ $x10").exits(1);
}

#[test]
fn a_tuple_is_built_from_its_parts() {
    let it = allocated(
        "aarch64",
        "undef %0.qsub0:qq = COPY $q4
         %0.qsub1:qq = COPY $q5
         ST2Twov4s %0:qq, $x0 :: (store (s256))",
        "$q0 = COPY $q4, implicit-def $q0_q1
         $q1 = COPY $q5, implicit $q0_q1, implicit-def $q0_q1
         ST2Twov4s $q0_q1, $x0 :: (store (s256))",
    );
    it.is_proved();
    it.with("$q1 = COPY $q5", "$d1 = COPY $d5").exits(1);
}

#[test]
fn two_singles_of_arm_share_a_double() {
    let it = allocated(
        "armv7",
        "%0:spr = COPY $s1
         %1:dpr = VLDRD $r0, 0, 14, $noreg :: (load (s64))
         VSTRS %0:spr, $r0, 0, 14, $noreg :: (store (s32))",
        "$d1 = VLDRD $r0, 0, 14, $noreg :: (load (s64))
         VSTRS $s1, $r0, 0, 14, $noreg :: (store (s32))",
    );
    it.is_proved();
    it.with("$d1 =", "$d0 =").exits(1).says("overwritten-by-def");
}

#[test]
fn inline_assembly_has_ties_early_clobbers_and_clobbers() {
    let it = allocated(
        "riscv64",
        "%0:gpr = COPY $x10
         %2:gpr = COPY $x11
         INLINEASM &\"a, b\" [attdialect], $0:[regdef], def %0:gpr, $1:[regdef-ec], def early-clobber %1:gpr, \
           $2:[reguse tiedto:$0], %0:gpr(tied-def 3), $3:[reguse], %2:gpr, $4:[clobber], implicit-def dead $x5",
        "INLINEASM &\"a, b\" [attdialect], $0:[regdef], def $x10, $1:[regdef-ec], def early-clobber $x12, \
           $2:[reguse tiedto:$0], $x10(tied-def 3), $3:[reguse], $x11, $4:[clobber], implicit-def dead $x5",
    );
    it.is_proved();
    it.with("def $x10", "def $x13").exits(1).says("tied");
    it.with("$x12", "$x11").exits(1).says("overwritten-by-def");
    it.with("$x12", "$x5").exits(1).says("colliding-defs");
}

#[test]
fn what_follows_a_call_does_not_run_on_the_way_to_its_landing_pad() {
    let it = allocated(
        "aarch64",
        "bb.0:
         successors: %bb.1, %bb.2
         %0:gpr64 = COPY $x19
         BL @g, <regmask $x19>
         bb.1:
         RET_ReallyLR
         bb.2 (landing-pad):
         liveins: $x0
         STRXui %0:gpr64, $x0, 0 :: (store (s64))",
        "bb.0:
         successors: %bb.1, %bb.2
         STRXui $x19, %stack.0, 0
         BL @g, <regmask $x19>
         bb.1:
         RET_ReallyLR
         bb.2 (landing-pad):
         liveins: $x0
         $x1 = LDRXui %stack.0, 0
         STRXui $x1, $x0, 0 :: (store (s64))",
    );
    it.is_proved();
    let (spill, call) = ("STRXui $x19, %stack.0, 0", "BL @g, <regmask $x19>");
    let late = it.with(&format!("{spill}\n         {call}"), &format!("{call}\n{spill}"));
    late.exits(1).says("path: bb.0 → bb.2");
}

#[test]
fn the_coalescer_must_keep_an_upper_half_that_was_made_zero() {
    let it = coalesced(
        "x86_64",
        "%0:gr32 = MOV32r0 implicit-def dead $eflags
         %1:gr32 = COPY %0:gr32
         %2:gr64 = SUBREG_TO_REG 0, %1:gr32, %subreg.sub_32bit
         PUSH64r %2:gr64",
        "undef %2.sub_32bit:gr64 = MOV32r0 implicit-def dead $eflags
         PUSH64r %2:gr64",
    );
    it.is_proved();
    let zero = "undef %2.sub_32bit:gr64 = MOV32r0 implicit-def dead $eflags";
    it.with(zero, "%2:gr64 = MOV64ri 4294967296").exits(1);
}

#[test]
fn the_count_of_a_shift_is_widened_without_being_zero_above() {
    coalesced(
        "aarch64",
        "%0:gpr32 = COPY $w1
         %1:gpr64 = SUBREG_TO_REG 0, %0:gpr32, %subreg.sub_32
         $x0 = LSLVXr $x0, %1:gpr64",
        "undef %1.sub_32:gpr64 = COPY $w1
         $x0 = LSLVXr $x0, %1:gpr64",
    )
    .is_proved()
    .with("$w1", "$w2")
    .exits(1);
}

#[test]
fn a_select_commutes_only_with_the_opposite_condition() {
    let it = coalesced(
        "x86_64",
        "%0:gr32 = COPY $edi
         %1:gr32 = COPY $esi
         %0:gr32 = CMOV32rr %0:gr32(tied-def 0), %1:gr32, 4, implicit $eflags
         RET 0, %0:gr32",
        "%0:gr32 = COPY $edi
         %1:gr32 = COPY $esi
         %1:gr32 = CMOV32rr %1:gr32(tied-def 0), %0:gr32, 5, implicit $eflags
         RET 0, %1:gr32",
    );
    it.is_proved();
    it.with("gr32, 5", "gr32, 4").exits(2).says("does not list it as commutative");
    it.with("RET 0, %1", "RET 0, %0").exits(1);
}
