#include "textflag.h"

// Makes one of valgrind's client requests. Outside valgrind it does nothing.
TEXT ·benchyardAsk(SB), NOSPLIT, $0-8
	MOVQ  request+0(FP), AX
	XORQ  DX, DX
	ROLQ  $3, DI
	ROLQ  $13, DI
	ROLQ  $61, DI
	ROLQ  $51, DI
	XCHGQ BX, BX
	RET
