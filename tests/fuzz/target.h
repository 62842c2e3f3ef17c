/* What each fuzz target defines, and what it is given. */
#ifndef STF_TESTS_FUZZ_TARGET_H
#define STF_TESTS_FUZZ_TARGET_H

#include "input.h"
#include "watch/reports.h"

/* Runs one input in a bare fixture, whose teardown looks for violations and leaks. Files go where
 * path_of says, under fixed names: no path is ever made from the input. */
void fuzz_target(struct fixture *f, struct input *in);

/* Words that the input of a target that reads text is likely to need. Most inputs start with the
 * first. The list ends with NULL. */
extern const char *const fuzz_words[];

/* Aborts unless the condition holds, which has libFuzzer save the input. */
#define require(condition, ...) ((condition) ? (void)0 : give_up(__FILE__, __LINE__, __VA_ARGS__))
__attribute__((format(printf, 3, 4))) _Noreturn void give_up(const char *file, int line,
                                                             const char *format, ...);

#define require_ok(ctx, call) require((call) == STF_OK, "%s: %s", #call, stf_error_message(ctx))

/* The names are libFuzzer's. */
int LLVMFuzzerInitialize(const int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

#endif
