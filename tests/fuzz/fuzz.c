/* One libFuzzer program for all targets: --target=NAME picks one. It works in a scratch folder, so
 * paths that are given to it must be absolute. */
#include "tests/fuzz/fuzz.h"

#include <stdio.h>
#include <string.h>
#include <utf8proc.h>

#include "core/base/mem.h"
#include "core/base/text.h"
#include "tests/support/scratch.h"
#include "tui/commands/status/status_json.h"

int LLVMFuzzerInitialize(const int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const struct {
    const char *name;
    fuzz_target *run;
} targets[] = {
    {"framing", fuzz_framing},
    {"journal", fuzz_journal},
    {"nvidia_smi", fuzz_nvidia_smi},
    {"replies", fuzz_replies},
    {"lines", fuzz_lines},
    {"stacks", fuzz_stacks},
    {"collector", fuzz_collector},
    {"saved_log", fuzz_saved_log},
    {"arguments", fuzz_arguments},
    {"profile", fuzz_profile},
    {"fleet_file", fuzz_fleet_file},
    {"pod", fuzz_pod},
    {"pod_log", fuzz_pod_log},
    {"pod_page", fuzz_pod_page},
    {"pod_exec", fuzz_pod_exec},
    {"cluster", fuzz_cluster},
    {"slurm", fuzz_slurm},
    {"jobs", fuzz_jobs},
    {"targets", fuzz_targets},
    {"theme", fuzz_theme},
    {"known_hosts", fuzz_known_hosts},
    {"ssh_settings", fuzz_ssh_settings},
    {"history", fuzz_history},
    {"unfinished", fuzz_unfinished},
    {"recording", fuzz_recording},
    {"replay", fuzz_replay},
    {"input", fuzz_input},
};

/* libFuzzer passes no context. */
static fuzz_target *chosen;
static struct profiles *profiles;
static void *scratch;

void fuzz_fail(const char *promise, const char *file, int line)
{
    fprintf(stderr, "%s:%d: broken promise: %s\n", file, line, promise);
    abort();
}

const struct profiles *fuzz_profiles(void)
{
    return profiles;
}

void fuzz_require_clean(const char *text)
{
    while (text && *text) {
        int32_t code;
        utf8proc_ssize_t size = utf8proc_iterate((const uint8_t *)text, -1, &code);
        REQUIRE(size > 0);
        REQUIRE(code == '\t' || code == '\n' || utf8proc_category(code) != UTF8PROC_CATEGORY_CC);
        text += size;
    }
}

void fuzz_in_pieces(const char *text, size_t length, size_t size,
                    void (*feed)(void *parser, const char *bytes, size_t length), void *parser)
{
    for (size_t at = 0; at < length; at += size) {
        size_t part = length - at < size ? length - at : size;
        char *piece = mem_copy(text + at, part, 1);
        feed(parser, piece, part);
        free(piece);
    }
}

/* In a request, the job's id stands before its command. */
long fuzz_find_job(const struct strbuf *requests, const char *command)
{
    const char *text = strbuf_text(requests);
    long job = FUZZ_NO_JOB;
    for (const char *at = text; *command && (at = strstr(at, command)); at++) {
        const char *id = at > text ? at - 1 : at;
        while (id > text && id[-1] >= '0' && id[-1] <= '9')
            id--;
        long number = strtol(id, NULL, 10);
        job = number > 0 ? number : job;
    }
    return job;
}

void fuzz_judge(const struct fleet *fleet, int64_t now_ms)
{
    struct judgement *judgement = judge(fleet, now_ms);
    cJSON *document = json_status(judgement, true);
    char *text = cJSON_PrintUnformatted(document);
    fuzz_require_clean(text);
    cJSON_free(text);
    cJSON_Delete(document);
    judgement_free(judgement);
}

static void remove_scratch(void)
{
    scratch_teardown(&scratch);
}

int LLVMFuzzerInitialize(const int *argc, char ***argv)
{
    static const char option[] = "--target=";
    for (int i = 1; i < *argc; i++)
        for (size_t j = 0; j < COUNT_OF(targets) && text_starts_with((*argv)[i], option); j++)
            if (text_equal((*argv)[i] + strlen(option), targets[j].name))
                chosen = targets[j].run;
    struct error error;
    profiles = profiles_load(NULL, &error);
    REQUIRE(chosen && profiles && scratch_setup(&scratch) == 0);
    return atexit(remove_scratch);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = mem_alloc(size + 1, 1);
    memcpy(text, data, size);
    chosen(text, size);
    free(text);
    return 0;
}
