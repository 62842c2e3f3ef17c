#define _GNU_SOURCE /* for dladdr */
#include "lib/loop/openmp.h"

#ifdef _OPENMP

#include <dlfcn.h>
#include <omp.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Linux's PF_FORKNOEXEC, and the fields of /proc/self/stat that are read, counted from 1. */
enum { FORKED_WITHOUT_EXEC = 0x40, NAME_FIELD = 2, FLAGS_FIELD = 9 };

#if __has_include(<sys/single_threaded.h>)
#include <sys/single_threaded.h>
#define MAY_HAVE_THREADS (!__libc_single_threaded)
#else
#define MAY_HAVE_THREADS true
#endif

/* GCC's OpenMP keeps a pool of threads for each thread that has opened a region. In a child of
 * fork, the first thread still has its pool, and would wait for ever for threads that are gone.
 * OpenMP cannot be asked whether there is a pool, and it may be the program's. */
static bool pool_may_be_gone;

/* The C library may take a child for single-threaded, so the parent must look. */
static _Thread_local bool forks_with_threads;

static void before_fork(void) {
    forks_with_threads = MAY_HAVE_THREADS;
}

static void in_child(void) {
    pool_may_be_gone |= forks_with_threads;
}

/* For a library that is loaded by a child, and so has not seen the fork. */
static bool is_child_of_fork(void) {
    char text[256] = "";
    FILE *file = fopen("/proc/self/stat", "re");
    if (!file)
        return false;
    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    (void)fclose(file); /* nothing was written */
    const char *field = strrchr(text, ')');
    for (int number = NAME_FIELD; field && number < FLAGS_FIELD; number++)
        field = strchr(field + 1, ' ');
    return field && (strtoul(field, NULL, 10) & FORKED_WITHOUT_EXEC) != 0;
}

/* OpenMP's idle threads run its code, so it must outlast a plugin that has libstf.a in it. This
 * finds nothing to keep if OpenMP is part of the program. */
static void keep_loaded(void) {
    int (*const function)(void) = omp_get_max_threads;
    void *address = NULL;
    Dl_info about;
    memcpy(&address, &function, sizeof address);
    if (dladdr(address, &about) != 0 && !dlopen(about.dli_fname, RTLD_LAZY | RTLD_NOLOAD))
        (void)dlerror();
}

/* See lib/base/process.c for the priority, and for why nothing is reported. */
__attribute__((constructor(101))) static void set_up(void) {
    const bool follows_forks = pthread_atfork(before_fork, NULL, in_child) == 0;
    pool_may_be_gone = !follows_forks || is_child_of_fork();
    keep_loaded();
}

int stfi_openmp_workers(void) {
    return pool_may_be_gone && syscall(SYS_gettid) == getpid() ? 1 : omp_get_max_threads();
}

int stfi_openmp_worker(void) {
    return omp_get_thread_num();
}

#else

int stfi_openmp_workers(void) {
    return 1;
}

int stfi_openmp_worker(void) {
    return 0;
}

#endif
