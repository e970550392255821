/* What the fuzz targets share. Beside the sanitizers, each holds its parser to a promise. */
#ifndef CW_TESTS_FUZZ_H
#define CW_TESTS_FUZZ_H
#include "core/base/strbuf.h"
#include "core/engines/load/profiles.h"
#include "core/model/fleet.h"

/* The text is the target's to change, and has a NUL after its length. */
typedef void fuzz_target(char *text, size_t length);

fuzz_target fuzz_framing, fuzz_journal, fuzz_nvidia_smi, fuzz_replies, fuzz_lines, fuzz_stacks;
fuzz_target fuzz_collector;
fuzz_target fuzz_pod, fuzz_pod_log, fuzz_pod_page, fuzz_pod_exec, fuzz_cluster, fuzz_slurm,
    fuzz_jobs;
fuzz_target fuzz_saved_log, fuzz_arguments, fuzz_profile;
fuzz_target fuzz_fleet_file, fuzz_targets, fuzz_theme, fuzz_known_hosts, fuzz_ssh_settings;
fuzz_target fuzz_history, fuzz_unfinished, fuzz_recording, fuzz_replay, fuzz_input;

#define REQUIRE(promise) ((promise) ? (void)0 : fuzz_fail(#promise, __FILE__, __LINE__))
_Noreturn void fuzz_fail(const char *promise, const char *file, int line);

const struct profiles *fuzz_profiles(void); /* Those built in. */

/* Valid UTF-8 with no control character but tabs and line breaks. NULL is clean. */
void fuzz_require_clean(const char *text);

/* Feeds the text in pieces of at most `size` bytes, each in a block of just its length. */
void fuzz_in_pieces(const char *text, size_t length, size_t size,
                    void (*feed)(void *parser, const char *bytes, size_t length), void *parser);

/* The id of the last job that these requests began with this command. */
enum { FUZZ_NO_JOB = 999999999 };
long fuzz_find_job(const struct strbuf *requests, const char *command);

void fuzz_judge(const struct fleet *fleet, int64_t now_ms); /* And writes that as JSON. */
#endif
