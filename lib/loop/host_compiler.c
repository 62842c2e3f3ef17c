#define _GNU_SOURCE /* environ */

#include "lib/loop/host_compiler.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <stf/loop.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#define BLANKS " \t\n"
#define ADVICE "Install gcc or clang, or set STF_CC to a C compiler"

enum language { C, CPP };
enum { MOST_WORDS = 128, LOG_LEAD = 300 };

/* Finding it. */

static bool is_program(struct stfi_host_compiler *compiler, const char *folder, int folder_length,
                       const char *name, int name_length) {
    char *path = compiler->program.text;
    const int length = snprintf(path, sizeof compiler->program.text, "%.*s%s%.*s", folder_length,
                                folder, folder_length != 0 ? "/" : "", name_length, name);
    struct stat about;
    if (length < 0 || (size_t)length >= sizeof compiler->program.text || stat(path, &about) != 0 ||
        !S_ISREG(about.st_mode) || access(path, X_OK) != 0)
        return false;
    compiler->size = about.st_size;
    compiler->time = about.st_mtime;
    return true;
}

static bool find_program(struct stfi_host_compiler *compiler, const char *name) {
    const int length = (int)strcspn(name, BLANKS);
    if (memchr(name, '/', (size_t)length))
        return is_program(compiler, "", 0, name, length);
    const char *next = getenv("PATH");
    for (next = next ? next : "/usr/bin:/bin"; *next != '\0'; next += *next == ':') {
        const int folder_length = (int)strcspn(next, ":");
        if (folder_length != 0 && is_program(compiler, next, folder_length, name, length))
            return true;
        next += folder_length;
    }
    return false;
}

/* NULL if it is unset or blank. */
static const char *read_command(const char *variable) {
    const char *text = getenv(variable);
    text = text ? text + strspn(text, BLANKS) : "";
    return *text != '\0' ? text : NULL;
}

stf_status stfi_host_compiler_find(struct stfi_host_compiler *compiler, struct stfi_error *error) {
    if (getauxval(AT_SECURE) != 0) /* a compiler obeys many variables of the caller's */
        return stfi_fail(error, STF_ERROR_NO_HOST_VERSION,
                         "a program with raised privileges, such as set-user-ID, runs no compiler");
    const char *variable = read_command("STF_CC") ? "STF_CC" : "CC";
    const char *given = read_command(variable);
    const char *command = given ? given : "cc";
    const size_t size = strlen(command) + 1;
    if (size > sizeof compiler->command.text)
        return stfi_fail(error, STF_ERROR_NO_HOST_VERSION, "%s is too long", variable);
    if (!find_program(compiler, command))
        return stfi_fail(error, STF_ERROR_NO_HOST_VERSION,
                         "a loop from text needs a C compiler to run on the host, and there is no "
                         "program '%.200s'%s%s. " ADVICE,
                         command, given ? ", which is the value of " : "", given ? variable : "");
    memcpy(compiler->command.text, command, size);
    return STF_OK;
}

/* Its options. */

/* C would accept some C++ with another meaning, such as `auto x = 0.5`, unless these are errors. */
static const char *const language_flags[] = {
    [C] = "-x c -std=gnu11 -fgnu89-inline -Werror=implicit-int -Werror=int-conversion "
          "-Werror=implicit-function-declaration -Werror=incompatible-pointer-types",
    [CPP] = "-x c++ -std=gnu++17 -fno-exceptions -fno-rtti -fno-threadsafe-statics -Wno-narrowing",
};

/* The source is the standard input. No product is fused with a sum, which is all that stf_strict
 * asks for. */
static void write_flags(struct stfi_text *text, struct stfi_host_options options,
                        enum language language) {
    static const struct {
        uint64_t bit;
        const char *flag;
    } dialects[] = {
        {STF_UNSIGNED_CHAR_, "-funsigned-char"},
        {STF_SHORT_ENUMS_, "-fshort-enums"},
        {STF_SHORT_WCHAR_, "-fshort-wchar"},
        {STF_FLOAT_CONSTANTS_, "-fsingle-precision-constant"},
        {STF_UNSIGNED_BITS_, "-funsigned-bitfields"},
        {STF_MS_BITS_, "-mms-bitfields"},
    };
    if (options.dialect != 0 && !(options.dialect & STF_UNSIGNED_CHAR_))
        stfi_text_print(text, " -fsigned-char");
    for (size_t i = 0; i < sizeof dialects / sizeof *dialects; i++)
        if (options.dialect & dialects[i].bit)
            stfi_text_print(text, " %s", dialects[i].flag);
    stfi_text_print(text,
                    " -O3 -shared -fPIC -fvisibility=hidden -ffp-contract=off -fno-math-errno"
                    " -fno-strict-aliasing -D_GNU_SOURCE -DSTF_CPP_MATH_=%d %s - -lm -Wl,-z,defs",
                    options.cpp_math, language_flags[language]);
}

void stfi_host_compiler_describe(const struct stfi_host_compiler *compiler,
                                 struct stfi_host_options options, struct stfi_text *text) {
    struct utsname system;
    stfi_text_print(text, "%s\n%s %" PRId64 " %" PRId64 "\n%s\n",
                    uname(&system) == 0 ? system.machine : "", compiler->program.text,
                    compiler->size, compiler->time, compiler->command.text);
    write_flags(text, options, C);
    write_flags(text, options, CPP);
}

/* Running it. */

struct job {
    const struct stfi_host_compiler *compiler;
    struct stfi_host_options options;
    struct stfi_path source, object, log;
};

static int redirect(posix_spawn_file_actions_t *actions, const struct job *job) {
    int failure =
        posix_spawn_file_actions_addopen(actions, STDIN_FILENO, job->source.text, O_RDONLY, 0);
    if (failure == 0)
        failure = posix_spawn_file_actions_addopen(actions, STDOUT_FILENO, job->log.text,
                                                   O_WRONLY | O_CREAT | O_TRUNC, 0600);
    return failure == 0 ? posix_spawn_file_actions_adddup2(actions, STDOUT_FILENO, STDERR_FILENO)
                        : failure;
}

/* A compiler that inherited an ignored SIGCHLD could not wait for its own children. */
static int reset_signals(posix_spawnattr_t *attributes) {
    sigset_t none;
    sigset_t child;
    if (sigemptyset(&none) != 0 || sigemptyset(&child) != 0 || sigaddset(&child, SIGCHLD) != 0)
        return EINVAL;
    int failure = posix_spawnattr_setsigmask(attributes, &none);
    if (failure == 0)
        failure = posix_spawnattr_setsigdefault(attributes, &child);
    return failure == 0 ? posix_spawnattr_setflags(attributes,
                                                   POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF)
                        : failure;
}

/* Returns 0 or an errno. */
static int spawn(const struct job *job, char *const *words, pid_t *child) {
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    int failure = posix_spawn_file_actions_init(&actions);
    if (failure != 0)
        return failure;
    failure = posix_spawnattr_init(&attributes);
    if (failure == 0) {
        failure = redirect(&actions, job);
        if (failure == 0)
            failure = reset_signals(&attributes);
        if (failure == 0)
            failure = posix_spawn(child, job->compiler->program.text, &actions, &attributes, words,
                                  environ);
        (void)posix_spawnattr_destroy(&attributes);
    }
    (void)posix_spawn_file_actions_destroy(&actions);
    return failure;
}

static int start(struct job *job, enum language language, pid_t *child) {
    struct stfi_text line = {0};
    stfi_text_print(&line, "%s", job->compiler->command.text);
    write_flags(&line, job->options, language);
    stfi_text_print(&line, " -o");
    char *words[MOST_WORDS + 2] = {0};
    char *rest = NULL;
    size_t count = 0;
    char *word = line.failed ? NULL : strtok_r(line.buffer.bytes, BLANKS, &rest);
    for (; word && count < MOST_WORDS; word = strtok_r(NULL, BLANKS, &rest))
        words[count++] = word;
    words[count] = job->object.text;
    int failure = line.failed ? ENOMEM : E2BIG;
    if (!line.failed && !word)
        failure = spawn(job, words, child);
    stfi_buffer_free(&line.buffer);
    return failure;
}

/* If the program ignores SIGCHLD or reaps every child, the wait ends with the compiler but has no
 * status. A compiler that fails leaves no output, so that tells instead. */
static bool may_have_succeeded(pid_t child) {
    int status = 0;
    while (waitpid(child, &status, 0) < 0)
        if (errno != EINTR)
            return true;
    return WIFEXITED(status) && WEXITSTATUS(status) == 0;
}

static stf_status fail_on_file(struct stfi_error *error, const char *path, int failure) {
    return failure == ENOMEM
               ? stfi_fail_host_memory(error, "compiling a loop")
               : stfi_fail(error, STF_ERROR_FILE, "%.300s: %s", path, strerror(failure));
}

/* A message has little room, so many warnings before the first error are left out. */
static stf_status report_log(const struct job *job, enum language language,
                             struct stfi_error *error) {
    struct stfi_buffer contents = {0};
    const int failure = stfi_read_file(job->log.text, &contents);
    const char *log = failure == 0 && contents.size != 0 ? contents.bytes : "nothing";
    const char *first = strstr(log, "error");
    if (first && first - log > LOG_LEAD && !strstr(log, "undefined reference")) {
        while (first > log && first[-1] != '\n')
            first--;
        log = first;
    }
    const stf_status status =
        failure == ENOMEM
            ? fail_on_file(error, job->log.text, failure)
            : stfi_fail(error, STF_ERROR_COMPILE, "'%.100s' fails on it as %s, and says:\n%.800s",
                        job->compiler->command.text, language == C ? "C" : "C++", log);
    stfi_buffer_free(&contents);
    return status;
}

static stf_status compile_as(struct job *job, enum language language, struct stfi_buffer *object,
                             struct stfi_error *error) {
    pid_t child = 0;
    int failure = start(job, language, &child);
    if (failure == ENOMEM)
        return stfi_fail_host_memory(error, "starting the compiler");
    if (failure != 0)
        return stfi_fail(error, STF_ERROR_NO_HOST_VERSION, "'%.200s' cannot be run: %s. " ADVICE,
                         job->compiler->program.text, strerror(failure));
    failure = may_have_succeeded(child) ? stfi_read_file(job->object.text, object) : ENOENT;
    if (failure == ENOENT)
        return report_log(job, language, error);
    return failure == 0 ? STF_OK : fail_on_file(error, job->object.text, failure);
}

/* The text is C++ by rights, so that log is the one to show, unless gcc lacks that language. */
static stf_status compile_as_either(struct job *job, struct stfi_buffer *object,
                                    struct stfi_error *error) {
    struct stfi_error errors[2];
    enum language language = job->options.cpp_math ? CPP : C;
    stf_status status = compile_as(job, language, object, &errors[language]);
    if (status == STF_ERROR_COMPILE) {
        language = language == C ? CPP : C;
        status = compile_as(job, language, object, &errors[language]);
    }
    if (status == STF_OK)
        return STF_OK;
    if (status == STF_ERROR_COMPILE) {
        language = strstr(errors[CPP].message, "cc1plus") ? C : CPP;
        if (language == C)
            stfi_error_prefix(&errors[C], "if the text is C++, install g++");
    }
    *error = errors[language];
    return status;
}

stf_status stfi_host_compile(const struct stfi_host_compiler *compiler,
                             struct stfi_host_options options, const char *source,
                             struct stfi_buffer *object, struct stfi_error *error) {
    struct stfi_path folder;
    stf_status status = stfi_scratch_folder_make(&folder, error);
    if (status != STF_OK)
        return status;
    struct job job = {compiler, options, stfi_path_in(&folder, "source"),
                      stfi_path_in(&folder, "loop.so"), stfi_path_in(&folder, "log")};
    const int failure = stfi_write_new_file(job.source.text, source, strlen(source));
    status = failure == 0 ? compile_as_either(&job, object, error)
                          : fail_on_file(error, job.source.text, failure);
    stfi_scratch_folder_remove(&folder);
    return status;
}
