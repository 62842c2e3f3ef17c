/* A disk cache in a scratch folder, and ways to look at it from outside. */
#ifndef STF_TESTS_DISK_FOLDER_H
#define STF_TESTS_DISK_FOLDER_H

#include "lib/base/disk.h"
#include "support/world.h"

#include <sys/types.h>

/* The test runs in a new working folder, which is also HOME. The cache is the folder CACHE there.
 */
#define DISK_TEST(test) cmocka_unit_test_setup_teardown(test, enter_scratch, leave_scratch)
#define CACHE "cache"
int enter_scratch(void **state);
int leave_scratch(void **state);

/* An entry of SMALL bytes takes one block. */
enum { BLOCK = 4096, SMALL = 1000, HOUR = 3600 };

struct path {
    char text[512];
};

struct path absolute(const char *name);

/* Sets a variable, or unsets it for NULL, and has the cache read the environment. */
void set_variable(const char *name, const char *value);

void set_bound(size_t blocks);

/* Entries by number. A value's bytes follow from its number and size. */
void put(unsigned number, size_t size);

/* The size of the value, MISSING, or WRONG if no put gave those bytes. */
enum { MISSING = -1, WRONG = -2 };
long get(unsigned number);

struct path path_of(unsigned number);

bool exists(const char *path);
void write_file(const char *path, const void *bytes, size_t size);
void set_age(const char *path, long seconds);

/* Of the files whose paths match a shell pattern. */
size_t count_files(const char *pattern);
size_t count_blocks(const char *pattern);
#define ENTRIES CACHE "/stf-????????????????"
#define DRAFTS ENTRIES ".*"

/* Runs the function in a child, which exits with 0 if that returns true. It must not assert. */
pid_t start_child(bool (*function)(unsigned argument), unsigned argument);
int wait_for(pid_t child);
#define assert_in_child(function) assert_int_equal(wait_for(start_child(function, 0)), 0)

/* Root becomes the user OTHER_USER, as no file's mode stops root. Anybody else stays who they are.
 */
enum { OTHER_USER = 54321 };
bool drop_privileges(void);

/* Skips the calling test unless it can act as two users. */
void require_root(void);

#endif
