/* Failures of the C library's calls that take memory or files by themselves, where the wrapped
 * malloc cannot see it. The linker routes them here. Each fails with ENOMEM. */
#define _GNU_SOURCE /* for fopencookie */
#include "sweep.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/types.h>

static bool refuses(const char *function) {
    if (!system_call_fails(function))
        return false;
    errno = ENOMEM;
    return true;
}

#define DIVERT(type, name, params, args, failure)                                                  \
    DECLARE_DIVERSION(type, name, params);                                                         \
    type diverted_##name params {                                                                  \
        return refuses(#name) ? (failure) : real_##name args;                                      \
    }

/* clang-format off */
DIVERT(FILE *, fopen64, (const char *path, const char *mode), (path, mode), NULL)
DIVERT(FILE *, fdopen, (int descriptor, const char *mode), (descriptor, mode), NULL)
DIVERT(FILE *, fopencookie, (void *cookie, const char *mode, cookie_io_functions_t functions),
       (cookie, mode, functions), NULL)
DIVERT(int, ftruncate64, (int descriptor, off_t size), (descriptor, size), -1)
DIVERT(int, fsync, (int descriptor), (descriptor), -1)
DIVERT(int, rename, (const char *from, const char *to), (from, to), -1)
DIVERT(int, fflush, (FILE *file), (file), EOF)
DIVERT(size_t, fwrite, (const void *bytes, size_t size, size_t count, FILE *file),
       (bytes, size, count, file), 0)
DIVERT(int, vfprintf, (FILE *file, const char *format, va_list args), (file, format, args), -1)
DIVERT(int, pthread_mutex_init, (pthread_mutex_t *lock, const pthread_mutexattr_t *attributes),
       (lock, attributes), ENOMEM)
DIVERT(int, pthread_cond_init, (pthread_cond_t *condition, const pthread_condattr_t *attributes),
       (condition, attributes), ENOMEM)
DIVERT(int, pthread_create,
       (pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *), void *argument),
       (thread, attributes, run, argument), ENOMEM)
DIVERT(int, pthread_mutexattr_init, (pthread_mutexattr_t *attributes), (attributes), ENOMEM)

DECLARE_DIVERSION(int, fclose, (FILE *file));
DECLARE_DIVERSION(int, fprintf, (FILE *file, const char *format, ...));
/* clang-format on */

/* A file is closed even if that fails. */
int diverted_fclose(FILE *file) {
    const int result = real_fclose(file);
    return refuses("fclose") ? EOF : result;
}

int diverted_fprintf(FILE *file, const char *format, ...) {
    va_list args;
    va_start(args, format);
    const int result = diverted_vfprintf(file, format, args);
    va_end(args);
    return result;
}
