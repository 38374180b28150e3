// Macros for the assembly programs. Each says how many instructions it executes; none branches, loads or stores
// unless it says so.
#include <asm/unistd.h>

#define PAGE 4096
#define PROT_RW 3
#define PROT_RX 5
#define PROT_RWX 7
#define MAP_ANONYMOUS_PRIVATE 0x22
#define MAP_ANONYMOUS_PRIVATE_FIXED 0x32
#define SIGILL 4
#define SIGTRAP 5
#define SIGFPE 8
#define SIGKILL 9
#define SIGUSR1 10
#define SIGSEGV 11
#define SIGALRM 14
#define SA_SIGINFO 4
#define SA_RESTORER 0x04000000
#define SA_ONSTACK 0x08000000
#define SA_RESTART 0x10000000
#define SA_NODEFER 0x40000000
#define SA_RESETHAND 0x80000000
#define FUTEX_WAIT 0
// CLONE_VM, _FS, _FILES, _SIGHAND, _THREAD and _SYSVSEM.
#define CLONE_AS_THREAD 0x50f00
#define CLONE_CHILD_CLEARTID 0x200000
// Offsets in ucontext_t.
#define UC_REGISTERS 40
#define UC_RSP 160
#define UC_RIP 168

.macro function name
    .text
    .globl \name
    .type \name, @function
\name:
.endm

.macro end name
    .size \name, . - \name
.endm

// Zeroed memory.
.macro reserve name, bytes, alignment=64
    .pushsection .bss
    .balign \alignment
\name:
    .skip \bytes
    .popsection
.endm

.macro argument value, register
    .ifnb \value
    mov \value, \register
    .endif
.endm

// 2 instructions, and 1 for each argument.
#define sys(name, ...) system_call __NR_##name, ##__VA_ARGS__
.macro system_call number, a, b, c, d, e, f
    argument \a, %rdi
    argument \b, %rsi
    argument \c, %rdx
    argument \d, %r10
    argument \e, %r8
    argument \f, %r9
    mov $\number, %eax
    syscall
.endm

// 3 instructions.
.macro exit status=$0
    sys(exit_group, \status)
.endm

// 2 instructions, one a conditional branch. Dies of SIGILL unless the operands are equal.
.macro expect value, operand
    cmpq \value, \operand
    jne .Lwrong\@
    .subsection 1
.Lwrong\@:
    ud2
    .subsection 0
.endm

// 1 instruction, then 2 in each round, one a conditional branch.
.macro repeat rounds, counter=%r15
    mov $\rounds, \counter
9:
.endm

.macro again counter=%r15
    dec \counter
    jnz 9b
.endm

// 6 instructions. Returning from the handler takes 2 more after its `ret`.
.macro handle signal, handler, flags=0
    .pushsection .data
.Laction\@:
    .quad \handler, SA_SIGINFO | SA_RESTORER | \flags, .Lrestorer\@, 0
    .popsection
    .subsection 1
.Lrestorer\@:
    sys(rt_sigreturn)
    .subsection 0
    sys(rt_sigaction, $\signal, $.Laction\@, $0, $8)
.endm

// 5 instructions. Sends SIGALRM at this interval; 0 stops it.
.macro alarm_every microseconds
    .pushsection .data
.Linterval\@:
    .quad 0, \microseconds, 0, \microseconds
    .popsection
    sys(setitimer, $0, $.Linterval\@, $0)
.endm

// 5 instructions. Writes the quadword that the header's sums call `printed`.
.macro print cell
    sys(write, $1, $\cell, $8)
.endm

// 8 instructions. Maps private memory at exactly this address.
.macro map_at address, bytes, protection
    sys(mmap, $\address, $\bytes, $\protection, $MAP_ANONYMOUS_PRIVATE_FIXED, $-1, $0)
.endm

// 4 instructions, one a load and store.
.macro copy from, until, to
    mov $\from, %rsi
    mov $\to, %rdi
    mov $(\until - \from), %ecx
    rep movsb
.endm

// 8 instructions in the parent and 2 in the child, each with one conditional branch. The kernel clears the
// word at `alive`, and wakes its waiters, when the child ends.
.macro thread entry, stack_top, alive
    sys(clone, $(CLONE_AS_THREAD | CLONE_CHILD_CLEARTID), \stack_top, $0, \alive)
    test %eax, %eax
    jz \entry
.endm

// 6 instructions. Waits for any child process.
.macro reap
    sys(wait4, $-1, $0, $0, $0)
.endm

#define THREAD_STACK 0x10000

// 2 instructions, then 12 for each thread, which has run 2 when it reaches `entry`. Uses RBX and R15.
.macro start_threads count, entry
    reserve thread_stacks, (\count * THREAD_STACK + 64)
    mov $thread_stacks, %ebx
    repeat \count
    add $THREAD_STACK, %rbx
    movl $1, (%rbx)
    thread \entry, %rbx, %rbx
    again
.endm

// 2 instructions, then 9 for each thread. No signal handler may run meanwhile without SA_RESTART.
.macro join_threads count
    mov $thread_stacks, %ebx
    repeat \count
    add $THREAD_STACK, %rbx
    sys(futex, %rbx, $FUTEX_WAIT, $1, $0)
    again
.endm

// 2 instructions. Uses RBX.
.macro ssc_mark id
    mov $\id, %ebx
    .byte 0x64, 0x67, 0x90
.endm

// 1 instruction, then the 5 of Valgrind's request. Uses RAX.
.macro client_request number
    .pushsection .data
.Lrequest\@:
    .quad \number, 0, 0, 0, 0, 0
    .popsection
    mov $.Lrequest\@, %eax
.irp bits, 3, 13, 61, 51
    rol $\bits, %rdi
.endr
    xchg %rbx, %rbx
.endm
