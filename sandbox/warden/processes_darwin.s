#include "textflag.h"

TEXT jump<>(SB),NOSPLIT,$0-0
	JMP	libc_sandbox_check(SB)

GLOBL	·sandboxCheck(SB), RODATA, $8
DATA	·sandboxCheck(SB)/8, $jump<>(SB)
