#include "go_asm.h"
#include "textflag.h"

#define SYS_exit_group 94
#define SYS_rt_sigprocmask 135
#define SYS_clone 220
#define SIG_SETMASK 2
#define CLONE_VM_SIGCHLD 0x111

// func cloneAndRun(calls *call, result *int64) int64
TEXT ·cloneAndRun(SB), NOSPLIT, $16-24
	MOVD calls+0(FP), R12
	MOVD result+8(FP), R13

	MOVD $-1, R0
	MOVD R0, all-16(SP)
	MOVD $SIG_SETMASK, R0
	MOVD $all-16(SP), R1
	MOVD $old-8(SP), R2
	MOVD $8, R3
	MOVD $SYS_rt_sigprocmask, R8
	SVC

	MOVD $CLONE_VM_SIGCHLD, R0
	MOVD ZR, R1
	MOVD ZR, R2
	MOVD ZR, R3
	MOVD ZR, R4
	MOVD $SYS_clone, R8
	SVC
	CBZ  R0, child
	MOVD R0, ret+16(FP)

	MOVD $SIG_SETMASK, R0
	MOVD $old-8(SP), R1
	MOVD ZR, R2
	MOVD $8, R3
	MOVD $SYS_rt_sigprocmask, R8
	SVC
	RET

	// The stack is the parent's: the child must not touch it.
child:
	MOVD call_number(R12), R8
	MOVD (call_args+0)(R12), R0
	MOVD (call_args+8)(R12), R1
	MOVD (call_args+16)(R12), R2
	MOVD (call_args+24)(R12), R3
	SVC
	MOVD call_least(R12), R1
	CMP  R1, R0
	BLT  failed
	ADD  $call__size, R12
	B    child

failed:
	MOVD R0, (R13)
	MOVD $127, R0
	MOVD $SYS_exit_group, R8
	SVC
	B    failed
