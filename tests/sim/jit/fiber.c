#define _DEFAULT_SOURCE /* MAP_ANONYMOUS */

#include "fiber.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { GUARD_BYTES = 64 * 1024, STACK_BYTES = 256 * 1024, CACHE_LINE = 64 };

#ifdef __x86_64__

/* A reduction switches millions of times, and swapcontext makes a system call for each. */
typedef void **context;

enum { SAVED_REGISTERS = 6 };

void sim_switch_context(context *from, const context *to);

/* It leaves by a jump, as a return to another stack is always mispredicted. */
__asm__(".pushsection .text\n"
        ".globl sim_switch_context\n"
        "sim_switch_context:\n"
        "push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
        "mov %rsp, (%rdi)\n"
        "mov (%rsi), %rsp\n"
        "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp\n"
        "pop %rax; jmp *%rax\n"
        ".popsection\n");

static void make_context(context *made, void *top, void (*function)(void)) {
    void (**frame)(void) = (void (**)(void))top - 2;
    frame[0] = function;
    frame[1] = NULL; /* its return address */
    *made = (void **)frame - SAVED_REGISTERS;
}

#else

#include <ucontext.h>

typedef ucontext_t context;

static void sim_switch_context(context *from, const context *to) {
    if (swapcontext(from, to) != 0)
        abort();
}

static void make_context(context *made, void *top, void (*function)(void)) {
    if (getcontext(made) != 0)
        abort();
    made->uc_stack = (stack_t){.ss_sp = (char *)top - STACK_BYTES / 2, .ss_size = STACK_BYTES / 2};
    makecontext(made, function, 0);
}

#endif

/* It lies at the top of its stack. */
struct sim_fiber {
    _Alignas(CACHE_LINE) context saved;
    struct sim_fiber *next_spare;
};

static context resumer;
static struct sim_fiber *running;
static struct sim_fiber *spares;

static struct sim_fiber *map_fiber(void) {
    static size_t count;
    char *bytes = mmap(NULL, GUARD_BYTES + STACK_BYTES, PROT_NONE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (bytes == MAP_FAILED ||
        mprotect(bytes + GUARD_BYTES, STACK_BYTES, PROT_READ | PROT_WRITE) != 0) {
        perror("the simulated runtime cannot map a thread's stack");
        abort();
    }
    /* Stacks that all began at the same place in a page would compete for a few cache sets. */
    const size_t stagger = count++ * 7 % 64 * CACHE_LINE;
    return (struct sim_fiber *)(bytes + GUARD_BYTES + STACK_BYTES - stagger) - 1;
}

struct sim_fiber *sim_fiber_new(void (*function)(void)) {
    struct sim_fiber *fiber = spares ? spares : map_fiber();
    spares = fiber->next_spare;
    make_context(&fiber->saved, fiber, function);
    return fiber;
}

void sim_fiber_resume(struct sim_fiber *fiber) {
    running = fiber;
    sim_switch_context(&resumer, &fiber->saved);
}

void sim_fiber_suspend(void) {
    sim_switch_context(&running->saved, &resumer);
}

void sim_fiber_free(struct sim_fiber *fiber) {
    fiber->next_spare = spares;
    spares = fiber;
}
