// The smallest program: built without the C library, it holds a few pages.
void _start(void) {
#ifdef __x86_64__
    __asm__("mov $60, %eax; xor %edi, %edi; syscall");
#else
    __asm__("mov x8, 93; mov x0, 0; svc 0");
#endif
}
