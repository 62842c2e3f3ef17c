/* Kernels in the disk cache, as whole processes use it. The tests start this program again as
 *
 *     PROGRAM job FOLDER BACKEND CAPABILITY
 *
 * since a process keeps what it has compiled, and a child of fork cannot use CUDA. */
#define _GNU_SOURCE /* dl_iterate_phdr */

#include "support/folder.h"

#include <fcntl.h>
#include <glob.h>
#include <link.h>
#include <linux/capability.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* The job. */

enum { POINTS = 40000, FEW = 50 };

/* Its exit statuses. */
enum verdict { HAS_NOT_LOADED_NVRTC = 10, HAS_LOADED_NVRTC, WENT_WRONG };

STF_LOOP(ramp, (i), (STF_EACH_OUT(int64_t, x)), { *x = i; });
STF_LOOP(total, (i), (STF_EACH_IN(int64_t, x), STF_SUM(int64_t, sum)), { *sum += x; });
STF_LOOP(reverse, (i), (STF_IN(int64_t, x), STF_EACH_OUT(int64_t, y)),
         { *y = x[STF_EXTENT(x, 0) - 1 - i] + 1; });
STF_LAUNCH(add_one, (STF_ACCUMULATE(STF_SUM(int64_t, sum))), { *sum += STF_RANK(STF_GRID) == 0; });

/* It has a fused kernel with batches and a temporary in registers, a plain one, a resident one,
 * and a launch. */
static bool computes_rightly(stf_context *ctx) {
    const stf_data line = stf_data_create(ctx, POINTS, sizeof(int64_t));
    const stf_data x = stf_data_create(ctx, FEW, sizeof(int64_t));
    const stf_data y = stf_data_create(ctx, FEW, sizeof(int64_t));
    const stf_data sum = stf_data_scalar(ctx, sizeof(int64_t));
    stf_run(ctx, ramp, stf_range(POINTS), line);
    stf_run(ctx, total, stf_range(POINTS), line, sum);
    stf_data_destroy(ctx, line);
    stf_run(ctx, add_one, stf_widths_of(2, 32, 0), sum);
    stf_run(ctx, ramp, stf_range(FEW), x);
    stf_repeat(ctx, 3) {
        stf_run(ctx, reverse, stf_range(FEW), x, y);
        stf_run(ctx, reverse, stf_range(FEW), y, x);
    }
    int64_t found[FEW] = {0}, found_sum = 0;
    bool is_right = stf_data_read(ctx, x, found, sizeof found) == STF_OK &&
                    stf_data_read(ctx, sum, &found_sum, sizeof found_sum) == STF_OK &&
                    found_sum == (int64_t)POINTS * (POINTS - 1) / 2 + 1;
    for (int i = 0; i < FEW; i++)
        is_right &= found[i] == i + 6;
    return is_right;
}

static int is_nvrtc(struct dl_phdr_info *object, size_t size, void *unused) {
    (void)size, (void)unused;
    return strstr(object->dlpi_name, "libnvrtc") != NULL;
}

static bool is_read_only(const char *folder) {
    struct stat about;
    return stat(folder, &about) == 0 && !(about.st_mode & S_IWUSR);
}

/* A folder's mode does not stop root, unless it gives up its privileges. */
static bool heed_modes(void) {
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    const struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {{0}};
    return syscall(SYS_capset, &header, none) == 0;
}

static enum verdict run_job(const char *folder, stf_backend backend, int capability) {
    stf_context *ctx = NULL;
    const bool is_right =
        (!is_read_only(folder) || heed_modes()) &&
        stf_disk_cache_configure(&(stf_disk_cache_params){.folder = folder}) == STF_OK &&
        stf_context_create(&ctx, &(stf_context_params){.backend = backend}) == STF_OK &&
        (backend != STF_HOST_BACKEND || stf_compile_for(ctx, capability) == STF_OK) &&
        computes_rightly(ctx);
    if (!is_right)
        fprintf(stderr, "the job went wrong: %s\n", stf_error_message(ctx));
    if (stf_context_destroy(ctx) != STF_OK || !is_right)
        return WENT_WRONG;
    return dl_iterate_phdr(is_nvrtc, NULL) ? HAS_LOADED_NVRTC : HAS_NOT_LOADED_NVRTC;
}

/* The tests. */

static int device_capability(void) {
    struct cudaDeviceProp properties = {.major = 9};
    if (world_has_cuda())
        assert_cuda(cudaGetDeviceProperties(&properties, 0));
    return 10 * properties.major + properties.minor;
}

static pid_t start(const char *folder, stf_backend backend, int capability) {
    char numbers[2][16];
    snprintf(numbers[0], sizeof *numbers, "%d", (int)backend);
    snprintf(numbers[1], sizeof *numbers, "%d", capability);
    const char *const words[] = {"/proc/self/exe", "job",      path_of(folder),
                                 numbers[0],       numbers[1], NULL};
    pid_t job = 0;
    assert_int_equal(posix_spawn(&job, words[0], NULL, NULL, (char *const *)words, environ), 0);
    return job;
}

static int verdict_of(pid_t job) {
    int status = 0;
    assert_int_equal(waitpid(job, &status, 0), job);
    assert_true(WIFEXITED(status));
    assert_in_range(WEXITSTATUS(status), HAS_NOT_LOADED_NVRTC, HAS_LOADED_NVRTC);
    return WEXITSTATUS(status);
}

/* On the host back end, a job compiles for a GPU that it does not have. */
static pid_t start_here(const char *folder) {
    return start(folder, world_backend(), device_capability());
}

static bool compiles(const char *folder) {
    return verdict_of(start_here(folder)) == HAS_LOADED_NVRTC;
}

/* Calls the function, if there is one, for each entry. Returns their number. */
static size_t visit_entries(const char *folder, void (*function)(const char *path, size_t number)) {
    char pattern[64];
    glob_t entries;
    snprintf(pattern, sizeof pattern, "%s/stf-????????????????", folder);
    assert_int_equal(glob(path_of(pattern), 0, NULL, &entries), 0);
    const size_t count = entries.gl_pathc;
    for (size_t n = 0; function && n < count; n++)
        function(entries.gl_pathv[n], n);
    globfree(&entries);
    return count;
}

static void a_later_process_does_not_load_nvrtc(void **state) {
    (void)state;
    assert_true(compiles("cache"));
    const size_t entries = visit_entries("cache", NULL);
    assert_int_equal(rename(path_of("cache"), path_of("moved")), 0);
    assert_false(compiles("moved"));
    assert_int_equal(visit_entries("moved", NULL), entries);
}

static void the_host_compiles_just_what_a_gpu_needs(void **state) {
    (void)state;
    require_cuda();
    const int capability = device_capability();
    assert_int_equal(verdict_of(start("ahead", STF_HOST_BACKEND, capability)), HAS_LOADED_NVRTC);
    assert_false(compiles("ahead"));
    assert_true(compiles("direct"));
    assert_int_equal(verdict_of(start("direct", STF_HOST_BACKEND, capability)),
                     HAS_NOT_LOADED_NVRTC);
}

static void kernels_for_another_gpu_are_not_used(void **state) {
    (void)state;
    const int other = device_capability() == 80 ? 90 : 80;
    assert_int_equal(verdict_of(start("cache", STF_HOST_BACKEND, other)), HAS_LOADED_NVRTC);
    assert_true(compiles("cache"));
}

static void processes_fill_one_cache_together(void **state) {
    (void)state;
    pid_t jobs[4];
    for (size_t n = 0; n < COUNT_OF(jobs); n++)
        jobs[n] = start_here("cache");
    for (size_t n = 0; n < COUNT_OF(jobs); n++)
        (void)verdict_of(jobs[n]);
    assert_false(compiles("cache"));
}

static void damage(const char *path, size_t number) {
    const int file = open(path, O_RDWR | O_CLOEXEC);
    const off_t size = lseek(file, 0, SEEK_END);
    unsigned char byte = 0;
    assert_int_equal(pread(file, &byte, 1, size - 9), 1);
    byte ^= 1;
    if (number % 2 == 0)
        assert_int_equal(pwrite(file, &byte, 1, size - 9), 1);
    else
        assert_int_equal(ftruncate(file, size / 2), 0);
    assert_int_equal(close(file), 0);
}

/* The entries that name the cubins stay. */
static void damage_if_cubin(const char *path, size_t number) {
    char head[256] = "";
    FILE *file = fopen(path, "re");
    assert_non_null(file);
    const size_t size = fread(head, 1, sizeof head, file);
    fclose(file);
    if (memmem(head, size, ELFMAG, SELFMAG))
        damage(path, number);
}

static void damaged_entries_are_compiled_again(void **state) {
    (void)state;
    assert_true(compiles("cache"));
    (void)visit_entries("cache", damage_if_cubin);
    assert_true(compiles("cache"));
    (void)visit_entries("cache", damage);
    assert_true(compiles("cache"));
    assert_false(compiles("cache"));
}

static void a_read_only_cache_serves_what_it_has(void **state) {
    (void)state;
    assert_true(compiles("full"));
    assert_int_equal(mkdir(path_of("empty"), 0555), 0);
    assert_int_equal(chmod(path_of("full"), 0555), 0);
    const bool full_compiles = compiles("full");
    assert_int_equal(chmod(path_of("full"), 0755), 0);
    assert_false(full_compiles);
    if (world_has_cuda()) /* compiling ahead into it is refused */
        assert_true(compiles("empty"));
    assert_int_equal(rmdir(path_of("empty")), 0);
}

int main(int argc, char **argv) {
    if (argc == 5 && strcmp(argv[1], "job") == 0)
        return run_job(argv[2], (stf_backend)strtol(argv[3], NULL, 10),
                       (int)strtol(argv[4], NULL, 10));
    const struct CMUnitTest tests[] = {
        FOLDER_TEST(a_later_process_does_not_load_nvrtc),
        FOLDER_TEST(the_host_compiles_just_what_a_gpu_needs),
        FOLDER_TEST(kernels_for_another_gpu_are_not_used),
        FOLDER_TEST(processes_fill_one_cache_together),
        FOLDER_TEST(damaged_entries_are_compiled_again),
        FOLDER_TEST(a_read_only_cache_serves_what_it_has),
    };
    RUN_SUITE(argc, argv, tests);
}
