#include "go_asm.h"
#include "textflag.h"

#define SYS_rt_sigprocmask 14
#define SYS_clone 56
#define SYS_exit_group 231
#define SIG_SETMASK 2
#define CLONE_VM_SIGCHLD 0x111

// func cloneAndRun(calls *call, result *int64) int64
TEXT ·cloneAndRun(SB), NOSPLIT, $16-24
	MOVQ calls+0(FP), R12
	MOVQ result+8(FP), R13

	MOVQ $-1, 0(SP)
	MOVQ $SIG_SETMASK, DI
	LEAQ 0(SP), SI
	LEAQ 8(SP), DX
	MOVQ $8, R10
	MOVQ $SYS_rt_sigprocmask, AX
	SYSCALL

	MOVQ $CLONE_VM_SIGCHLD, DI
	XORQ SI, SI
	XORQ DX, DX
	XORQ R10, R10
	XORQ R8, R8
	MOVQ $SYS_clone, AX
	SYSCALL
	TESTQ AX, AX
	JEQ  child
	MOVQ AX, ret+16(FP)

	MOVQ $SIG_SETMASK, DI
	LEAQ 8(SP), SI
	XORQ DX, DX
	MOVQ $8, R10
	MOVQ $SYS_rt_sigprocmask, AX
	SYSCALL
	RET

	// The stack is the parent's: the child must not touch it.
child:
	MOVQ call_number(R12), AX
	MOVQ (call_args+0)(R12), DI
	MOVQ (call_args+8)(R12), SI
	MOVQ (call_args+16)(R12), DX
	MOVQ (call_args+24)(R12), R10
	SYSCALL
	CMPQ AX, call_least(R12)
	JLT  failed
	ADDQ $call__size, R12
	JMP  child

failed:
	MOVQ AX, (R13)
	MOVQ $127, DI
	MOVQ $SYS_exit_group, AX
	SYSCALL
	JMP  failed
